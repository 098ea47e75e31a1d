// A chat bubble for any site. The server joins this and its imports into one script: see bubble.cpp.

/** @import {Block, Terms, VisitorPage, VisitorTurn} from "./bubble_link.js" */
import { Link, Refused, Shelf } from "./bubble_link.js";
import { Panel, say } from "./bubble_panel.js";
import { forBot, forPerson } from "./bubble_turns.js";

/** How long to wait before asking for news, in milliseconds. */
const pauses = { open: 300, awaited: 2000, idle: 5000, closed: 15000, longest: 30000 };

/** @param {unknown} error */
function inWords(error) {
  if (!(error instanceof Refused)) return "The chat cannot be reached just now.";
  if (error.status !== 401) return `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
  console.warn(`confab: ${error.message}`);
  return "Please sign in on this site, or reload the page, to chat.";
}

class Bubble {
  /** @type {VisitorTurn[]} */
  turns = [];
  /** @type {Block[]} */
  draft = [];
  /** The turn before which there are older ones. @type {number | null} */
  before = null;
  /** Undefined until the conversation has been read. @type {number | undefined} */
  revision;
  /** Whose conversation is shown. @type {string | undefined} */
  person;
  sending = "";
  /** Why the news does not come, and why the last thing that the visitor did failed. */
  outage = "";
  failure = "";
  watch = new AbortController();

  /**
   * @param {Link} link
   * @param {Terms} terms
   * @param {Panel} panel
   */
  constructor(link, terms, panel) {
    this.link = link;
    this.terms = terms;
    this.panel = panel;
    this.tab = new Shelf("sessionStorage", link.shelf.prefix);

    panel.launcher.onclick = () => this.setOpen(true);
    panel.close.onclick = () => this.setOpen(false);
    panel.dialog.oncancel = () => this.setOpen(false);
    panel.dialog.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) this.setOpen(false);
    };
    panel.input.oninput = () => this.keepTyped(panel.input.value);
    panel.input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.send(panel.input.value);
    };
    panel.send.onclick = () => this.send(panel.input.value);
    panel.person.onclick = () => this.send(this.isPaused ? forBot : forPerson);
    panel.again.onclick = () => this.send(this.last?.messages[0]?.text ?? "");
    panel.earlier.onclick = () => this.trying(() => this.readEarlier());
    panel.turns.onclick = ({ target }) => {
      if (target instanceof HTMLButtonElement) this.trying(() => this.save(target));
    };
    document.addEventListener("visibilitychange", () => {
      link.doubtToken();
      this.restart();
    });

    if (this.tab.get("open") && !panel.coversPage) panel.open(false);
    this.restart();
  }

  get last() {
    return this.turns.at(-1);
  }

  get isPaused() {
    return this.last?.handoff === "waiting" || this.last?.handoff === "taken";
  }

  /** Whether a person is expected to act. */
  get isAwaited() {
    return this.isPaused || this.last?.status === "awaiting_approval";
  }

  /** @param {boolean} isOpen */
  setOpen(isOpen) {
    this.tab.set("open", isOpen ? "yes" : "");
    if (isOpen) this.panel.open(true);
    else this.panel.shut();
    this.link.doubtToken();
    this.restart();
  }

  /** @param {string} text */
  keepTyped(text) {
    if (this.panel.input.value !== text) this.panel.input.value = text;
    this.tab.set(`typed ${this.person ?? ""}`, text);
    this.panel.keepingPlace(() => this.panel.fitInput());
  }

  /** Someone who signs in or out must not be shown what the one before said or typed. */
  async notePerson() {
    await this.link.token();
    if (this.person === this.link.person) return;
    const typedMeanwhile = this.person === undefined ? this.panel.input.value : "";
    this.person = this.link.person;
    this.take({ revision: 0, turns: [] });
    this.revision = undefined;
    this.keepTyped(this.tab.get(`typed ${this.person}`) || typedMeanwhile);
  }

  render() {
    const { panel, last } = this;
    const states = { waiting: "Waiting for a person. You can keep writing.", taken: "A person is answering you." };
    let status = this.isPaused ? states[/** @type {"waiting" | "taken"} */ (last?.handoff)] : "";
    if (last?.status === "open") status = "Writing…";
    panel.keepingPlace(() => {
      panel.show(this.turns, this.draft, this.sending);
      say(panel.status, status);
      say(panel.problem, this.failure || this.outage);
      say(panel.person, this.isPaused ? "Back to the assistant" : "Talk to a person");
      panel.person.hidden = !this.terms.handoff;
      panel.earlier.hidden = this.before === null;
      panel.again.hidden = !["failed", "over_budget"].includes(last?.status ?? "") || this.sending !== "";
    });
  }

  /** @param {VisitorPage} page The latest turns. */
  take({ revision, turns, before = null }) {
    const isNews = this.revision !== undefined;
    this.revision = revision;
    if (!turns) return;
    const older = before === null ? [] : this.turns.filter(({ turn }) => turn < before);
    // Older ones stay only if nothing is missing in between.
    const joins = older.length > 0 && this.turns.length > older.length;
    this.turns = joins ? [...older, ...turns] : turns;
    if (!joins) this.before = before;
    this.draft = [];
    this.noteStored();
    this.render();
    if (isNews && this.last?.status !== "open") this.panel.announce();
  }

  /** A message whose answer was lost, as in a reload, may have been stored all the same. */
  noteStored() {
    const unsure = JSON.parse(this.tab.get("unsure") || "null");
    if (!unsure || !this.turns.some(({ id }) => id === unsure.id)) return;
    this.tab.set("unsure", "");
    this.sending = this.failure = "";
    const typed = this.panel.input.value;
    if (typed.startsWith(unsure.text)) this.keepTyped(typed.slice(unsure.text.length));
  }

  restart() {
    this.watch.abort();
    this.watch = new AbortController();
    this.keepWatch(this.watch.signal);
  }

  /**
   * Keeps the conversation up to date for as long as anyone would care.
   * @param {AbortSignal} signal
   */
  async keepWatch(signal) {
    const { launcher, dialog } = this.panel;
    for (let failures = 0; !signal.aborted; ) {
      const isExpecting = this.tab.get("expecting") !== "";
      if (document.hidden || (!dialog.open && !isExpecting)) return;
      if (dialog.open) launcher.classList.remove("news");
      try {
        await this.catchUp(signal);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        failures += 1;
        this.outage = inWords(error);
        this.render();
      }
      let pause = this.last?.status === "open" ? pauses.open : this.isAwaited ? pauses.awaited : pauses.idle;
      if (!dialog.open) pause = pauses.closed;
      if (failures > 0) pause = Math.min(250 * 2 ** failures, pauses.longest);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  /** @param {AbortSignal} signal */
  async catchUp(signal) {
    await this.notePerson();
    await this.read(signal);
    if (this.last?.status !== "open" || !this.panel.dialog.open) return;
    const following = this.link.follow(signal, (name, data) => {
      if (name === "turn") this.turns = [...this.turns.filter(({ turn }) => turn < data.turn), data];
      this.draft = name === "draft" ? [...this.draft.slice(0, data.keep), ...data.markdown] : [];
      this.render();
    });
    await following.catch((error) => {
      // With too many windows open, this one learns of the reply by asking again.
      if (!(error instanceof Refused) || error.status !== 429) throw error;
    });
    await this.read(signal);
  }

  /** @param {AbortSignal} signal */
  async read(signal) {
    const since = this.revision === undefined ? "" : `?since=${this.revision}`;
    const response = await this.link.request(`conversation${since}`, { signal });
    /** @type {VisitorPage} */
    const page = response ? await response.json() : { revision: 0, turns: [] };
    if (signal.aborted) return;
    if (this.link.person !== this.person) return this.restart();
    this.outage = "";
    this.take(page);
    this.render();
    // With the panel closed, on this page or the next, a dot tells of an answer.
    const isNews = !this.panel.dialog.open && this.tab.get("expecting") !== String(page.revision);
    if (isNews) this.panel.launcher.classList.add("news");
    else this.tab.set("expecting", this.isAwaited || this.last?.status === "open" ? String(page.revision) : "");
  }

  async readEarlier() {
    const before = this.before;
    /** @type {VisitorPage | undefined} */
    const page = await (await this.link.request(`conversation?before=${before}`))?.json();
    if (!page?.turns || before !== this.before) return;
    const { log } = this.panel;
    const fromEnd = log.scrollHeight - log.scrollTop;
    this.turns = [...page.turns, ...this.turns];
    this.before = page.before ?? null;
    this.render();
    log.scrollTop = log.scrollHeight - fromEnd;
    log.focus();
  }

  /** @param {HTMLButtonElement} button */
  async save(button) {
    const bytes = await (await this.link.request(`files/${button.dataset.file}`))?.blob();
    if (!bytes) return;
    const href = URL.createObjectURL(bytes);
    Object.assign(document.createElement("a"), { href, download: button.textContent }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  /** @param {() => Promise<void>} action */
  async trying(action) {
    this.failure = "";
    try {
      await action();
    } catch (error) {
      this.failure = inWords(error);
    }
    this.render();
  }

  /**
   * Typed text stays in the field until the server has it. Sent again, it has the same id, and so is answered once.
   * @param {string} text
   */
  async send(text) {
    this.panel.input.focus();
    if (this.sending || !text.trim()) return;
    await this.trying(async () => {
      if (new Blob([text]).size > this.terms.max_message_bytes) throw new Refused(413, "that message is too long");
      const unsure = JSON.parse(this.tab.get("unsure") || "null");
      const id = unsure?.text === text ? unsure.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
      const body = JSON.stringify({ text, id });
      this.tab.set("unsure", body);
      this.sending = text;
      this.render();
      this.panel.log.scrollTop = this.panel.log.scrollHeight;
      try {
        if (this.person === undefined) await this.notePerson();
        const sender = this.person;
        const post = async () => {
          await this.link.identify();
          if (this.link.person !== sender) throw new Refused(409, "that was not sent, since someone has signed in or out");
          return this.link.request("messages", { method: "POST", body });
        };
        // The second try is for an identity that the server no longer knows.
        const page = await ((await post()) ?? (await post()))?.json();
        if (page && this.person === sender) this.take(page);
      } finally {
        this.sending = "";
        this.restart();
      }
    });
  }
}

/**
 * @param {HTMLScriptElement} script
 * @param {string} styles
 */
export async function startBubble(script, styles) {
  const link = new Link(script);
  const terms = await link.terms().catch(() => null);
  if (!terms) return console.warn(`confab: no chat here; is ${location.origin} under visitors.origins?`);
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  const bubble = new Bubble(link, terms, new Panel(script.dataset, styles));
  new MutationObserver(() => bubble.restart()).observe(script, { attributeFilter: ["data-token"] });
}
