// What the bot keeps about this person, to read, correct and remove.

/** @import {Source} from "./source_sheet.js" */
/** @import {Bot} from "./types.js" */
import { botPath, hasStatus, requestJson } from "./api.js";
import { byId, el, fill, once } from "./dom.js";
import { formatDate, messageOf } from "./format.js";
import { statusLine } from "./search_results.js";
import { openSheet, turnLink } from "./sheet.js";
import { addressOf, conversationName, showSource } from "./source_sheet.js";
import { foldSources } from "./sources_view.js";

/** @typedef {{id: string, version: string, text: string, detail: string, time: ?string, source: ?Source}} Item */
/**
 * @typedef {object} List
 * @property {string} name
 * @property {string} title
 * @property {boolean} correct
 * @property {?{label: string, effect: string}} remove
 * @property {Item[]} items
 * @property {string} [fault]
 */

/** With fewer items, there is no box to find one. */
const manyItems = 10;

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Partial<HTMLButtonElement>} [properties]
 */
const actionButton = (label, action, properties) =>
  el("button", { type: "button", className: "button", onclick: once(action), ...properties }, label);

class MemorySheet {
  #bot;
  #sheet;
  /** @type {List[]} */
  #lists = [];
  /** @type {Map<string, string>} What is being typed, by its item's path. It outlasts a new reading of the lists. */
  #drafts = new Map();
  #isWriting = false;
  #news = el("p", { className: "news", role: "status", dir: "auto" });
  #filter = el("input", { type: "search", ariaLabel: "Find in memory", placeholder: "Find", hidden: true });
  #sections = el("div", { className: "kept" }, statusLine("Loading…"));

  /** @param {string} bot */
  constructor(bot) {
    this.#bot = bot;
    this.#sheet = openSheet(`What ${bot} remembers about you`, this.#news, this.#filter, this.#sections);
    this.#filter.oninput = () => this.#draw();
    this.#load();
  }

  async #load() {
    const { signal } = this.#sheet;
    try {
      this.#lists = (await requestJson(`${botPath(this.#bot)}/memory`, { signal })).lists;
      this.#filter.hidden = !this.#filter.value && this.#lists.flatMap(({ items }) => items).length < manyItems;
      this.#draw();
    } catch (error) {
      if (!signal.aborted) fill(this.#sections, [statusLine(messageOf(error))]);
    }
  }

  #draw() {
    const sought = this.#filter.value.trim().toLowerCase();
    const sections = this.#lists.map((list) => {
      const items = list.items.filter(({ text }) => text.toLowerCase().includes(sought));
      const none = list.fault ? messageOf(list.fault) : sought ? "None has those words." : "None.";
      const rows = items.map((item) => this.#row(list, item));
      const content = rows.length > 0 ? el("ul", {}, ...rows) : el("p", { className: "remark" }, none);
      return el("section", {}, el("h3", { dir: "auto" }, list.title), content);
    });
    fill(this.#sections, sections);
  }

  /**
   * @param {Item} item
   * @param {string} path
   */
  #originView({ source, version }, path) {
    if (!source) return null;
    if (source.gone) return el("span", {}, "its message has been erased");
    const words = `said in ${conversationName(source)}`;
    const address = addressOf(this.#bot, source);
    if (address) return Object.assign(turnLink(address, words), { title: source.text });
    const open = () => showSource(this.#bot, "Where it came from", `${path}/source?version=${version}`);
    return actionButton(words, open, { className: "link" });
  }

  /**
   * @param {List} list
   * @param {Item} item
   */
  #row(list, item) {
    const path = `${botPath(this.#bot)}/memory/${encodeURIComponent(list.name)}/${encodeURIComponent(item.id)}`;
    const about = [item.detail, item.time && `added ${formatDate(item.time)}`].map((one) => one && el("span", {}, one));
    const controls = el("div", { className: "controls" });
    /** @type {(focus?: number) => void} */
    const offer = (focus) => {
      this.#drafts.delete(path);
      const { correct, remove } = list;
      /** @type {(label: string, action: () => HTMLElement) => HTMLElement} */
      const opener = (label, action) =>
        actionButton(label, () => action().focus(), { ariaLabel: `${label}: ${item.text}` });
      const buttons = [correct && opener("Correct", edit), remove && opener(remove.label, () => confirm(remove))];
      fill(controls, buttons);
      if (focus !== undefined) (buttons[focus] || null)?.focus();
    };
    const edit = () => {
      const box = el("textarea", { ariaLabel: "Corrected text", dir: "auto", rows: 2, required: true });
      this.#drafts.set(path, (box.value = this.#drafts.get(path) ?? item.text));
      box.oninput = () => this.#drafts.set(path, box.value);
      const save = el("button", { className: "button primary" }, "Save");
      const cancel = actionButton("Cancel", () => offer(0));
      const form = el("form", {}, box, el("div", { className: "choices" }, cancel, save));
      form.onsubmit = (event) => {
        event.preventDefault();
        this.#write(path, "Corrected.", () => requestJson(path, { body: { text: box.value, version: item.version } }));
      };
      form.onkeydown = (event) => {
        const saves = event.key === "Enter" && !event.shiftKey && event.target === box;
        if (event.isComposing || (!saves && event.key !== "Escape")) return;
        event.preventDefault();
        if (saves) form.requestSubmit();
        else offer(0);
      };
      fill(controls, [form]);
      return box;
    };
    /** @param {{label: string, effect: string}} removal */
    const confirm = ({ label, effect }) => {
      const remove = () => requestJson(`${path}?version=${item.version}`, { method: "DELETE" });
      const keep = actionButton("Keep it", () => offer(1), { ariaDescription: effect });
      const go = actionButton(label, () => this.#write(path, "Removed.", remove), { className: "button danger" });
      fill(controls, [el("form", {}, el("p", {}, effect), el("div", { className: "choices" }, keep, go))]);
      return keep;
    };
    if (this.#drafts.has(path)) edit();
    else offer();
    const origin = el("small", {}, ...about, this.#originView(item, path));
    return el("li", {}, el("div", {}, el("p", { dir: "auto" }, item.text), origin), controls);
  }

  /**
   * @param {string} path
   * @param {string} done
   * @param {() => Promise<unknown>} change
   */
  async #write(path, done, change) {
    if (this.#isWriting) return;
    this.#isWriting = true;
    let failure;
    await change().catch((error) => (failure = error));
    // Its box goes with the item, and what was typed there must not.
    const typed = hasStatus(failure, 404) && this.#drafts.get(path);
    if (!failure || typed) this.#drafts.delete(path);
    if (!failure || hasStatus(failure, 403) || hasStatus(failure, 404)) {
      foldSources();
      await this.#load();
      this.#sheet.body.focus({ preventScroll: true });
    }
    this.#news.classList.toggle("bad", Boolean(failure));
    this.#news.textContent = failure ? `${messageOf(failure)}.${typed ? ` You wrote: ${typed}` : ""}` : done;
    this.#isWriting = false;
  }
}

/**
 * Shows the sidebar's button, if this bot keeps anything.
 * @param {Bot} bot
 */
export function offerMemory(bot) {
  const button = byId("memory", HTMLElement);
  button.hidden = !bot.memory;
  button.onclick = () => new MemorySheet(bot.name);
}
