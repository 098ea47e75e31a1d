/** @import {Heading} from "./types.js" */
import { requestJson } from "./api.js";
import { byId, el, fill, icon } from "./dom.js";
import { messageOf } from "./format.js";
import { download } from "./saving.js";

/**
 * @typedef {object} MenuActions
 * @property {(path: string) => void} onChange
 * @property {(error: unknown) => void} onTrouble
 */

/** @param {Heading} heading */
const fileNameOf = ({ title, id }) => [...(title || id).replace(/[\p{C}\s\\/:*?"<>|]+/gu, " ").trim()].slice(0, 60).join("");

/** Renames, pins and downloads the open conversation. Each action keeps the conversation that it was offered for. */
export class HeadingMenu {
  #button = byId("more", HTMLButtonElement);
  #menu = byId("more-menu", HTMLElement);
  #dialog = byId("rename-dialog", HTMLDialogElement);
  #actions;
  /** @type {?{path: string, heading: Heading}} */
  #open = null;

  /** @param {MenuActions} actions */
  constructor(actions) {
    this.#actions = actions;
    this.#menu.addEventListener("beforetoggle", ({ newState }) => newState === "open" && this.#fillMenu());
    this.#menu.onkeydown = (event) => this.#moveFocus(event);
    this.#menu.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next instanceof Node && next !== this.#button && !this.#menu.contains(next)) this.#menu.hidePopover();
    });
    byId("keep-name", HTMLElement).onclick = () => this.#dialog.close();
  }

  /**
   * @param {string} path
   * @param {?Heading} heading Null while nothing is stored there.
   */
  show(path, heading) {
    if (path !== this.#open?.path) {
      this.#menu.hidePopover();
      this.#dialog.close();
    }
    this.#open = heading && { path, heading };
    this.#button.hidden = !heading;
  }

  #fillMenu() {
    if (!this.#open) return;
    const { path, heading } = this.#open;
    /** @type {(name: string, label: string, action: () => Promise<void>) => HTMLElement} */
    const item = (name, label, action) => {
      const onclick = () => {
        this.#menu.hidePopover();
        action().catch(this.#actions.onTrouble);
      };
      return el("button", { type: "button", onclick }, icon(name), label);
    };
    const name = fileNameOf(heading);
    const items = [
      item("edit", "Rename", async () => this.#askForName(path, heading)),
      item("pin", heading.pinned ? "Unpin" : "Pin", () => this.#change(path, { pinned: !heading.pinned })),
      item("download", "Download as Markdown", () => download(`${path}/download?format=markdown`, `${name}.md`)),
      item("download", "Download as JSON", () => download(`${path}/download?format=json`, `${name}.json`)),
    ];
    items[0].autofocus = true;
    fill(this.#menu, items);
    const { bottom, right } = this.#button.getBoundingClientRect();
    Object.assign(this.#menu.style, { top: `${bottom + 4}px`, right: `${innerWidth - right}px` });
  }

  /** @param {KeyboardEvent} event */
  #moveFocus(event) {
    const items = [...this.#menu.querySelectorAll("button")];
    const place = items.findIndex((item) => item === event.target);
    if (event.key === "Escape") this.#menu.hidePopover();
    else if (event.key === "ArrowDown") items[(place + 1) % items.length].focus();
    else if (event.key === "ArrowUp") items.at(place - 1)?.focus();
    else return;
    event.preventDefault();
  }

  /** @type {(path: string, body: object) => Promise<void>} */
  async #change(path, body) {
    await requestJson(path, { method: "PATCH", body });
    this.#actions.onChange(path);
  }

  /** @type {(path: string, heading: Heading) => void} */
  #askForName(path, { title }) {
    const field = byId("name", HTMLInputElement);
    const fault = byId("name-fault", HTMLElement);
    field.value = title;
    fault.textContent = "";
    this.#dialog.showModal();
    field.select();
    byId("rename-form", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      this.#change(path, { title: field.value.trim() }).then(
        () => this.#dialog.close(),
        (error) => (fault.textContent = messageOf(error)),
      );
    };
  }
}
