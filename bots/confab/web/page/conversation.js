/** @import {Bot, CommandReply, LaterTurns, Outgoing, Turn, TurnPage, Upload} from "./types.js" */
import { newConversationId } from "./address.js";
import { ApiError, conversationPath, hasStatus, request, requestEvents, requestJson } from "./api.js";
import { readFile } from "./attachments.js";
import { announce } from "./dom.js";
import { describeFailure } from "./failures.js";
import { hasHandoff, watchForOperators } from "./handoff.js";
import { download } from "./saving.js";
import { sourcesView } from "./sources_view.js";
import { Thread } from "./thread.js";
import { replyText } from "./turn_view.js";

/**
 * @typedef {object} Surroundings
 * @property {(isBusy: boolean) => void} onBusy
 * @property {(turn?: Turn) => void} onChange The conversation has begun, or a turn of it has ended.
 * @property {(reply: CommandReply) => void} onCommand
 * @property {(text: string, files: Upload[]) => void} onUndone
 * @property {(error: unknown) => void} onTrouble Null once it is over.
 * @property {(turn: Turn) => void} explain
 * @property {import("./turn_view.js").TurnActions["equip"]} equip
 */

/** A browser has six connections to a server, and one must be left for stopping. */
const mostWaiting = 3;

/** The conversation that is open: it sends, and keeps the thread equal to what the server has. */
export class Conversation {
  isBusy = false;
  #around;
  #closing = new AbortController();
  /** @type {Map<string, Promise<string>>} */
  #images = new Map();
  /** Rises with each exchange, so that a page which was asked for before one is not shown after it. */
  #exchanges = 0;
  #wantsStop = false;
  #isForking = false;
  #isAdmin;
  /** @type {Promise<unknown>} Settles when it is no longer busy. */
  #work = Promise.resolve();
  /** @type {Promise<unknown>[]} For the latest messages that were sent while it was busy. */
  #steering = [];
  /** @type {Turn | undefined} */
  #newestOnLoading;

