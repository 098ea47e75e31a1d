// Draws what a search found.

/** @import {Hit} from "./types.js" */
import { linkTo } from "./address.js";
import { el } from "./dom.js";
import { formatDate } from "./format.js";

/** @type {(text: string) => HTMLElement} */
export const statusLine = (text) => el("p", { className: "remark", role: "status" }, text);

/**
 * `text` with the query's words marked.
 * @param {string} text
 * @param {string} query
 */
function marked(text, query) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return [text];
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return pieces.map((piece, place) => (place % 2 ? el("mark", {}, piece) : piece));
}

/**
 * @param {string} bot
 * @param {Hit} hit
 * @param {string} query
 */
export function hitView(bot, { conversation, title, turn, time, excerpt, file, place }, query) {
  return el(
    "a",
    { className: "hit", href: linkTo({ bot, conversation, turn }) },
    el("b", { dir: "auto" }, title || conversation),
    el("time", { dateTime: time }, formatDate(time)),
    file && el("small", { dir: "auto" }, place ? `${file}, ${place}` : file),
    el("span", { dir: "auto" }, ...marked(excerpt, query)),
  );
}
