// Makes elements of what a visitor is shown. No string becomes markup, so a site may require Trusted Types.

/** @import {Block, Said, VisitorTurn} from "./bubble_link.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @type {(keyof HTMLElementTagNameMap)[]} */
const blockTags = ["p", "blockquote", "ul", "ol", "li", "em", "strong", "del", "code", "hr", "br", "tr", "th", "td"];

/**
 * @param {Block | string} block
 * @returns {HTMLElement | string}
 */
export function renderBlock(block) {
  if (typeof block === "string") return block;
  const children = block.children.map(renderBlock);
  if (block.href && /^(https?:\/\/|mailto:|tel:)/.test(block.href)) {
    return make("a", { href: block.href, title: block.href, target: "_blank", rel: "noopener noreferrer" }, ...children);
  }
  if (block.tag === "pre") return make("pre", { tabindex: "0" }, make("code", {}, ...children));
  if (block.tag === "math") return make("code", {}, ...children);
  if (block.tag === "table") return make("div", { class: "table", tabindex: "0" }, make("table", {}, ...children));
  // Real headings would break the outline of the site's page.
  if (/^h\d$/.test(block.tag)) return make("p", { dir: "auto" }, make("strong", {}, ...children));
  if (block.checked !== undefined) children.unshift(block.checked ? "☑ " : "☐ ");
  const element = make(blockTags.find((known) => known === block.tag) ?? "span", {}, ...children);
  if (block.tag === "p") element.dir = "auto";
  if (element instanceof HTMLOListElement) element.start = block.start ?? 1;
  return element;
}

/** The messages by which the hand-off plugin is asked for a person, and for the bot again. */
export const forPerson = "/human";
export const forBot = "/bot";

/** @param {string} text */
export function renderOwn(text) {
  const words = text === forPerson ? "I would like to talk to a person." : text === forBot ? "Back to the assistant." : text;
  return make("div", { class: "message own", dir: "auto" }, make("span", { class: "unseen" }, "You: "), words);
}

/** @param {Said} message */
function renderSaid(message) {
  if (message.role === "user") return renderOwn(message.text);
  const element = make("div", { class: message.operator ? "message person" : "message" });
  if (message.operator) element.append(make("div", { class: "name" }, message.operator));
  element.append(...(message.markdown ?? []).map(renderBlock));
  for (const { part, name } of message.files ?? []) {
    element.append(make("button", { type: "button", "data-file": `${message.seq}/${part}`, title: "Save" }, name));
  }
  return element;
}

/** @type {Record<string, string>} */
const endings = {
  awaiting_approval: "A person has to approve this first. You can wait here; a new message withdraws the request.",
  over_budget: "The chat has reached its limit for now. Please try again later.",
  failed: "Sorry, that could not be answered.",
  cancelled: "That was stopped.",
};

/**
 * @param {VisitorTurn} turn
 * @param {Block[]} draft
 */
export function renderTurn(turn, draft) {
  const element = make("div", { class: "turn" }, ...turn.messages.map(renderSaid));
  if (draft.length > 0) element.append(make("div", { class: "message" }, ...draft.map(renderBlock)));
  if (turn.status in endings) element.append(make("p", { class: "ending" }, endings[turn.status]));
  return element;
}
