/** @import {Command} from "./types.js" */
import { byId, el, fill } from "./dom.js";

/** Offers the slash commands that begin with what has been typed. */
export class CommandMenu {
  /** @type {Command[]} */
  commands = [];
  /** @type {Command[]} */
  #offered = [];
  #chosen = 0;
  #list = byId("commands", HTMLElement);
  #field;

  /** @param {HTMLTextAreaElement} field */
  constructor(field) {
    this.#field = field;
    field.addEventListener("blur", () => this.#offer([]));
    // A click must not take the focus from the field.
    this.#list.onmousedown = (event) => event.preventDefault();
  }

  update() {
    const typed = /^\/(\S*)$/.exec(this.#field.value)?.[1];
    this.#offer(typed === undefined ? [] : this.commands.filter(({ name }) => name.startsWith(typed)));
  }

  /**
   * Returns whether the key was for the menu.
   * @param {string} key
   */
  takeKey(key) {
    const count = this.#offered.length;
    if (count === 0) return false;
    const command = this.#offered[this.#chosen];
    if (key === "ArrowDown" || key === "ArrowUp") {
      this.#offer(this.#offered, (this.#chosen + (key === "ArrowDown" ? 1 : count - 1)) % count);
    } else if (key === "Tab" || (key === "Enter" && this.#field.value !== `/${command.name}`)) {
      this.#complete(command);
    } else if (key === "Escape") {
      this.#offer([]);
    } else {
      return false;
    }
    return true;
  }

  /** @param {Command} command */
  #complete({ name }) {
    this.#field.value = `/${name} `;
    this.#field.dispatchEvent(new Event("input"));
  }

  /** @param {Command[]} commands */
  #offer(commands, chosen = 0) {
    this.#offered = commands;
    this.#chosen = chosen;
    const options = commands.map((command, place) =>
      el(
        "li",
        {
          id: `command-${place}`,
          role: "option",
          ariaSelected: String(place === chosen),
          onclick: () => this.#complete(command),
        },
        el("code", {}, `/${command.name} `, el("small", {}, command.argument)),
        el("span", {}, command.help),
      ),
    );
    fill(this.#list, options);
    this.#list.hidden = options.length === 0;
    this.#field.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }
}
