/** @import {DraftChange} from "./types.js" */
import { el } from "./dom.js";
import { grow, noteSelection } from "./growing.js";
import { renderMarkup } from "./markdown.js";
import { reasoningView } from "./turn_view.js";

/** The text of the model call that is under way. It is provisional: the stored turn replaces it. */
export class DraftView {
  #thoughts = document.createTextNode("");
  #reasoning = reasoningView(this.#thoughts);
  #blocks = el("div", { className: "prose" });
  #dots = el("p", { className: "dots", role: "img", ariaLabel: "The bot is replying" }, el("i"), el("i"), el("i"));
  element = el("div", { className: "reply draft", hidden: true }, this.#reasoning, this.#blocks, this.#dots);

  constructor() {
    this.clear();
  }

  clear() {
    this.#thoughts.data = "";
    this.#reasoning.hidden = true;
    this.#blocks.replaceChildren();
  }

  noteSelection() {
    return noteSelection(this.#blocks);
  }

  /** @param {DraftChange} change */
  apply({ reasoning, keep, markdown }) {
    this.#thoughts.appendData(reasoning);
    this.#reasoning.hidden = !this.#thoughts.data;
    grow(this.#blocks, [...el("div", {}, ...markdown.map(renderMarkup)).childNodes], keep);
  }
}
