/** @import {Heading, Hit} from "./types.js" */
import { linkTo } from "./address.js";
import { botPath, conversationPath, requestJson } from "./api.js";
import { byId, el, fill, icon } from "./dom.js";
import { messageOf, periodOf } from "./format.js";
import { hitView, statusLine } from "./search_results.js";

/** @type {Record<string, string | undefined>} */
const badges = { open: "replying", awaiting_approval: "waiting", damaged: "damaged" };

const hits = { atFirst: 20, atMost: 100 };

/** @param {() => void} onclick */
const moreButton = (onclick) => el("button", { className: "button more", onclick }, "Show more");

/** One bot's conversations, or what a search finds in them. */
export class Sidebar {
  #bot = "";
  #current = "";
  /** @type {Heading[]} */
  #headings = [];
  /** @type {?string} */
  #next = null;
  #pages = 0;
  #listing = byId("listing", HTMLElement);
  #search = byId("search", HTMLInputElement);
  #listRequest = new AbortController();
  #searchRequest = new AbortController();

  constructor() {
    let timer = 0;
    this.#search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#find(), 200);
    };
    byId("sidebar", HTMLElement).onkeydown = (event) => this.#moveFocus(event);
    this.#listing.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLAnchorElement) this.#rove(target);
    });
    setInterval(() => this.#checkReplies(), 3000);
  }

  /**
   * @param {string} bot
   * @param {string} conversation
   */
  select(bot, conversation) {
    this.#current = conversation;
    if (bot === this.#bot) return this.#drawList();
    this.#bot = bot;
    this.#headings = [];
    this.#pages = 0;
    this.#search.value = "";
    this.#searchRequest.abort();
    this.#listing.replaceChildren();
    this.#load(null);
  }

  /** Lists them afresh, since others may have come and gone. */
  refresh() {
    this.#load(null, Math.max(this.#pages, 1));
  }

  /** @param {Heading} heading */
  update(heading) {
    const others = this.#headings.filter(({ id }) => id !== heading.id);
    this.#headings = [heading, ...others];
    this.#drawList();
  }

  /** @param {string} conversation */
  remove(conversation) {
    this.#headings = this.#headings.filter(({ id }) => id !== conversation);
    this.#find();
  }

  get #query() {
    return this.#search.value.trim();
  }

  /** @param {string} text */
  #say(text) {
    fill(this.#listing, [statusLine(text)]);
  }

  /** @param {?string} cursor */
  async #load(cursor, pages = 1) {
    this.#listRequest.abort();
    const { signal } = (this.#listRequest = new AbortController());
    const before = new Set(this.#headings);
    try {
      /** @type {Heading[]} */
      const listed = [];
      let next = cursor;
      let read = 0;
      do {
        const path = `${botPath(this.#bot)}/conversations?limit=50${next ? `&cursor=${next}` : ""}`;
        /** @type {{conversations: Heading[], next: ?string}} */
        const page = await requestJson(path, { signal });
        listed.push(...page.conversations);
        next = page.next;
      } while (++read < pages && next);
      // An update that came meanwhile is at least as new as the page.
      const kept = cursor ? this.#headings : this.#headings.filter((heading) => !before.has(heading));
      this.#headings = [...kept, ...listed.filter(({ id }) => !kept.some((known) => known.id === id))];
      this.#next = next;
      this.#pages = read + (cursor ? this.#pages : 0);
      this.#drawList();
    } catch (error) {
      if (signal.aborted || this.#query) return;
      this.#drawList();
      if (this.#headings.length === 0) this.#listing.replaceChildren();
      this.#listing.append(statusLine(messageOf(error)));
    }
  }

  /** Nothing else tells of the end of a reply in a conversation that is not open. */
  async #checkReplies() {
    if (document.hidden) return;
    const bot = this.#bot;
    const replying = this.#headings.filter(({ id, status }) => status === "open" && id !== this.#current);
    for (const { id } of replying.slice(0, 5)) {
      /** @type {?Heading} */
      const heading = await requestJson(conversationPath(bot, id)).catch(() => null);
      if (heading && heading.status !== "open" && bot === this.#bot) this.update(heading);
    }
  }

  async #find(most = hits.atFirst) {
    this.#searchRequest.abort();
    const { signal } = (this.#searchRequest = new AbortController());
    const q = this.#query;
    if (!q) return this.#drawList();
    try {
      const fields = new URLSearchParams({ q, partial: "true", limit: String(Math.min(most + 1, hits.atMost)) });
      /** @type {{hits: Hit[], partial?: boolean}} */
      const { hits: found, partial } = await requestJson(`${botPath(this.#bot)}/search?${fields}`, { signal });
      if (found.length === 0) return this.#say("No message has all of these words. Try fewer, and write them in full.");
      this.#draw([
        partial && statusLine("Recent messages with words that begin so. Whole words find older ones too."),
        ...found.slice(0, most).map((hit) => hitView(this.#bot, hit, q)),
        found.length > most && moreButton(() => this.#find(hits.atMost)),
        found.length === hits.atMost && statusLine(`Only the first ${hits.atMost} are shown. Add a word.`),
      ]);
    } catch (error) {
      if (!signal.aborted) this.#say(messageOf(error));
    }
  }

  /** @param {Heading} heading */
  #entry({ id, title, status, fork }) {
    const href = linkTo({ bot: this.#bot, conversation: id });
    const badge = badges[status];
    return el(
      "a",
      { className: "entry", href, title, ariaCurrent: id === this.#current ? "page" : null },
      fork && icon("fork"),
      el("span", { dir: "auto" }, title || id),
      badge && el("small", { className: badge }, badge),
    );
  }

  #drawList() {
    if (this.#query) return;
    if (this.#headings.length === 0 && !this.#next) return this.#say("No conversations yet.");
    const newestFirst = this.#headings.toSorted(
      (a, b) => Number(b.pinned) - Number(a.pinned) || (b.updated ?? "").localeCompare(a.updated ?? ""),
    );
    const periods = [...Map.groupBy(newestFirst, ({ pinned, updated }) => (pinned ? "Pinned" : periodOf(updated)))];
    this.#draw([
      ...periods.flatMap(([period, headings]) => [el("h2", {}, period), ...headings.map((one) => this.#entry(one))]),
      this.#next && moreButton(() => this.#load(this.#next)),
    ]);
  }

  /**
   * The focus stays on its link, or goes from "Show more" to the first that is new.
   * @param {import("./dom.js").Child[]} children
   */
  #draw(children) {
    const old = [...this.#listing.querySelectorAll("a")];
    const focused = this.#listing.querySelector(":focus");
    fill(this.#listing, children);
    const links = [...this.#listing.querySelectorAll("a")];
    this.#rove(links.find((link) => link.ariaCurrent) ?? links[0]);
    if (focused instanceof HTMLAnchorElement) {
      links.find(({ href }) => href === focused.href)?.focus({ preventScroll: true });
    } else if (focused) {
      (links[old.length] ?? this.#listing.querySelector("button") ?? links.at(-1))?.focus();
    }
  }

  /**
   * Tab stops at only one link, and the arrow keys lead to the others.
   * @param {HTMLAnchorElement} [stop]
   */
  #rove(stop) {
    for (const link of this.#listing.querySelectorAll("a")) link.tabIndex = link === stop ? 0 : -1;
  }

  /** @param {KeyboardEvent} event */
  #moveFocus(event) {
    const stops = [this.#search, ...this.#listing.querySelectorAll("a"), ...this.#listing.querySelectorAll("button")];
    const place = stops.findIndex((stop) => stop === event.target);
    if (place < 0 || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    stops[place + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}
