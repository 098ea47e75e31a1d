// Shows one source: the quoted words, marked within what stands around them.

import { requestJson } from "./api.js";
import { el, fill } from "./dom.js";
import { formatDate, messageOf } from "./format.js";
import { statusLine } from "./search_results.js";
import { openSheet, turnLink } from "./sheet.js";

/** @typedef {{label: string, before: string, quoted: string, after: string}} Stretch */
/**
 * @typedef {object} Source
 * @property {"fact" | "message" | "file" | "document"} kind
 * @property {boolean} gone
 * @property {string} [text]
 * @property {string} [time]
 * @property {string} [file]
 * @property {string} [place]
 * @property {string} [user] The owner of its conversation, if that is not this page's user.
 * @property {string} [conversation]
 * @property {string} [title]
 * @property {number} [turn]
 * @property {string} [role]
 * @property {Stretch[]} [surroundings]
 */

/** @type {Record<string, string | undefined>} */
const speakers = { user: "You", operator: "An operator" };

/** @param {Source} source */
const isPassage = ({ kind }) => kind === "file" || kind === "document";

/**
 * Where the page can open it. A person's conversations on a channel have another owner.
 * @param {string} bot
 * @param {Source} source
 */
export function addressOf(bot, { user, conversation, turn }) {
  return conversation && !user ? { bot, conversation, turn } : null;
}

/** @param {Source} source */
export function conversationName({ user, title, conversation }) {
  const name = `“${title || conversation}”`;
  if (!user) return name;
  const channel = user.includes(":") ? `on ${user.split(":")[0]}` : `as ${user}`;
  return title ? `${name} ${channel}` : `a conversation ${channel}`;
}

/** @param {Source} source */
export function sourceName(source) {
  if (source.kind === "fact") return "Remembered fact";
  if (isPassage(source)) return [source.file || "A file", source.place].filter(Boolean).join(", ");
  return `${source.role === "user" ? "Your message" : "A reply"} in ${conversationName(source)}`;
}

/**
 * @param {Source} source
 * @param {Stretch[]} stretches
 */
function stretchViews(source, stretches) {
  return stretches.flatMap(({ label, before, quoted, after }, place) => [
    label !== stretches[place - 1]?.label &&
      label &&
      el("h3", { dir: "auto" }, isPassage(source) ? label : (speakers[label] ?? "The bot")),
    el("p", { className: "stretch", dir: "auto" }, before, quoted && el("mark", {}, quoted), after),
  ]);
}

/**
 * @param {string} bot
 * @param {Source} source
 */
function sourceViews(bot, source) {
  if (source.gone) return [statusLine("This has since been forgotten, changed or erased.")];
  const address = addressOf(bot, source);
  const verb = source.kind === "file" ? "Sent" : "Said";
  const day = source.conversation && source.time && formatDate(source.time);
  const where = day && `${verb} on ${day} in ${conversationName(source)}. `;
  return [
    source.kind === "fact" && el("p", { className: "stretch lead", dir: "auto" }, source.text),
    where && el("p", { className: "remark" }, where, address && turnLink(address, "Open the conversation")),
    ...stretchViews(source, source.surroundings ?? []),
  ];
}

/**
 * @param {string} bot
 * @param {string} title
 * @param {string} path The route that gives it with its surroundings.
 */
export async function showSource(bot, title, path) {
  const { body, signal } = openSheet(title, statusLine("Loading…"));
  try {
    fill(body, sourceViews(bot, await requestJson(path, { signal })));
    const mark = body.querySelector("mark");
    mark?.scrollIntoView({ block: mark.offsetHeight > body.clientHeight ? "start" : "center" });
  } catch (error) {
    if (!signal.aborted) fill(body, [statusLine(messageOf(error))]);
  }
}
