// The bubble's button and panel. They live in a shadow tree, where neither the site's styles nor its ids reach.

/** @import {Block, VisitorTurn} from "./bubble_link.js" */
import { make, renderOwn, renderTurn } from "./bubble_turns.js";
import { grow } from "./growing.js";

/** @param {string} path */
function drawing(path) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(space, "path")).setAttribute("d", path);
  return svg;
}

/** @type {(name: string, label: string, path: string) => HTMLButtonElement} */
const pictured = (name, label, path) =>
  make("button", { type: "button", class: name, part: name, "aria-label": label, title: label }, drawing(path));

/** @type {(text: string) => HTMLButtonElement} */
const offer = (text) => make("button", { type: "button", class: "offer", hidden: "" }, text);

export class Panel {
  close = pictured("close", "Close the chat", "M6 6l12 12M18 6L6 18");
  send = pictured("send", "Send", "M12 19V5M6 11l6-6 6 6");
  earlier = offer("Show earlier messages");
  again = offer("Try again");
  person = offer("Talk to a person");
  turns = make("div", { class: "turns" });
  status = make("p", { class: "status", role: "status" });
  problem = make("p", { class: "problem", role: "alert" });
  input = make("textarea", { rows: "1", dir: "auto", "aria-label": "Message", placeholder: "Write a message" });
  /** A screen reader hears each reply once, when it is whole. */
  #spoken = make("div", { class: "unseen", "aria-live": "polite" });
  /** What each element of `turns` shows. @type {string[]} */
  #shown = [];

  /**
   * @param {DOMStringMap} settings
   * @param {string} styles
   */
  constructor(settings, styles) {
    const title = settings.title || "Chat";
    this.launcher = pictured("launcher", title, "M4 5h16v11H10l-4 4v-4H4z");
    this.launcher.setAttribute("aria-haspopup", "dialog");
    const greeting = settings.greeting ? [make("div", { class: "message", dir: "auto" }, settings.greeting)] : [];
    this.log = make("div", { class: "log", role: "group", "aria-label": "Messages", tabindex: "0" });
    this.log.append(...greeting, this.earlier, this.turns, this.again);
    this.dialog = make(
      "dialog",
      { part: "panel", "aria-label": title },
      make("div", { class: "top" }, make("strong", {}, title), this.close),
      this.log,
      make("div", { class: "notes" }, this.status, this.problem, this.person),
      make("div", { class: "composer" }, this.input, this.send),
      this.#spoken,
    );

    const host = document.createElement("confab-chat");
    const root = host.attachShadow({ mode: "open" });
    // Unlike a <style>, this needs no leave from the site's Content-Security-Policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(styles);
    root.adoptedStyleSheets = [sheet];
    root.append(make("div", { class: "frame", lang: "en", dir: "ltr" }, this.launcher, this.dialog));
    // To the site, a key that is typed here would look like a shortcut, since it sees no text field.
    for (const type of ["keydown", "keyup", "keypress"]) root.addEventListener(type, (event) => event.stopPropagation());
    document.body.append(host);
  }

  /** On a phone the panel covers the page, which must then be out of the keyboard's reach. */
  get coversPage() {
    return matchMedia("(max-width: 480px), (max-height: 480px)").matches;
  }

  /** @param {boolean} takesFocus */
  open(takesFocus) {
    if (this.coversPage) this.dialog.showModal();
    else this.dialog.open = true;
    this.launcher.hidden = true;
    this.fitInput();
    if (takesFocus) this.input.focus();
    this.log.scrollTop = this.log.scrollHeight;
  }

  shut() {
    this.dialog.close();
    this.launcher.hidden = false;
    this.launcher.focus();
  }

  fitInput() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight + 2}px`;
  }

  /**
   * Runs `change`, and keeps the newest message in view if it was.
   * @param {() => void} change
   */
  keepingPlace(change) {
    const { log } = this;
    const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    change();
    if (wasAtEnd) log.scrollTop = log.scrollHeight;
  }

  /**
   * @param {VisitorTurn[]} turns
   * @param {Block[]} draft Of the last turn.
   * @param {string} sending A message that is not stored yet.
   */
  show(turns, draft, sending) {
    const shown = turns.map((turn, at) => JSON.stringify([turn, at === turns.length - 1 ? draft : []]));
    let same = 0;
    while (same < shown.length && shown[same] === this.#shown[same]) same += 1;
    const changed = turns.slice(same).map((turn) => renderTurn(turn, turn === turns.at(-1) ? draft : []));
    if (sending) changed.push(make("div", { class: "turn" }, renderOwn(sending)));
    grow(this.turns, changed, same);
    this.#shown = shown;
  }

  /** Has a screen reader say how the last turn went. */
  announce() {
    const parts = this.turns.lastElementChild?.querySelectorAll(".message:not(.own), .ending") ?? [];
    this.#spoken.textContent = [...parts].map((part) => /** @type {HTMLElement} */ (part).innerText).join(" ");
  }
}

/**
 * Leaves the same text alone, or a screen reader would say it again.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
