// Someone's conversation, as the chat page shows it, with what an operator may do there.

/** @import {Visit} from "./desk_parts.js" */
/** @import {Heading, Message, Turn} from "./types.js" */
import { forUser, hasStatus, requestJson } from "./api.js";
import { Conversation } from "./conversation.js";
import { confirmDeletion } from "./deletion_view.js";
import { deskLink } from "./desk_address.js";
import { keepFresh, personView } from "./desk_parts.js";
import { showRequest } from "./desk_request.js";
import { byId, el, fill, iconButton } from "./dom.js";
import { hasHandoff } from "./handoff.js";
import { HandoffBox } from "./handoff_box.js";
import { Panel } from "./panel.js";
import { download } from "./saving.js";

/** As in layout.css. */
const hasNoRoomForPanel = matchMedia("(max-width: 1120px)");

/** A turn's explanation, which on a narrow screen lies over the conversation. */
class Explanations {
  #panel = new Panel();
  /** @type {?Element} */
  #opener = null;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    byId("scrim", HTMLElement).onclick = byId("close-panel", HTMLElement).onclick = () => this.#close();
    const onKey = (/** @type {KeyboardEvent} */ { key }) => key === "Escape" && !document.querySelector("dialog[open]") && this.#close();
    document.addEventListener("keydown", onKey, { signal });
    hasNoRoomForPanel.addEventListener("change", () => this.#arrange(), { signal });
    signal.addEventListener("abort", () => this.#close());
  }

  /** @type {(path: string, turn: Turn) => void} */
  show(path, turn) {
    this.#opener = document.activeElement;
    this.#panel.show(path, turn, true);
    byId("show-request", HTMLElement).onclick = () => showRequest(path, turn.turn);
    this.#arrange();
    byId("close-panel", HTMLElement).focus();
  }

  #close() {
    if (!this.#panel.isOpen) return;
    this.#panel.close();
    this.#arrange();
    if (this.#opener instanceof HTMLElement) this.#opener.focus();
  }

  #arrange() {
    const isCovered = this.#panel.isOpen && hasNoRoomForPanel.matches;
    byId("app", HTMLElement).classList.toggle("covered", isCovered);
    byId("main", HTMLElement).inert = isCovered;
  }
}

/** @type {(turn: Turn, message: Message & {author?: string}, view: HTMLElement) => void} */
function nameAuthor(_turn, { author }, view) {
  if (author) view.prepend(el("small", { className: "author" }, personView(author)));
}

/**
 * @param {Visit} visit
 * @param {Conversation} conversation
 */
function confirmErasure({ bot, address, onTrouble }, conversation) {
  confirmDeletion(conversation, async (target) => {
    try {
      await requestJson(target, { method: "DELETE" });
      location.replace(deskLink({ bot: bot.name, view: "conversations", user: address.user }));
    } catch (error) {
      onTrouble(error);
    }
  });
}

/**
 * @param {Visit} visit
 * @param {string} user
 * @param {string} id
 */
export async function openConversation(visit, user, id) {
  const { bot, signal, onTrouble } = visit;
  const explanations = new Explanations(signal);
  const stop = iconButton("stop", "Stop the reply", () => conversation.stop());
  stop.hidden = true;
  // An operator is shown a failure's own words, as an administrator is.
  const conversation = new Conversation({ ...bot, admin: true }, id, {
    equip: nameAuthor,
    onBusy: (isBusy) => (stop.hidden = !isBusy),
    onChange: () => {},
    onCommand: ({ text }) => conversation.thread.showOutput(text),
    onUndone: () => {},
    onTrouble,
    explain: (turn) => explanations.show(conversation.path, turn),
  });
  const path = (conversation.path = forUser(user, conversation.path));
  signal.addEventListener("abort", () => {
    byId("delete-dialog", HTMLDialogElement).close();
    conversation.close();
  });

  const [tools, footer] = [byId("tools", HTMLElement), byId("under", HTMLElement)];
  const href = deskLink({ bot: bot.name, view: "conversations", user });
  fill(byId("owner", HTMLElement), [el("a", { href }, personView(user))]);
  fill(tools, []);
  fill(footer, []);
  /** @type {Heading} */
  const heading = await requestJson(path, { signal }).catch((error) => {
    throw hasStatus(error, 404) ? new Error("this conversation is not here: it has been erased, or the address is wrong") : error;
  });
  byId("title", HTMLElement).textContent = heading.title || id;
  fill(tools, [
    stop,
    iconButton("download", "Download as Markdown", () => download(`${path}/download?format=markdown`, `${id}.md`).catch(onTrouble)),
    iconButton("trash", "Erase this conversation", () => confirmErasure(visit, conversation)),
  ]);
  keepFresh(visit, () => conversation.refresh());
  if (hasHandoff(bot)) fill(footer, [new HandoffBox(visit, conversation).element]);
  await conversation.load(visit.address.turn);
}
