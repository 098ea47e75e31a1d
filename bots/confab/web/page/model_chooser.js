/** @import {Bot, Heading} from "./types.js" */
import { requestJson } from "./api.js";
import { announce, byId, el, fill } from "./dom.js";

/** `/model` as a list, for those who may use it. */
export class ModelChooser {
  #list = byId("model", HTMLSelectElement);
  #onTrouble;
  #path = "";
  #isBegun = false;
  /** What the server has, as far as is known; empty if the bot picks. */
  #stored = "";
  /** @type {?Promise<boolean>} */
  #storing = null;

  /** @param {(error: unknown) => void} onTrouble */
  constructor(onTrouble) {
    this.#onTrouble = onTrouble;
    // To store it before the first message would list an empty conversation.
    this.#list.onchange = () => this.#isBegun && this.settle();
  }

  /**
   * @param {Bot} bot
   * @param {string} path The conversation that has been opened.
   */
  offer({ models = [], default_model }, path) {
    const usual = el("option", { value: "" }, default_model ? `Default (${default_model})` : "Automatic");
    fill(this.#list, [usual, ...models.map((name) => el("option", { value: name }, name))]);
    byId("model-row", HTMLElement).hidden = models.length < 2;
    this.#path = path;
    this.#isBegun = false;
    this.#stored = "";
    this.#storing = null;
  }

  /** @param {Heading} heading */
  show({ model = "" }) {
    this.#isBegun = true;
    if (!this.#storing) this.#list.value = this.#stored = model;
  }

  /** Whether a message must wait for `settle`. */
  get isUnsettled() {
    return this.#storing !== null || this.#list.value !== this.#stored;
  }

  /** Resolves to whether the server has what the list shows. */
  settle() {
    const path = this.#path;
    const name = this.#list.value;
    const storing = Promise.resolve(this.#storing).then(async () => {
      const line = `/model ${name || (this.#list.querySelector("[value=auto]") ? "default" : "auto")}`;
      const reply = await requestJson(`${path}/commands`, { body: { line } }).catch(this.#onTrouble);
      if (path !== this.#path) return Boolean(reply);
      if (reply) announce(reply.command.text);
      if (reply) this.#stored = name;
      if (this.#storing !== storing) return Boolean(reply);
      this.#storing = null;
      if (this.#isBegun) this.#list.value = this.#stored;
      return Boolean(reply);
    });
    return (this.#storing = storing);
  }
}
