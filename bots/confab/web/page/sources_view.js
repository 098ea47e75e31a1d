// Under a reply: what was recalled for it. It is read each time that it is unfolded, since a source may have gone.

/** @import {Source} from "./source_sheet.js" */
/** @import {Turn} from "./types.js" */
import { requestJson } from "./api.js";
import { el, fill, icon } from "./dom.js";
import { formatDate, messageOf } from "./format.js";
import { statusLine } from "./search_results.js";
import { turnLink } from "./sheet.js";
import { addressOf, showSource, sourceName } from "./source_sheet.js";

const order = ["document", "file", "message", "fact"];

const goneWords = {
  fact: "A fact that has since been forgotten or corrected",
  message: "A message that has since been forgotten or erased",
  file: "A passage of a file that has since been forgotten or erased",
  document: "A passage of a document that has since been changed or removed",
};

/**
 * @param {string} bot
 * @param {Source} source
 * @param {string} path
 */
function entryView(bot, source, path) {
  if (source.gone) return el("li", { className: "remark" }, goneWords[source.kind]);
  const name = sourceName(source);
  const content = [
    el("b", { dir: "auto" }, name),
    source.time && el("time", { dateTime: source.time }, formatDate(source.time)),
    // A passage's headings are in its name.
    el("span", { dir: "auto" }, source.place ? source.text?.replace(/^(#+ .*\n+)+(?=.)/, "") : source.text),
  ];
  const address = source.kind === "message" && addressOf(bot, source);
  if (address) return el("li", {}, turnLink(address, ...content));
  const onclick = () => showSource(bot, source.file ?? name, path);
  return el("li", {}, el("button", { type: "button", onclick }, ...content));
}

/**
 * @param {string} bot
 * @param {string} conversation Its path.
 * @param {Turn} turn
 */
export function sourcesView(bot, conversation, { turn, time, sources: count }) {
  if (!count) return null;
  const body = el("div");
  const summary = el("summary", {}, icon("chevron"), count === 1 ? "1 source" : `${count} sources`);
  const details = el("details", { className: "sources" }, summary, body);
  const path = (tail = "") => `${conversation}/turns/${turn}/sources${tail}?time=${encodeURIComponent(time)}`;
  let reading = new AbortController();
  details.ontoggle = async () => {
    reading.abort();
    const { signal } = (reading = new AbortController());
    fill(body, [details.open && statusLine("Loading…")]);
    if (!details.open) return;
    try {
      /** @type {{sources: Source[]}} */
      const { sources } = await requestJson(path(), { signal });
      const ordered = [...sources.entries()].sort(([, a], [, b]) => order.indexOf(a.kind) - order.indexOf(b.kind));
      fill(body, [el("ul", {}, ...ordered.map(([index, source]) => entryView(bot, source, path(`/${index}`))))]);
    } catch (error) {
      if (!signal.aborted) fill(body, [statusLine(messageOf(error))]);
    }
  };
  return details;
}

/** For when something that they show may have gone. */
export function foldSources() {
  for (const details of document.querySelectorAll("details.sources[open]")) details.removeAttribute("open");
}
