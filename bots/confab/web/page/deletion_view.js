// Says in the delete dialog what else goes with a conversation, and what stays.

import { requestJson } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { messageOf } from "./format.js";

/** @typedef {{id: string, title: string, turns: ?number}} Other */
/**
 * @typedef {object} Preview
 * @property {{conversations: Other[], facts: string[], files: string[], remote_copies: number}} goes
 * @property {{items: {title: string, text: string}[], files: string[]}} stays
 * @property {{facts: string[]}} returns
 */

let reading = new AbortController();

/**
 * @param {string} heading
 * @param {string[][]} lines Each has its kind, and its own words.
 */
function group(heading, lines) {
  const items = lines.map(([kind, words]) => el("li", {}, el("small", {}, `${kind}:`), " ", el("bdi", {}, words)));
  return lines.length > 0 ? [el("h3", {}, heading), el("ul", {}, ...items)] : [];
}

/** @param {Preview} preview */
function previewViews({ goes, stays, returns }) {
  const others = goes.conversations.map(({ id, title, turns }) => [
    turns === null ? "Conversation" : `${turns > 1 ? `${turns} turns` : "What was"} copied to`,
    title && title !== id ? `${title} (${id})` : id,
  ]);
  return [
    ...group("This goes too", [
      ...goes.facts.map((text) => ["Learned fact", text || "about someone else"]),
      ...goes.files.map((name) => ["File", name || "without a name"]),
      ...others,
      ...(goes.remote_copies > 0 ? [["At the model’s service", "its copies"]] : []),
    ]),
    ...group("This stays", [
      ...stays.items.map(({ title, text }) => [title, text]),
      ...stays.files.map((name) => ["File, also used elsewhere", name || "without a name"]),
    ]),
    ...group("This is remembered again", returns.facts.map((text) => ["Earlier fact", text || "about someone else"])),
    el("p", {}, "The copies that you made by forking or editing stay, and so do replies elsewhere that drew on it."),
  ];
}

/**
 * Deleting is not offered until this has been said, or has failed.
 * @param {string} conversation Its path.
 */
async function describeDeletion(conversation) {
  reading.abort();
  const { signal } = (reading = new AbortController());
  const dialog = byId("delete-dialog", HTMLDialogElement);
  const place = byId("delete-effects", HTMLElement);
  const button = /** @type {HTMLButtonElement} */ (dialog.querySelector("[value=delete]"));
  dialog.addEventListener("close", () => dialog.open || place.replaceChildren(), { signal });
  button.disabled = true;
  fill(place, [el("p", {}, "Looking for what else would go…")]);
  try {
    fill(place, previewViews(await requestJson(`${conversation}/deletion`, { signal })));
  } catch (error) {
    if (signal.aborted) return;
    const usual = "Its files and the facts that were learned from it go too, but they could not be listed.";
    fill(place, [el("p", {}, `${usual} ${messageOf(error)}.`)]);
  }
  button.disabled = false;
}

/**
 * @param {import("./conversation.js").Conversation} conversation
 * @param {(target: string) => unknown} onConfirmed Gets the path to delete, which names the last turn that was seen.
 */
export function confirmDeletion(conversation, onConfirmed) {
  const dialog = byId("delete-dialog", HTMLDialogElement);
  const seen = conversation.newestTurn;
  const query = seen ? `?turn=${seen.turn}&time=${encodeURIComponent(seen.time)}` : "";
  byId("delete-name", HTMLElement).textContent = byId("title", HTMLElement).textContent;
  dialog.returnValue = "";
  describeDeletion(conversation.path);
  dialog.showModal();
  dialog.onclose = () => {
    if (dialog.returnValue === "delete") onConfirmed(conversation.path + query);
  };
}
