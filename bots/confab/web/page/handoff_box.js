// Under a conversation at the desk: take over, answer, and hand back.

/** @import {Conversation} from "./conversation.js" */
/** @import {Visit} from "./desk_parts.js" */
/** @import {Pause} from "./types.js" */
import { newConversationId } from "./address.js";
import { requestJson } from "./api.js";
import { keepFresh, personView } from "./desk_parts.js";
import { el, fill, once } from "./dom.js";
import { session, unsentPrefix } from "./session.js";

/** @typedef {{text: string, id: string}} Unsent Its id stays with its text, so that sending it again adds nothing. */

export class HandoffBox {
  #visit;
  #conversation;
  #unsentKey;
  /** @type {Unsent} */
  #unsent;
  /** @type {?Pause} */
  #pause = null;
  /** Rises when an act begins and ends, so that a state which was asked for before is not shown after it. */
  #acts = 0;
  #isBusy = false;
  #state = el("p", { className: "remark", role: "status" });
  #switch = el("button", { type: "button", className: "button" });
  #text = el("textarea", { rows: 2, dir: "auto", ariaLabel: "Your answer", placeholder: "Answer in your own name" });
  #send = el("button", { type: "submit", className: "button primary" }, "Send");
  element = el(
    "form",
    { className: "handoff-box", ariaLabel: "Hand-off", hidden: true },
    this.#state,
    this.#switch,
    this.#text,
    this.#send,
  );

  /**
   * @param {Visit} visit
   * @param {Conversation} conversation
   */
  constructor(visit, conversation) {
    this.#visit = visit;
    this.#conversation = conversation;
    this.#unsentKey = `${unsentPrefix} answer ${session.user}:${conversation.path}`;
    this.#unsent = JSON.parse(sessionStorage.getItem(this.#unsentKey) ?? "null") ?? { text: "", id: "" };
    this.#text.value = this.#unsent.text;
    this.#text.oninput = () => this.#keepText();
    this.#text.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      this.element.requestSubmit();
    };
    this.element.onsubmit = (event) => {
      event.preventDefault();
      this.#answer();
    };
    this.#switch.onclick = once(() => this.#act("handoff", { action: this.#pause ? "hand_back" : "take" }));
    keepFresh(visit, () => this.#refresh());
    this.#refresh().catch(visit.onTrouble);
  }

  #keepText() {
    this.#unsent = { text: this.#text.value, id: newConversationId() };
    if (this.#text.value) sessionStorage.setItem(this.#unsentKey, JSON.stringify(this.#unsent));
    else sessionStorage.removeItem(this.#unsentKey);
  }

  async #refresh() {
    const acts = this.#acts;
    const { handoff } = await requestJson(`${this.#conversation.path}/handoff`, { signal: this.#visit.signal });
    if (acts !== this.#acts || this.#isBusy) return;
    if (this.element.hidden || JSON.stringify(handoff) !== JSON.stringify(this.#pause)) this.#show(handoff);
  }

  /** @param {?Pause} pause */
  #show(pause) {
    this.#pause = pause;
    this.element.hidden = false;
    this.#switch.textContent = pause ? "Hand back" : "Take over";
    const paused = pause?.operator ? ["The bot is paused, and ", personView(pause.operator), " is answering."] : ["Waiting for a person."];
    fill(this.#state, pause ? paused : ["The bot is answering. Sending pauses it."]);
  }

  async #answer() {
    const sent = this.#unsent;
    if (!sent.text.trim() || !(await this.#act("handoff/messages", sent))) return;
    // More may have been typed meanwhile.
    if (this.#text.value.startsWith(sent.text)) this.#text.value = this.#text.value.slice(sent.text.length);
    this.#keepText();
  }

  /**
   * Resolves to whether it was done.
   * @param {string} route
   * @param {object} body
   */
  async #act(route, body) {
    if (this.#isBusy) return false;
    this.#setBusy(true);
    this.#visit.onTrouble(null);
    try {
      this.#show((await requestJson(`${this.#conversation.path}/${route}`, { body })).handoff);
      this.#conversation.thread.begin();
      this.#conversation.refresh();
      return true;
    } catch (error) {
      this.#visit.onTrouble(error);
      return false;
    } finally {
      this.#setBusy(false);
    }
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.#acts += 1;
    // A disabled button would lose the focus.
    this.#send.ariaDisabled = this.#switch.ariaDisabled = String(isBusy);
  }
}
