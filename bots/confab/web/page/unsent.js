// What has been written but not sent. It belongs to its conversation, and lasts as long as the tab.

/** @import {Attachment} from "./types.js" */
import { session, unsentPrefix } from "./session.js";
import { dropOldStashes, dropStashed, fetchStashed, stash } from "./stash.js";

/** @type {Map<string, Unsent>} */
const known = new Map();

/** @type {(bot: string, conversation: string) => string} */
const keyOf = (bot, conversation) => unsentPrefix + JSON.stringify([session.user, bot, conversation]);

export class Unsent {
  #key;
  #text;
  /** @type {Attachment[]} */
  #items;
  /** @type {Record<string, string | undefined>} */
  #edits;
  #hasLoss = false;
  /** Settles once `items` has all that it had before a reload. */
  restored = Promise.resolve();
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
    this.#edits = JSON.parse(sessionStorage.getItem(`${key}edits`) ?? "{}");
    const ticket = this.#ticket;
    if (ticket) this.restored = this.#restore(ticket);
  }

  /** @returns {?import("./stash.js").Ticket} For items that are too large for the tab's own storage. */
  get #ticket() {
    return JSON.parse(sessionStorage.getItem(`${this.#key}ticket`) ?? "null");
  }

  /** @param {import("./stash.js").Ticket} ticket */
  async #restore(ticket) {
    try {
      const items = JSON.parse(await fetchStashed(ticket));
      if (this.#items.length > 0) this.items = [...items, ...this.#items];
      else this.#items = items;
    } catch {
      this.#hasLoss = true;
      if (this.#ticket?.id === ticket.id) this.#store("ticket", "");
    }
  }

  /** Whether items could not be restored. It says so once. */
  takeLoss() {
    const hadLoss = this.#hasLoss;
    this.#hasLoss = false;
    return hadLoss;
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
    const ticket = this.#ticket;
    if (ticket) dropStashed(ticket);
    this.#store("ticket", "");
    const json = items.length > 0 ? JSON.stringify(items) : "";
    this.#store("items", json);
    // If this fails too, the browser asks before a reload.
    if (this.#unstored.has("items")) this.#stash(items, json).catch(() => {});
  }

  /** @type {(items: Attachment[], json: string) => Promise<void>} */
  async #stash(items, json) {
    const key = this.#key;
    const ticket = await stash(json);
    const isStillWanted = items === this.#items && key === this.#key && session.user;
    if (!isStillWanted) return void dropStashed(ticket);
    this.#store("ticket", JSON.stringify(ticket));
    this.#unstored.delete("items");
  }

  /** The new words of messages that are being edited. */
  get edits() {
    return this.#edits;
  }

  /** @type {(message: string, words: string | undefined) => void} */
  setEdit(message, words) {
    this.#edits = { ...this.#edits, [message]: words };
    const json = JSON.stringify(this.#edits);
    this.#store("edits", json === "{}" ? "" : json);
  }

  clear() {
    this.text = "";
    this.items = [];
    this.#edits = {};
    this.#store("edits", "");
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

dropOldStashes().catch(() => {});

// A page that is hidden has been signed out of, and must not hold that up.
window.onbeforeunload = (event) => {
  if (Unsent.isAtRisk && !document.body.hidden) event.preventDefault();
};
