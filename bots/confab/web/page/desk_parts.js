// What the desk's views share.

/** @import {Child} from "./dom.js" */
/** @import {Bot} from "./types.js" */
import { requestJson } from "./api.js";
import { el } from "./dom.js";
import { formatTime, reveal } from "./format.js";

/**
 * @typedef {object} Visit One view, for as long as it is open.
 * @property {Bot} bot
 * @property {import("./desk_address.js").DeskAddress} address
 * @property {AbortSignal} signal Aborts when the view is left.
 * @property {(error: unknown) => void} onTrouble Null once it is over.
 */

/**
 * An owner's id may come from a stranger, so nothing in it stays hidden or reorders the words around it.
 * @param {string} id
 */
export const personView = (id) => el("bdi", { className: "person" }, reveal(id));

/** @param {string} time */
export const timeView = (time) => el("time", { dateTime: time }, formatTime(time));

/**
 * Runs `refresh` every few seconds while the tab is in sight, and on coming back to it.
 * @param {Visit} visit
 * @param {() => Promise<unknown>} refresh
 */
export function keepFresh({ signal, onTrouble }, refresh) {
  let isRunning = false;
  let hasFailed = false;
  const run = async () => {
    if (document.hidden || isRunning) return;
    isRunning = true;
    try {
      await refresh();
      if (hasFailed) onTrouble(null);
      hasFailed = false;
    } catch (error) {
      hasFailed = true;
      onTrouble(error);
    }
    isRunning = false;
  };
  const timer = setInterval(run, 4000);
  document.addEventListener("visibilitychange", run, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

/**
 * Reads a route's first page, and gives a button for each next one.
 * @param {Visit} visit
 * @param {string} path It has a query.
 * @param {(page: any) => Element | null | undefined} show Adds a page, and returns what is to have the focus after it.
 */
export async function readPages({ signal, onTrouble }, path, show) {
  const more = el("button", { type: "button", className: "button more" }, "Show older");
  let isReading = false;
  /** @param {string} [cursor] */
  const read = async (cursor) => {
    if (isReading) return;
    isReading = true;
    const reading = requestJson(cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path, { signal });
    const page = await reading.finally(() => (isReading = false));
    const first = show(page);
    if (cursor && first instanceof HTMLElement) first.focus();
    more.hidden = !page.next;
    more.onclick = () => read(page.next).catch(onTrouble);
  };
  await read();
  return more;
}

/**
 * @param {string} caption For screen readers.
 * @param {string[]} headings
 * @param {HTMLElement} body
 */
export function tableView(caption, headings, body) {
  const head = el("thead", {}, el("tr", {}, ...headings.map((text) => el("th", { scope: "col" }, text))));
  return el("table", {}, el("caption", { className: "unseen" }, caption), head, body);
}

/** @param {...Child} cells */
export const rowView = (...cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
