// The operator's desk: it opens the view that the address names.

/** @import {Child} from "./dom.js" */
/** @import {Visit} from "./desk_parts.js" */
/** @import {Account, Bot} from "./types.js" */
import { hasStatus } from "./api.js";
import { deskAddress, deskLink } from "./desk_address.js";
import { approvalsView } from "./desk_approvals.js";
import { openConversation } from "./desk_conversation.js";
import { conversationsView } from "./desk_conversations.js";
import { figuresView } from "./desk_figures.js";
import { recordView } from "./desk_record.js";
import { byId, el, fill, iconButton } from "./dom.js";
import { messageOf } from "./format.js";
import { handoffsView } from "./handoff_list.js";
import { session, signOut } from "./session.js";
import { askForKey, signIn } from "./sign_in.js";

/**
 * All that needs a person, one section for each kind.
 * @param {Visit} visit
 */
const waitingView = (visit) => Promise.all([handoffsView(visit), approvalsView(visit)]);

/** @type {{name: string, title: string, draw: (visit: Visit) => Promise<Child[]>}[]} */
const views = [
  { name: "waiting", title: "Waiting", draw: waitingView },
  { name: "conversations", title: "Conversations", draw: conversationsView },
  { name: "figures", title: "Figures", draw: figuresView },
  { name: "record", title: "Record", draw: recordView },
];

class Desk {
  #bots;
  #leaving = new AbortController();
  /** @type {string | undefined} */
  #user;

  /** @param {Bot[]} bots Those of which the user is an operator. */
  constructor(bots) {
    this.#bots = bots;
    const choice = byId("bots", HTMLSelectElement);
    fill(choice, bots.map(({ name }) => el("option", { value: name }, name)));
    choice.hidden = bots.length < 2;
    choice.onchange = () => (location.hash = deskLink({ bot: choice.value, view: deskAddress().view }));
    window.onhashchange = () => this.#open(true);
    this.#open(false);
  }

  /** @param {boolean} takesFocus */
  async #open(takesFocus) {
    this.#leaving.abort();
    const { signal } = (this.#leaving = new AbortController());
    const address = deskAddress();
    const bot = this.#bots.find(({ name }) => name === address.bot) ?? this.#bots[0];
    // A link from the chat page's modules, as to a reply's source, names no owner.
    if (address.conversation && !address.user) {
      address.user = this.#user ?? session.user ?? undefined;
      history.replaceState(null, "", deskLink(address));
    }
    const { user, conversation } = address;
    this.#user = user;
    const view = views.find(({ name }) => name === (conversation ? "conversations" : address.view)) ?? views[0];
    /** @type {Visit} */
    const visit = { bot, address, signal, onTrouble: (error) => signal.aborted || this.#showTrouble(error) };

    const [title, content] = [byId("title", HTMLElement), byId("view", HTMLElement)];
    const wasSearching = content.contains(document.activeElement) && document.activeElement instanceof HTMLInputElement;
    this.#showTabs(bot.name, view.name);
    this.#showTrouble(null);
    title.textContent = conversation ?? view.title;
    document.title = `${view.title} · ${bot.name} · desk`;
    byId("app", HTMLElement).classList.toggle("reading", Boolean(conversation));
    fill(content, []);
    if (takesFocus) title.focus();
    try {
      if (user && conversation) return await openConversation(visit, user, conversation);
      const children = await view.draw(visit);
      if (signal.aborted) return;
      fill(content, children);
      if (wasSearching) content.querySelector("input")?.focus();
    } catch (error) {
      visit.onTrouble(error);
    }
  }

  /** @type {(bot: string, current: string) => void} */
  #showTabs(bot, current) {
    const link = (/** @type {(typeof views)[0]} */ { name, title }) =>
      el("a", { href: deskLink({ bot, view: name }), ariaCurrent: name === current ? "page" : null }, title);
    fill(byId("tabs", HTMLElement), views.map(link));
    byId("bots", HTMLSelectElement).value = bot;
  }

  /** @param {unknown} error */
  #showTrouble(error) {
    const banner = byId("trouble", HTMLElement);
    banner.hidden = !error;
    fill(banner, error ? [el("span", {}, messageOf(error)), iconButton("close", "Dismiss", () => this.#showTrouble(null))] : []);
    if (!hasStatus(error, 401)) return;
    this.#leaving.abort();
    askForKey().then(() => location.reload());
  }
}

/** @param {Account} account */
function start({ user, bots }) {
  session.user = user;
  byId("user", HTMLElement).textContent = user;
  byId("sign-out", HTMLElement).hidden = !session.key;
  byId("sign-out", HTMLElement).onclick = signOut;
  byId("app", HTMLElement).hidden = false;
  const operated = bots.filter((bot) => bot.operator);
  if (operated.length > 0) return new Desk(operated);
  byId("bots", HTMLElement).hidden = byId("tabs", HTMLElement).hidden = true;
  byId("title", HTMLElement).textContent = "The desk is for operators";
  const how = ["The bot’s file makes someone one, with ", el("code", {}, "operator: true"), " under ", el("code", {}, "users"), "."];
  return fill(byId("view", HTMLElement), [el("p", {}, ...how)]);
}

try {
  start(await signIn());
} catch (error) {
  Object.assign(byId("unreachable", HTMLElement), { hidden: false, textContent: messageOf(error) });
}
