/** @import {Branches, LaterTurns, Turn, TurnPage} from "./types.js" */
/** @import {TurnActions} from "./turn_view.js" */
import { byId, el, fill } from "./dom.js";
import { DraftView } from "./draft_view.js";
import { showVersions } from "./editing.js";
import { PauseView } from "./handoff.js";
import { renderTurn, userBubble } from "./turn_view.js";

/**
 * @typedef {object} Paging
 * @property {(before: number) => Promise<void>} loadEarlier
 * @property {(after: number) => Promise<void>} loadLater
 * @property {() => void} loadLatest
 * @property {() => void} endPause
 */
/** @typedef {TurnActions & Paging} ThreadActions */

/** The messages on the screen. It stays at their end as they grow, unless the reader has scrolled up. */
export class Thread {
  draft = new DraftView();
  pause = new PauseView(() => this.#actions.endPause());
  /** @type {{turn: Turn, json: string, element: HTMLElement}[]} */
  #shown = [];
  #actions;
  #scroller = byId("scroller", HTMLElement);
  #earlier = el("button", { className: "button more", hidden: true }, "Show earlier messages");
  #turns = el("div", { className: "turns" });
  #later = el("button", { className: "button more", hidden: true }, "Show later messages");
  #pending = el("div", { className: "asked pending" });
  #waiting = el("div", { className: "waiting" });
  /** @type {Map<HTMLElement, number>} The turns that waiting messages have got into. */
  #placed = new Map();
  #notes = el("div", { className: "notes", role: "log" });
  #latest = el("button", { className: "button more latest", hidden: true }, "Go to the latest messages");
  #content = el("div", { className: "thread" });
  /** @type {?Branches} */
  #branches = null;
  #followsEnd = true;
  #resizes = new ResizeObserver(() => this.#keepAtEnd());

  /**
   * @param {string} bot
   * @param {ThreadActions} actions
   */
  constructor(bot, actions) {
    this.#actions = actions;
    this.#latest.onclick = actions.loadLatest;
    const welcome = el(
      "div",
      { className: "welcome" },
      el("img", { src: "page/logo.svg", alt: "", width: 52, height: 52 }),
      el("h2", {}, `Talk to ${bot}`),
      el("p", {}, "Write a message, drop in a file, or type ", el("kbd", {}, "/"), " for commands."),
    );
    const missing = el(
      "div",
      { className: "welcome missing" },
      el("h2", {}, "This conversation is not here"),
      el("p", {}, "It has been deleted, or the address is wrong. A message begins a new one."),
    );
    const live = [this.#pending, this.draft.element, this.#waiting, this.#notes, this.pause.element];
    fill(this.#content, [this.#earlier, this.#turns, this.#later, ...live, this.#latest, welcome, missing]);
    this.#scroller.replaceChildren(this.#content);

    let lastTop = 0;
    this.#scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
      const isAtEnd = scrollHeight - scrollTop - clientHeight < 24;
      if (isAtEnd || scrollTop < lastTop) this.#followsEnd = isAtEnd;
      lastTop = scrollTop;
    };
    // What the reader unfolds stays where it is.
    this.#content.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary, .picture, .edit")) this.#followsEnd = false;
    };
    this.#resizes.observe(this.#content);
    this.#resizes.observe(this.#scroller);
  }

  close() {
    this.#resizes.disconnect();
  }

  /** @returns {Turn | undefined} */
  get lastTurn() {
    return this.#shown.at(-1)?.turn;
  }

  /** Whether there are later turns than those shown. */
  get isInThePast() {
    return !this.#latest.hidden;
  }

  /** @param {boolean} isMissing */
  setMissing(isMissing) {
    this.#content.classList.toggle("gone", isMissing);
  }

  /** @param {Branches} branches */
  setBranches(branches) {
    showVersions(this.#shown, this.#earlier.hidden === true, (this.#branches = branches));
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.draft.clear();
    this.draft.element.hidden = !isBusy;
    this.#content.classList.toggle("busy", isBusy);
    if (isBusy) return;
    this.#pending.replaceChildren();
    for (const notice of this.#notes.querySelectorAll(".remark")) notice.remove();
  }

  /**
   * Replaces all turns.
   * @param {TurnPage} page
   */
  showPage(page) {
    this.#content.classList.add("loaded");
    this.#offerLater(null);
    this.#offerEarlier(page.before);
    this.#arrange(page.turns);
    // At once, or the scrolling that the removals cause would be taken for the reader's.
    this.#keepAtEnd();
  }

  /** @param {TurnPage} page */
  showEarlier(page) {
    const fromEnd = this.#scroller.scrollHeight - this.#scroller.scrollTop;
    const first = this.#shown[0]?.turn.turn;
    this.#offerEarlier(page.before);
    this.#arrange([...page.turns.filter(({ turn }) => turn < first), ...this.#shown.map(({ turn }) => turn)]);
    this.#followsEnd = false;
    this.#scroller.scrollTop = this.#scroller.scrollHeight - fromEnd;
  }

  /** @param {LaterTurns} page */
  showLater({ turns, after }) {
    const last = this.lastTurn?.turn ?? 0;
    this.#followsEnd = false;
    this.#offerLater(after);
    this.#arrange([...this.#shown.map(({ turn }) => turn), ...turns.filter(({ turn }) => turn > last)]);
  }

  /**
   * Shows it as the last turn, in place of the draft.
   * @param {Turn} latest
   */
  showTurn(latest) {
    const selectAgain = this.draft.noteSelection();
    this.#pending.replaceChildren();
    this.draft.clear();
    this.draft.element.hidden = latest.status !== "open";
    // The turn itself says these now.
    for (const note of [...this.#notes.children]) if (latest.unseen?.includes(note.textContent ?? "")) note.remove();
    this.#arrange([...this.#shown.map(({ turn }) => turn).filter(({ turn }) => turn < latest.turn), latest]);
    const stored = [...(this.#turns.lastElementChild?.querySelectorAll(".prose") ?? [])].at(-1);
    if (stored) selectAgain(stored);
  }

  /**
   * Clears what the last exchange left, and shows the message that is on its way, if there is one.
   * @param {string} [text]
   */
  begin(text) {
    this.#notes.replaceChildren();
    fill(this.#pending, [text && userBubble(text)]);
    this.#followsEnd = true;
    this.#keepAtEnd();
  }

  /**
   * Shows a message that was sent during a turn, until `placeWaiting` or its removal.
   * @param {string} text
   */
  showWaiting(text) {
    const bubble = el("div", { className: "asked pending" }, userBubble(text));
    this.#waiting.append(bubble);
    this.#followsEnd = true;
    this.#keepAtEnd();
    return bubble;
  }

  /**
   * It goes once that turn is shown.
   * @param {HTMLElement} bubble
   * @param {number} turn
   */
  placeWaiting(bubble, turn) {
    this.#placed.set(bubble, turn);
    this.#dropPlaced();
  }

  #dropPlaced() {
    for (const [bubble, turn] of this.#placed) {
      if (turn > (this.lastTurn?.turn ?? 0)) continue;
      bubble.remove();
      this.#placed.delete(bubble);
    }
  }

  /**
   * It goes when the turn ends.
   * @param {string} text
   */
  showNotice(text) {
    if (this.lastTurn?.unseen?.includes(text)) return;
    if ([...this.#notes.children].some((note) => note.textContent === text)) return;
    this.#notes.append(el("p", { className: "remark" }, text));
  }

  /** @param {string} text */
  showOutput(text) {
    if (text) this.#notes.append(el("pre", { className: "output", tabIndex: 0 }, text));
  }

  /** @param {string} text */
  showFailure(text) {
    this.#notes.append(el("p", { className: "failure" }, text));
  }

  /** @param {number} number */
  highlight(number) {
    const element = this.#shown.find(({ turn }) => turn.turn === number)?.element;
    if (!element) return;
    this.#followsEnd = false;
    element.classList.add("found");
    element.scrollIntoView({ block: "start" });
  }

  #keepAtEnd() {
    const selection = getSelection();
    const isSelecting = selection?.isCollapsed === false && this.#content.contains(selection.anchorNode);
    const isHeld = isSelecting || this.draft.element.matches(":active");
    if (this.#followsEnd && !isHeld) this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  /** @param {?number} after */
  #offerLater(after) {
    this.#content.classList.toggle("past", after !== null);
    this.#later.hidden = this.#latest.hidden = after === null;
    this.#later.onclick = () => after !== null && this.#actions.loadLater(after);
  }

  /** @param {?number} before */
  #offerEarlier(before) {
    this.#earlier.hidden = before === null;
    this.#earlier.onclick = () => before !== null && this.#actions.loadEarlier(before);
  }

  /**
   * A turn that has not changed keeps its element, and so its focus, selection and open parts.
   * @param {Turn[]} turns
   */
  #arrange(turns) {
    const old = new Map(this.#shown.map((entry) => [entry.turn.turn, entry]));
    this.#shown = turns.map((turn) => {
      const known = old.get(turn.turn);
      const json = known?.turn === turn ? known.json : JSON.stringify(turn);
      if (known?.json !== json) return { turn, json, element: renderTurn(turn, this.#actions) };
      old.delete(turn.turn);
      return known;
    });
    for (const { element } of old.values()) element.remove();
    this.#shown.forEach(({ element }, place) => {
      const occupant = this.#turns.children.item(place);
      if (occupant !== element) this.#turns.insertBefore(element, occupant);
    });
    this.#dropPlaced();
    this.pause.show(turns);
    if (this.#branches) this.setBranches(this.#branches);
  }
}
