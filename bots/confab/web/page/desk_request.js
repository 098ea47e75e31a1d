// The text of a turn's last request.

import { requestJson } from "./api.js";
import { el, fill, icon } from "./dom.js";
import { messageOf, reveal } from "./format.js";
import { openSheet } from "./sheet.js";

/** @typedef {{type: string, text?: string, from?: string, name?: string, arguments?: string, media_type?: string}} SentPart */
/**
 * @typedef {object} SentRequest
 * @property {string} model
 * @property {string} system
 * @property {{name: string, description: string, parameters: object}[]} tools
 * @property {{role: string, content: SentPart[]}[]} messages
 * @property {?Record<string, boolean>} as_sent
 */

/** @type {Record<string, string>} */
const partNames = { system: "the system prompt", tools: "the tools", summary: "the summary", messages: "the messages" };

/** @param {SentRequest} request */
function agreementView({ model, as_sent }) {
  if (!as_sent) return el("p", { className: "remark" }, "This turn has not ended, so this text cannot be checked against what was sent.");
  const changed = Object.keys(partNames).filter((name) => !as_sent[name]).map((name) => partNames[name]);
  if (changed.length === 0) return el("p", { className: "remark" }, `This matches the digests of what was sent to ${model}.`);
  const why = "A plugin may have edited it, the bot’s file may have changed, or something has been forgotten or erased.";
  return el("p", { className: "remark loss" }, `What was sent to ${model} differed in ${new Intl.ListFormat("en").format(changed)}. ${why}`);
}

/** @type {(label: string, text: string) => HTMLElement} */
const block = (label, text) => el("div", { className: "sent" }, el("h3", {}, label), el("pre", {}, reveal(text)));

/**
 * @param {string} role
 * @param {SentPart} part
 */
function sentPartView(role, { type, text = "", from, name, arguments: given = "", media_type }) {
  if (type === "tool_call") return block(`${role} calls ${name}`, given);
  if (type === "note") return block(`note from ${from}`, text);
  if (type === "image" || type === "file") return block(role, `[${type}: ${name ?? media_type}]`);
  return block(type === "reasoning" ? `${role}’s reasoning` : role, text);
}

/**
 * @param {string} conversationPath
 * @param {number} turn
 */
export async function showRequest(conversationPath, turn) {
  const { body, signal } = openSheet(`The request of turn ${turn}`);
  try {
    /** @type {SentRequest} */
    const request = await requestJson(`${conversationPath}/turns/${turn}/request`, { signal });
    const tools = request.tools.map(({ name, description, parameters }) => block(name, `${description}\n${JSON.stringify(parameters)}`));
    fill(body, [
      agreementView(request),
      request.system && block("system", request.system),
      tools.length > 0 && el("details", {}, el("summary", {}, icon("chevron"), `Tools: ${tools.length}`), ...tools),
      ...request.messages.flatMap(({ role, content }) => content.map((part) => sentPartView(role, part))),
    ]);
  } catch (error) {
    fill(body, [el("p", { className: "failure", role: "alert" }, messageOf(error))]);
  }
}
