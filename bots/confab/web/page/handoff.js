// What a user sees of a hand-off to a person.

/** @import {Conversation} from "./conversation.js" */
/** @import {Bot, Turn} from "./types.js" */
import { el, fill, once } from "./dom.js";
import { reveal } from "./format.js";

/** @param {Pick<Bot, "commands">} bot */
export const hasHandoff = (bot) => ["human", "bot"].every((word) => bot.commands.some(({ name }) => name === word));

/** @param {string} name */
export const operatorView = (name) =>
  el("p", { className: "operator" }, el("bdi", {}, reveal(name)), " ", el("small", {}, "a person"));

/** Says that the bot is paused, and offers the way back to it. */
export class PauseView {
  isPaused = false;
  #words = el("span", { role: "status" });
  #back = el("button", { type: "button", className: "button" }, "Back to the assistant");
  element = el("div", { className: "pause", hidden: true }, this.#words, this.#back);

  /** @param {() => void} goBack */
  constructor(goBack) {
    this.#back.onclick = once(goBack);
  }

  /** @param {Turn[]} turns Oldest first. */
  show(turns) {
    const state = turns.findLast(({ handoff }) => handoff)?.handoff;
    this.isPaused = state === "waiting" || state === "taken";
    this.element.hidden = !this.isPaused;
    const words = state === "taken" ? "A person is answering." : "Waiting for a person. You can go on writing.";
    if (this.#words.textContent !== words) fill(this.#words, [words]);
  }
}

/**
 * An operator's turns come unasked, even where the bot is not yet paused. Asking for them holds no connection, of
 * which a browser has few.
 * @param {Conversation} conversation
 * @param {AbortSignal} signal
 */
export async function watchForOperators(conversation, signal) {
  for (let second = 1; ; second += 1) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (signal.aborted) return;
    if (document.hidden || second % (conversation.thread.pause.isPaused ? 2 : 5) !== 0) continue;
    // The next try mends a failure, and whatever the user does meanwhile shows its own.
    await conversation.catchUp().catch(() => {});
  }
}
