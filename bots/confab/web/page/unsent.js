// What has been written but not sent. It belongs to its conversation, and lasts as long as the tab.

/** @import {Attachment} from "./types.js" */
import { session, unsentPrefix } from "./session.js";

/** @type {Map<string, Unsent>} */
const known = new Map();

/** @type {(bot: string, conversation: string) => string} */
const keyOf = (bot, conversation) => unsentPrefix + JSON.stringify([session.user, bot, conversation]);

export class Unsent {
  #key;
  #text;
  /** @type {Attachment[]} */
  #items;
  /** @type {Set<string>} The parts that the browser has no room for. */
  #unstored = new Set();

  /**
   * @param {string} bot
   * @param {string} [conversation] None for the one that is yet to begin.
   */
  static of(bot, conversation = "") {
    const key = keyOf(bot, conversation);
    const unsent = known.get(key) ?? new Unsent(key);
    known.set(key, unsent);
    return unsent;
  }

  /** Whether leaving the page would lose some. */
  static get isAtRisk() {
    return [...known.values()].some((unsent) => unsent.#unstored.size > 0);
  }

  /** @param {string} key */
  constructor(key) {
    this.#key = key;
    this.#text = sessionStorage.getItem(`${key}text`) ?? "";
    this.#items = JSON.parse(sessionStorage.getItem(`${key}items`) ?? "[]");
  }

  get text() {
    return this.#text;
  }

  set text(text) {
    this.#store("text", (this.#text = text));
  }

  get items() {
    return this.#items;
  }

  set items(items) {
    this.#items = items;
    this.#store("items", items.length > 0 ? JSON.stringify(items) : "");
  }

  clear() {
    this.text = "";
    this.items = [];
  }

  /**
   * For when its conversation gets an address.
   * @param {string} bot
   * @param {string} conversation
   */
  moveTo(bot, conversation) {
    const { text, items } = this;
    this.clear();
    known.delete(this.#key);
    known.set((this.#key = keyOf(bot, conversation)), this);
    Object.assign(this, { text, items });
  }

  /** @type {(part: string, value: string) => void} */
  #store(part, value) {
    this.#unstored.delete(part);
    sessionStorage.removeItem(this.#key + part);
    try {
      if (value) sessionStorage.setItem(this.#key + part, value);
    } catch {
      this.#unstored.add(part);
    }
  }
}

// A page that is hidden has been signed out of, and must not hold that up.
window.onbeforeunload = (event) => {
  if (Unsent.isAtRisk && !document.body.hidden) event.preventDefault();
};