  /**
   * @param {Bot} bot
   * @param {string} id
   * @param {Surroundings} around
   */
  constructor({ name: bot, admin, commands }, id, around) {
    this.#isAdmin = admin;
    this.bot = bot;
    this.id = id;
    this.path = conversationPath(bot, id);
    this.#around = around;
    /** @type {Thread} */
    this.thread = new Thread(bot, {
      isAdmin: admin,
      imageUrl: (seq, part) => this.#imageUrl(`images/${seq}/${part}`),
      download: (seq, part, name) => this.#try(() => download(`${this.path}/files/${seq}/${part}`, name)),
      readFile: async (seq, part) => (await request(`${this.path}/files/${seq}/${part}`, {})).arrayBuffer(),
      equip: around.equip,
      decide: (key, approve) => this.#exchange("approvals", { key, approve }),
      explain: around.explain,
      sources: (turn) => sourcesView(bot, this.path, turn),
      fork: (turn) => this.#try(() => this.#fork(turn)),
      retry: ({ turn, time }) => this.#exchange("commands", { line: "/retry", turn, time }),
      loadEarlier: (before) => this.#try(async () => this.thread.showEarlier(await this.#readPage(before))),
      loadLater: (after) =>
        this.#try(async () => {
          const later = await this.#readLater(after);
          if (!this.thread.isInThePast) return;
          this.thread.showLater(later);
          await this.#followIfOpen();
        }),
      loadLatest: () => {
        this.thread.begin();
        this.load();
      },
      endPause: () => this.runCommand("/bot"),
    });
    if (hasHandoff({ commands })) watchForOperators(this, this.#closing.signal);
  }

  /** The last turn that this window knows of, even while it shows older ones. */
  get newestTurn() {
    return this.thread.isInThePast ? this.#newestOnLoading : this.thread.lastTurn;
  }

  /** A turn that is running goes on. */
  close() {
    this.#closing.abort();
    this.thread.close();
    for (const url of this.#images.values()) url.then(URL.revokeObjectURL, () => {});
  }

  /**
   * Shows the latest turns, or those around `wanted`, and carries on with a reply that is under way.
   * @param {number} [wanted]
   */
  load(wanted) {
    return this.#try(async () => {
      const exchanges = this.#exchanges;
      const latest = await this.#readPage();
      const isOlder = wanted !== undefined && wanted < latest.turns[0]?.turn;
      const page = isOlder ? await this.#readPage(wanted + 1) : latest;
      const later = isOlder && (await this.#readLater(wanted));
      if (exchanges !== this.#exchanges || this.isBusy) return;
      this.#newestOnLoading = latest.turns.at(-1);
      this.thread.showPage(page);
      if (later) this.thread.showLater(later);
      if (wanted) this.thread.highlight(wanted);
      await this.#followIfOpen();
    });
  }

  async #followIfOpen() {
    if (this.thread.lastTurn?.status === "open" && !this.isBusy) await this.#whileBusy(() => this.#follow());
  }

  /** Catches up with what was said elsewhere, as in another tab. */
  refresh() {
    return this.#try(async () => {
      if (this.isBusy || this.thread.isInThePast) return;
      const { turns } = await this.#readPage(undefined, 1);
      if (JSON.stringify(turns[0]) !== JSON.stringify(this.thread.lastTurn)) await this.load();
    });
  }

  /** Adds the turns that have come since the last one, and leaves the reader where they are. */
  async catchUp() {
    const [last, exchanges] = [this.thread.lastTurn, this.#exchanges];
    if (!last || this.isBusy || this.thread.isInThePast) return;
    const { turns } = await this.#readLater(last.turn);
    if (turns.length === 0 || exchanges !== this.#exchanges || last !== this.thread.lastTurn) return;
    const followsOn = last.status === "completed" && turns[0].turn === last.turn + 1;
    if (followsOn && turns.every(({ status }) => status === "completed")) {
      for (const turn of turns) this.thread.showTurn(turn);
    } else {
      await this.load();
    }
    announce(turns.map(replyText).join("\n"));
    this.#around.onChange();
  }

  /**
   * Resolves to whether the server took it.
   * @param {Outgoing} message
   */
  send = (message) => {
    const names = message.files.map(({ name }) => name).join(", ");
    const text = [names, message.text].filter(Boolean).join("\n");
    const body = { ...message, steer: true };
    if (!this.isBusy) return this.#exchange("messages", body, text);
    const taken = this.#steer(body, text, this.#steering.at(-mostWaiting));
    this.#steering = [...this.#steering, taken].slice(-mostWaiting);
    return taken;
  };

  /**
   * The server is told what is on the screen, and refuses to act on anything else.
   * @param {string} line
   */
  async runCommand(line) {
    const last = this.thread.lastTurn;
    const { turn = 0, time = undefined, awaiting = [] } = last ?? {};
    const wasTaken = await this.#exchange("commands", { line, turn, time, shown: awaiting.map(({ key }) => key) });
    if (wasTaken && last && /^\/undo(\s|$)/.test(line)) this.#try(() => this.#giveBack(last));
    return wasTaken;
  }

  stop() {
    if (!this.isBusy) return;
    const last = this.thread.lastTurn;
    // Until the turn has opened there is none to stop.
    this.#wantsStop = last?.status !== "open";
    if (last && !this.#wantsStop) this.#try(() => this.#insistOnStop(last.turn));
  }

  /**
   * A server that is down takes the turn up again when it is back, so it must still be told.
   * @param {number} turn
   */
  async #insistOnStop(turn) {
    for (;;) {
      try {
        return await requestJson(`${this.path}/stop?turn=${turn}`, { method: "POST" });
      } catch (error) {
        if (![0, 502, 503, 504].some((status) => hasStatus(error, status))) throw error;
        if (this.isBusy) this.thread.showNotice("The reply will be stopped as soon as the server can be reached.");
      }
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  }

  /** @param {Turn} turn */
  async #giveBack({ messages }) {
    const own = messages.filter(({ role }) => role === "user");
    const parts = own.flatMap(({ seq, content }) => content.map((part) => ({ seq, part })));
    const texts = parts.flatMap(({ part }) => (part.type === "text" && !part.transcribed ? [part.text] : []));
    this.#around.onUndone(texts.join("\n\n").replace(/^(?=\/+[^\s/])/, "/"), []);
    for (const { seq, part } of parts.toReversed()) {
      if (part.type !== "file" && (part.type !== "image" || part.url)) continue;
      const route = `${part.type}s/${seq}/${part.part}`;
      const bytes = await (await request(`${this.path}/${route}`, {})).blob();
      const [name, type] = part.type === "file" ? [part.name, part.media_type] : ["image", bytes.type];
      this.#around.onUndone("", [await readFile(new File([bytes], name, { type }))]);
    }
  }

  /** @param {() => Promise<unknown>} action */
  async #try(action) {
    try {
      await action();
    } catch (error) {
      if (!this.#closing.signal.aborted) this.#around.onTrouble(error);
    }
  }

  /** @param {() => Promise<void>} action */
  async #whileBusy(action) {
    /** @param {boolean} isBusy */
    const setBusy = (isBusy) => {
      this.isBusy = isBusy;
      this.#wantsStop = false;
      this.thread.setBusy(isBusy);
      if (!this.#closing.signal.aborted) this.#around.onBusy(isBusy);
    };
    this.#exchanges += 1;
    setBusy(true);
    const work = action().finally(() => setBusy(false));
    this.#work = work.catch(() => {});
    await work;
  }

  /**
   * @param {number} [before]
   * @returns {Promise<TurnPage>}
   */
  async #readPage(before, limit = 20) {
    const query = `markdown=true&limit=${limit}${before ? `&before=${before}` : ""}`;
    try {
      return await requestJson(`${this.path}/turns?${query}`, { signal: this.#closing.signal });
    } catch (error) {
      if (hasStatus(error, 404)) return { turns: [], before: null };
      throw error;
    }
  }

  /**
   * @param {number} after
   * @returns {Promise<LaterTurns>}
   */
  #readLater(after) {
    return requestJson(`${this.path}/turns?markdown=true&after=${after}`, { signal: this.#closing.signal });
  }

  /** @param {string} route */
  #imageUrl(route) {
    // An element's own request could not carry the key.
    const url =
      this.#images.get(route) ??
      request(`${this.path}/${route}`, { signal: this.#closing.signal })
        .then((response) => response.blob())
        .then(URL.createObjectURL);
    this.#images.set(route, url);
    return url;
  }

  /** @param {Turn} turn */
  async #fork({ turn, time }) {
    if (this.#isForking) return;
    this.#isForking = true;
    const body = { id: newConversationId(), turn, time };
    const forking = requestJson(`${this.path}/fork`, { body, signal: this.#closing.signal });
    await forking.finally(() => (this.#isForking = false));
    this.#around.onCommand({ text: "", switch_to: body.id });
  }

  /**
   * @param {string} route
   * @param {object} body
   * @param {string} [text] To show meanwhile.
   */
  async #exchange(route, body, text) {
    if (this.isBusy) return false;
    let wasTaken = false;
    this.#around.onTrouble(null);
    this.thread.begin(text);
    const signal = this.#closing.signal;
    try {
      await this.#whileBusy(async () => {
        const events = requestEvents(`${this.path}/${route}?markdown=true`, { body, signal });
        const isDone = await this.#consume(events, () => (wasTaken = true)).catch((error) => {
          if (wasTaken) return false;
          throw error;
        });
        wasTaken ||= signal.aborted;
        if (!wasTaken) throw new ApiError(0, "the connection broke; try again");
        if (!isDone) await this.#follow();
      });
    } catch (error) {
      if (!wasTaken || !signal.aborted) this.#around.onTrouble(error);
      // What was refused may have been settled or changed elsewhere.
      if (!wasTaken && (route === "approvals" || hasStatus(error, 403))) this.refresh();
    }
    return wasTaken;
  }

  /**
   * Sends a message while a turn runs. Resolves to whether the server took it, once it is in that turn or the next.
   * @param {object} body
   * @param {string} text To show meanwhile.
   * @param {Promise<unknown>} [connectionIsFree]
   */
  async #steer(body, text, connectionIsFree) {
    const bubble = this.thread.showWaiting(text);
    const reading = new AbortController();
    try {
      await connectionIsFree;
      const { value: first } = await requestEvents(`${this.path}/messages`, { body, signal: reading.signal }).next();
      if (!first) throw new ApiError(0, "the connection broke; try again");
      const turn = first.name === "turn" ? first.data.turn : first.data.outcome.turn;
      this.thread.placeWaiting(bubble, turn);
      this.#try(() => this.#reach(turn));
      return true;
    } catch (error) {
      bubble.remove();
      this.#around.onTrouble(error);
      return false;
    } finally {
      reading.abort();
    }
  }

  /**
   * Goes on to that turn when the one that is being followed has ended.
   * @param {number} turn
   */
  async #reach(turn) {
    while (this.isBusy) await this.#work;
    const last = this.thread.lastTurn;
    if (!last || last.turn < turn) await this.#whileBusy(() => this.#follow());
  }

  /** Follows the last turn to its end, through broken connections and restarts of the server. */
  async #follow() {
    const signal = this.#closing.signal;
    for (let delay = 250; !signal.aborted; delay = Math.min(delay * 2, 5000)) {
      try {
        const events = requestEvents(`${this.path}/events?markdown=true`, { signal });
        if (await this.#consume(events, () => this.#around.onTrouble(null))) return;
      } catch (error) {
        if (!(error instanceof ApiError) || [401, 403, 404].includes(error.status)) throw error;
        if (!signal.aborted) this.#around.onTrouble("The connection is lost. The reply goes on when it is back…");
      }
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  /**
   * Resolves to whether the events came to their end.
   * @param {ReturnType<typeof requestEvents>} events
   * @param {() => void} onFirst
   */
  async #consume(events, onFirst) {
    /** @type {CommandReply | undefined} */
    let reply;
    /** @type {Turn | undefined} */
    let turn;
    for await (const { name, data } of events) {
      if (!reply && !turn) onFirst();
      if (name === "command") {
        reply = data;
        this.#around.onCommand(data);
      } else if (name === "turn") {
        if (!turn) await this.#makeRoomFor(data, reply !== undefined);
        this.thread.showTurn((turn = data));
        if (this.#wantsStop) this.stop();
      } else if (name === "draft") {
        this.thread.draft.apply(data);
      } else if (name === "reset") {
        this.thread.draft.clear();
      } else if (name === "notice") {
        this.thread.showNotice(data.text);
      } else if (name === "done") {
        if (!turn) this.thread.showPage(await this.#readPage());
        if (turn && reply && ["failed", "cancelled"].includes(turn.status)) await this.#showRestored(turn);
        if (turn) announce(turn.awaiting.length > 0 ? "A tool call awaits approval." : replyText(turn));
        this.#around.onChange(turn);
        return true;
      }
    }
    return false;
  }

  /**
   * When a retry comes to nothing, the server puts back the turn that it was to replace.
   * @param {Turn} attempt
   */
  async #showRestored({ turn, status, error, messages }) {
    const page = await this.#readPage();
    const last = page.turns.at(-1);
    if (last?.turn !== turn + 1 || last.status === "open") return;
    if (JSON.stringify(last.messages[0]?.content) !== JSON.stringify(messages[0]?.content)) return;
    this.thread.showPage(page);
    const fault = status === "failed" && error && describeFailure(error, this.#isAdmin);
    const what = `The retry ${fault ? "failed" : "was stopped"}, so the earlier reply stands.`;
    this.thread.showFailure(fault ? `${what}\n${fault.cause}\n${fault.step}` : what);
  }

  /**
   * The turns before a new one may have been taken back, withdrawn or added to.
   * @param {Turn} turn
   * @param {boolean} followsCommand
   */
  async #makeRoomFor({ turn }, followsCommand) {
    const last = this.thread.lastTurn;
    const followsOn = last?.turn === turn - 1 && last.status === "completed" && !followsCommand;
    if (last?.turn !== turn && !followsOn) this.thread.showPage(await this.#readPage(turn));
    this.#around.onChange();
  }
}
