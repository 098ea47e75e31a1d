// The calls that await approval, in all conversations.

/** @import {Visit} from "./desk_parts.js" */
/** @import {Awaited, Heading} from "./types.js" */
import { botPath, conversationPath, forUser, hasStatus, requestJson } from "./api.js";
import { deskLink } from "./desk_address.js";
import { keepFresh, personView, timeView } from "./desk_parts.js";
import { announce, el, fill, icon, once } from "./dom.js";
import { messageOf, reveal } from "./format.js";

/** @typedef {{conversation: Heading & {user: string}, turn: number, time: string, asked_by: string, awaiting: Awaited[]}} Parked */

/** In milliseconds: a card may appear under a click that was meant for something else. */
const timeToNotice = 600;

/** One call. It keeps its place when it is settled, so that no other moves under the pointer. */
class Card {
  isWaiting = true;
  #choices = el("div", { className: "choices" });
  #state = el("p", { className: "remark", role: "status", tabIndex: -1 });

  /**
   * @param {Visit} visit
   * @param {Parked} parked
   * @param {Awaited} call
   * @param {() => void} onSettled
   */
  constructor({ bot }, { conversation, turn, time, asked_by }, call, onSettled) {
    const path = forUser(conversation.user, conversationPath(bot.name, conversation.id));
    const mayApprove = call.approve !== "admin" || bot.admin;
    /** @type {(label: string, className: string, approve: boolean) => HTMLElement} */
    const choice = (label, className, approve) => {
      const button = el("button", { type: "button", className, disabled: true }, label);
      button.onclick = once(() => this.#decide(path, call.key, approve).then(onSettled));
      setTimeout(() => (button.disabled = false), timeToNotice);
      return button;
    };
    fill(this.#choices, [choice("Deny", "button", false), mayApprove && choice("Approve", "button primary", true)]);
    if (!mayApprove) this.#state.textContent = "Only an administrator may approve this.";
    const href = deskLink({ bot: bot.name, user: conversation.user, conversation: conversation.id, turn });
    const heading = [el("code", {}, call.tool), " for ", personView(asked_by || conversation.user)];
    this.element = el(
      "li",
      { className: "approval" },
      el("h3", {}, icon("shield"), el("span", {}, ...heading)),
      el("p", { className: "remark" }, el("a", { href, dir: "auto" }, conversation.title || conversation.id), " · ", timeView(time)),
      el("pre", {}, reveal(call.arguments)),
      el("div", { className: "verdict" }, this.#state, this.#choices),
    );
  }

  /** @param {string} words */
  close(words) {
    const hadFocus = this.#choices.contains(document.activeElement);
    this.isWaiting = false;
    this.element.classList.add("settled");
    this.#state.textContent = words;
    if (hadFocus) this.#state.focus();
  }

  /**
   * @param {string} path
   * @param {string} key All of it, so that only this very call is settled.
   * @param {boolean} approve
   */
  async #decide(path, key, approve) {
    if (!this.isWaiting) return;
    this.close(approve ? "Approving…" : "Denying…");
    try {
      const { outcome } = await requestJson(`${path}/approvals`, { body: { key, approve } });
      const failure = outcome?.error ? ` Then the turn failed: ${outcome.error.message}` : "";
      this.close((approve ? "Approved." : "Denied.") + failure);
    } catch (error) {
      if (hasStatus(error, 404)) return this.close("Nothing was done: this call no longer waits.");
      this.isWaiting = true;
      this.element.classList.remove("settled");
      this.#state.textContent = messageOf(error);
    }
  }
}

/** @param {Visit} visit */
export async function approvalsView(visit) {
  /** @type {Map<string, Card>} */
  const cards = new Map();
  const list = el("ul", { className: "cards" });
  const note = el("p", { className: "remark" });

  const refresh = async () => {
    const known = [...cards];
    /** @type {{approvals: Parked[], next: ?string}} */
    const { approvals, next } = await requestJson(`${botPath(visit.bot.name)}/desk/approvals?limit=100`, { signal: visit.signal });
    const waiting = new Set();
    for (const parked of approvals.toReversed()) {
      for (const call of parked.awaiting) {
        const name = JSON.stringify([parked.conversation.user, parked.conversation.id, call.key]);
        waiting.add(name);
        if (cards.has(name)) continue;
        const card = new Card(visit, parked, call, () => refresh().catch(visit.onTrouble));
        cards.set(name, card);
        list.append(card.element);
        if (list.isConnected) announce(`A call of ${call.tool} awaits approval.`);
      }
    }
    for (const [name, card] of known) {
      if (card.isWaiting && !next && !waiting.has(name)) card.close("Settled or withdrawn elsewhere.");
    }
    const usual = waiting.size > 0 ? "" : "Nothing awaits approval.";
    note.textContent = next ? "These are the latest 100 conversations. Older ones follow as these are settled." : usual;
  };
  await refresh();
  keepFresh(visit, refresh);
  return el("section", { ariaLabel: "Awaiting approval" }, el("h2", {}, "Awaiting approval"), list, note);
}
