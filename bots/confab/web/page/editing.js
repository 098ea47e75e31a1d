// Edits a message of the user's. The new words go on in a branch, a conversation of its own, and arrows lead between them.

/** @import {Branches, Message, Turn} from "./types.js" */
/** @import {Unsent} from "./unsent.js" */
import { linkTo, newConversationId } from "./address.js";
import { ApiError, requestEvents } from "./api.js";
import { copyButton, el, fill, icon, iconButton, once } from "./dom.js";
import { messageOf } from "./format.js";

const hasKeyboard = matchMedia("(hover: hover)");
/** @type {?{href: string, label: string}} The arrow that was used last, which gets the focus again where it leads. */
let followed = null;

/** @param {Message} message */
const typedText = ({ content }) =>
  content.flatMap((part) => (part.type === "text" && !part.transcribed ? [part.text] : [])).join("\n\n");

export class Editing {
  #path;
  #unsent;
  #onBranch;

  /**
   * @param {string} path
   * @param {Unsent} unsent
   * @param {(id: string) => void} onBranch
   */
  constructor(path, unsent, onBranch) {
    this.#path = path;
    this.#unsent = unsent;
    this.#onBranch = onBranch;
  }

  /**
   * Adds the buttons under a message, and its editor if that was left open.
   * @type {(turn: Turn, message: Message, view: HTMLElement) => void}
   */
  equip = (turn, message, view) => {
    const name = `${turn.time}/${message.seq}`;
    const text = typedText(message);
    const open = (/** @type {string} */ words) => {
      const editor = this.#editor(turn, message, name, words, () => {
        editor.replaceWith(tools);
        edit.focus();
      });
      tools.replaceWith(editor);
      return editor;
    };
    const edit = iconButton("edit", "Edit", once(() => open(text).querySelector("textarea")?.focus()));
    const copy = text && copyButton("Copy the message", () => text);
    const tools = el("div", { className: "message-tools" }, el("span", { className: "versions" }), copy, edit);
    view.append(tools);
    const begun = this.#unsent.edits[name];
    if (begun !== undefined) open(begun);
  };

  /** @type {(turn: Turn, message: Message, name: string, words: string, onCancel: () => void) => HTMLElement} */
  #editor({ turn, time }, { seq }, name, words, onCancel) {
    const field = el("textarea", { value: words, dir: "auto", ariaLabel: "Your new words" });
    const fault = el("p", { className: "failure", role: "alert" });
    const send = el("button", { type: "submit", className: "button primary" }, "Send anew");
    const cancel = () => {
      this.#unsent.setEdit(name, undefined);
      onCancel();
    };
    const choices = [el("button", { type: "button", className: "button", onclick: cancel }, "Cancel"), send];
    const hint = el("small", {}, "The present version is kept.");
    const form = el("form", { className: "editor" }, field, fault, el("div", { className: "choices" }, hint, ...choices));

    // A request that broke off may have arrived, so the same words go to the same branch.
    let id = newConversationId();
    let isSending = false;
    const fit = () => (field.rows = Math.min(Math.max(field.value.split("\n").length, 2), 12));
    fit();
    field.setSelectionRange(words.length, words.length);
    field.oninput = () => {
      id = newConversationId();
      this.#unsent.setEdit(name, field.value);
      fit();
    };
    field.onkeydown = (event) => {
      if (event.isComposing || event.shiftKey) return;
      if (event.key === "Escape") cancel();
      else if (event.key === "Enter" && (hasKeyboard.matches || event.ctrlKey || event.metaKey)) form.requestSubmit();
      else return;
      event.preventDefault();
    };
    /** @param {boolean} isNow */
    const setSending = (isNow) => (send.ariaDisabled = String((field.readOnly = isSending = isNow)));
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (isSending) return;
      setSending(true);
      try {
        await this.#send({ id, turn, time, seq, text: field.value });
        this.#unsent.setEdit(name, undefined);
        if (form.isConnected) this.#onBranch(id);
      } catch (error) {
        const isEmpty = error instanceof ApiError && error.status === 400 && !field.value.trim();
        fault.textContent = isEmpty ? "Write something first." : messageOf(error);
        setSending(false);
      }
    };
    return form;
  }

  /**
   * Resolves once the message is stored. Its turn goes on.
   * @param {object} body
   */
  async #send(body) {
    const reading = new AbortController();
    const { value: first } = await requestEvents(`${this.#path}/edits`, { body, signal: reading.signal }).next();
    reading.abort();
    if (!first) throw new ApiError(0, "the connection broke; try again");
  }
}

/**
 * Puts the arrows under the first message after each turn at which branches part.
 * @param {{turn: Turn, element: HTMLElement}[]} shown
 * @param {boolean} isFromStart Whether no turn comes before those.
 * @param {Branches} branches
 */
export function showVersions(shown, isFromStart, { bot, id, partings }) {
  shown.forEach(({ element }, place) => {
    const holder = element.querySelector(".versions");
    const before = shown[place - 1]?.turn.turn ?? (isFromStart ? 0 : -1);
    const { after = 0, conversations: ids = [] } = partings.find((parting) => parting.after === before) ?? {};
    if (!(holder instanceof HTMLElement) || (holder.dataset.ids ?? "[]") === JSON.stringify(ids)) return;
    holder.dataset.ids = JSON.stringify(ids);
    const own = ids.indexOf(id);
    /** @type {(conversation: string | undefined, ariaLabel: string) => HTMLElement} */
    const arrow = (conversation, ariaLabel) => {
      if (conversation === undefined) return el("span", { className: "icon-button" }, icon("chevron"));
      const href = linkTo({ bot, conversation, turn: after + 1 });
      const onclick = () => (followed = { href, label: ariaLabel });
      return el("a", { className: "icon-button", href, ariaLabel, title: ariaLabel, onclick }, icon("chevron"));
    };
    const count = el("span", {}, `${own + 1} / ${ids.length}`);
    fill(holder, own < 0 ? [] : [arrow(ids[own - 1], "Earlier version"), count, arrow(ids[own + 1], "Later version")]);
    if (followed?.href !== linkTo({ bot, conversation: id, turn: after + 1 }) || own < 0) return;
    const arrows = [...holder.querySelectorAll("a")];
    (arrows.find(({ title }) => title === followed?.label) ?? arrows[0]).focus({ preventScroll: true });
    followed = null;
  });
}
