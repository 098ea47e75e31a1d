/** @import {Account, CommandReply, Heading, Turn} from "./types.js" */
import { currentAddress, linkTo, newConversationId } from "./address.js";
import { ApiError, conversationPath, hasStatus, requestJson } from "./api.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { confirmDeletion } from "./deletion_view.js";
import { byId, el, fill, iconButton } from "./dom.js";
import { Editing } from "./editing.js";
import { messageOf } from "./format.js";
import { HeadingMenu } from "./heading_menu.js";
import { offerMemory } from "./memory_view.js";
import { ModelChooser } from "./model_chooser.js";
import { Overlays } from "./overlays.js";
import { Panel } from "./panel.js";
import { session, signOut } from "./session.js";
import { Sidebar } from "./sidebar.js";
import { askForKey } from "./sign_in.js";
import { Unsent } from "./unsent.js";

/** Joins the page's parts, and opens what the address names. */
export class App {
  #account;
  #bot;
  #conversation;
  #sidebar = new Sidebar();
  #panel = new Panel();
  #overlays = new Overlays(this.#panel);
  #composer = new Composer({
    send: async (message) => {
      const conversation = this.#named();
      const mustWait = this.#models.isUnsettled && !conversation.isBusy;
      return (!mustWait || (await this.#models.settle())) && conversation.send(message);
    },
    runCommand: (line) => this.#named().runCommand(line),
    stop: () => this.#conversation.stop(),
    onTrouble: (error) => this.#showTrouble(error),
  });
  #models = new ModelChooser((error) => this.#showTrouble(error));
  #headingMenu = new HeadingMenu({
    onChange: (path) => (path === this.#conversation.path ? this.#noteChange(this.#conversation) : this.#sidebar.refresh()),
    onTrouble: (error) => this.#showTrouble(error),
  });
  #unsent = Unsent.of("");

  /** @param {Account} account */
  constructor(account) {
    this.#account = account;
    session.user = account.user;
    this.#bot = account.bots[0];
    this.#showAccount();
    this.#conversation = this.#open();
    byId("delete", HTMLElement).onclick = () => this.#confirmDeletion();
    window.onhashchange = () => this.#navigate();
    document.onkeydown = (event) => this.#takeShortcut(event);
    // An operator may settle it at the desk.
    const awaitsAdmin = () => this.#conversation.thread.lastTurn?.awaiting.some(({ approve }) => approve === "admin");
    setInterval(() => !document.hidden && awaitsAdmin() && this.#conversation.refresh(), 3000);
    document.onvisibilitychange = () => {
      if (document.hidden) return;
      this.#sidebar.refresh();
      this.#conversation.refresh();
      if (currentAddress().conversation) this.#noteChange(this.#conversation);
    };
  }

  #showAccount() {
    const { user, bots } = this.#account;
    const choice = byId("bots", HTMLSelectElement);
    fill(choice, bots.map(({ name }) => el("option", { value: name }, name)));
    choice.hidden = bots.length < 2;
    choice.onchange = () => this.#goTo({ bot: choice.value });
    byId("user", HTMLElement).textContent = user;
    byId("desk", HTMLElement).hidden = !bots.some((bot) => bot.operator);
    byId("initial", HTMLElement).textContent = [...user][0];
    byId("sign-out", HTMLElement).hidden = !session.key;
    byId("sign-out", HTMLElement).onclick = signOut;
    byId("app", HTMLElement).hidden = false;
  }

  #navigate() {
    byId("delete-dialog", HTMLDialogElement).close();
    this.#conversation.close();
    this.#conversation = this.#open();
  }

  /**
   * @param {import("./address.js").Address} address
   * @param {boolean} [mayBeNew] It is no fault if nothing is stored there yet.
   */
  #goTo(address, mayBeNew = false) {
    history[history.state?.isCovered ? "replaceState" : "pushState"]({ mayBeNew }, "", linkTo(address));
    this.#navigate();
  }

  #open() {
    const address = currentAddress();
    const bot = (this.#bot = this.#account.bots.find(({ name }) => name === address.bot) ?? this.#account.bots[0]);
    const isKnown = address.conversation !== undefined && bot.name === address.bot;
    const unsent = (this.#unsent = Unsent.of(bot.name, isKnown ? address.conversation : undefined));
    const id = (isKnown && address.conversation) || newConversationId();
    const onBranch = (/** @type {string} */ branch) => this.#goTo({ bot: bot.name, conversation: branch });
    const conversation = new Conversation(bot, id, {
      equip: new Editing(conversationPath(bot.name, id), unsent, onBranch).equip,
      onBusy: (isBusy) => this.#composer.setBusy(isBusy),
      onChange: (turn) => this.#noteChange(conversation, turn),
      onCommand: (reply) => this.#obey(reply),
      onUndone: (text, files) => this.#composer.insert(text, files, unsent),
      onTrouble: (error) => this.#showTrouble(error),
      explain: (turn) => {
        this.#panel.show(conversation.path, turn, bot.admin);
        this.#overlays.enterPanel();
      },
    });

    byId("bots", HTMLSelectElement).value = bot.name;
    byId("new", HTMLAnchorElement).href = linkTo({ bot: bot.name });
    this.#overlays.close();
    this.#showTrouble(address.bot && bot.name !== address.bot ? `There is no bot “${address.bot}” for you here.` : null);
    this.#showTitle(null);
    this.#headingMenu.show(conversation.path, null);
    this.#models.offer(bot, conversation.path);
    this.#sidebar.select(bot.name, conversation.id);
    offerMemory(bot);
    this.#composer.address(bot, unsent);
    this.#composer.setBusy(false);
    // Someone who is going through the results of a search keeps their place.
    if (!address.turn) this.#composer.focus();
    if (isKnown) {
      conversation.load(address.turn);
      this.#noteChange(conversation);
    } else {
      conversation.thread.showPage({ turns: [], before: null });
    }
    return conversation;
  }

  /** The conversation, which is put in the address before anything is sent, so that a reload finds it. */
  #named() {
    const { bot, id } = this.#conversation;
    const isNew = currentAddress().conversation !== id;
    if (isNew) this.#unsent.moveTo(bot, id);
    history.replaceState(isNew ? { mayBeNew: true } : history.state, "", linkTo({ bot, conversation: id }));
    return this.#conversation;
  }

  /**
   * @param {Conversation} conversation
   * @param {Turn} [turn]
   */
  async #noteChange(conversation, turn) {
    if (turn?.usage && this.#panel.isOpen) this.#panel.show(conversation.path, turn, this.#bot.admin);
    // The thread reports whatever keeps this from being read.
    /** @type {Heading | null | undefined} */
    const heading = await requestJson(conversation.path).catch((error) => (hasStatus(error, 404) ? null : undefined));
    if (heading === undefined || conversation !== this.#conversation) return;
    conversation.thread.setMissing(!heading && !history.state?.mayBeNew);
    this.#headingMenu.show(conversation.path, heading);
    if (!heading) return conversation.isBusy || this.#showTitle(null);
    if (history.state?.mayBeNew) history.replaceState({ ...history.state, mayBeNew: false }, "");
    this.#showTitle(heading.title || heading.id);
    this.#sidebar.update(heading);
    this.#models.show(heading);
    conversation.thread.setBranches({ bot: conversation.bot, id: heading.id, partings: heading.branches ?? [] });
    byId("delete-versions", HTMLElement).hidden = !heading.branches;
  }

  /** @param {CommandReply} reply */
  #obey({ text, switch_to, attach = [] }) {
    if (switch_to !== undefined) this.#goTo({ bot: this.#bot.name, conversation: switch_to }, true);
    this.#conversation.thread.showOutput(text);
    this.#composer.insert("", attach.map((item) => ("data" in item ? { name: "image", ...item } : item)));
  }

  /** @param {?string} title */
  #showTitle(title) {
    byId("title", HTMLElement).textContent = title ?? this.#bot.name;
    byId("delete", HTMLElement).hidden = title === null;
    document.title = `${title ?? this.#bot.name} · confab`;
  }

  /** @param {unknown} error */
  #showTrouble(error) {
    const banner = byId("trouble", HTMLElement);
    banner.hidden = !error;
    const dismiss = iconButton("close", "Dismiss", () => this.#showTrouble(null));
    fill(banner, error ? [el("span", {}, messageOf(error)), dismiss] : []);
    if (!hasStatus(error, 401)) return;
    askForKey().then(({ user }) => {
      if (user !== this.#account.user) return location.reload();
      session.user = user;
      byId("app", HTMLElement).hidden = false;
      this.#navigate();
    });
  }

  #confirmDeletion() {
    const conversation = this.#conversation;
    confirmDeletion(conversation, async (target) => {
      const leave = () => {
        Unsent.of(conversation.bot, conversation.id).clear();
        this.#sidebar.remove(conversation.id);
        if (conversation === this.#conversation) this.#goTo({ bot: conversation.bot });
      };
      try {
        await requestJson(target, { method: "DELETE" });
        leave();
      } catch (error) {
        if (error instanceof ApiError && error.code === "remote_copies_remain") leave();
        this.#showTrouble(error);
        if (hasStatus(error, 403)) conversation.load();
      }
    });
  }

  /** @param {KeyboardEvent} event */
  #takeShortcut(event) {
    if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
    const isCommand = event.ctrlKey || event.metaKey;
    if (isCommand && event.key === "k") {
      this.#overlays.openSidebar(byId("search", HTMLElement));
    } else if (event.altKey && !isCommand && event.key === "n") {
      this.#goTo({ bot: this.#bot.name });
    } else if (event.key === "Escape" && !(event.target instanceof HTMLInputElement && event.target.value)) {
      if (!this.#overlays.close() && this.#conversation.isBusy) this.#conversation.stop();
    } else {
      return;
    }
    event.preventDefault();
  }
}
