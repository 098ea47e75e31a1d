// Makes elements from the tree that the server parsed a reply into.

/** @import {Markup} from "./types.js" */
import { colour } from "./code_colours.js";
import { copyButton, el, fill } from "./dom.js";
import { mathsView } from "./maths.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const plainTags = ["p", "blockquote", "ul", "ol", "li", "em", "strong", "del", "code", "hr", "br", "tr", "th", "td"];
plainTags.push("h1", "h2", "h3", "h4", "h5", "h6", "table");

/** @param {Markup} node */
function codeBlock(node) {
  const code = el("code", {}, node.children.join("").replace(/\n$/, ""));
  colour(code, node.language);
  const copy = copyButton("Copy the code", () => code.textContent ?? "");
  return el(
    "figure",
    { className: "code" },
    el("figcaption", {}, el("span", {}, node.language ?? "text"), copy),
    el("pre", { tabIndex: 0 }, code),
  );
}

/** @param {string} href */
export const isWebLink = (href) => /^(https?:\/\/|mailto:|tel:)/.test(href);

/** @param {string} href */
export const outsideLink = (href) => el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });

/**
 * @param {Markup | string} node
 * @returns {HTMLElement | string}
 */
export function renderMarkup(node) {
  if (typeof node === "string") return node;
  if (node.tag === "math") return mathsView(node.children.join(""), Boolean(node.display));
  if (node.tag === "pre" && node.language === "math") return mathsView(node.children.join(""), true);
  if (node.tag === "pre") return codeBlock(node);

  const tag = plainTags.find((known) => known === node.tag) ?? "span";
  const element = node.href && isWebLink(node.href) ? outsideLink(node.href) : el(tag);
  fill(element, node.children.map(renderMarkup));
  if (tag === "p") element.dir = "auto";
  if (node.align) element.style.textAlign = node.align;
  if (element instanceof HTMLOListElement) element.start = node.start ?? 1;
  if (node.checked !== undefined) {
    element.className = "task";
    element.prepend(el("input", { type: "checkbox", checked: node.checked, disabled: true, ariaLabel: "Done" }));
  }
  return tag === "table" ? el("div", { className: "table", tabIndex: 0 }, element) : element;
}
