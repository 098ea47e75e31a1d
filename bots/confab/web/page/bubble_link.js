// The bubble's link to its bot: who the visitor is, and the requests. docs/formats/visitor-routes.md has the routes.

/**
 * @typedef {{tag: string, children: (Block | string)[], href?: string, start?: number, checked?: boolean}} Block
 * @typedef {{seq: number, role: string, text: string, markdown?: Block[], operator?: string,
 *   files?: {part: number, name: string}[]}} Said
 * @typedef {{turn: number, id?: string, status: string, handoff?: string, messages: Said[]}} VisitorTurn
 * @typedef {{revision: number, turns?: VisitorTurn[], before?: number | null}} VisitorPage
 * @typedef {{anonymous: boolean, handoff: boolean, max_message_bytes: number}} Terms
 */

/** The server's answer to a request that it did not carry out. */
export class Refused extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Texts in one of the browser's storages, or for this page alone where it allows none. */
export class Shelf {
  /** @type {Map<string, string>} */
  #spare = new Map();

  /**
   * @param {"localStorage" | "sessionStorage"} storage
   * @param {string} prefix
   */
  constructor(storage, prefix) {
    this.storage = storage;
    this.prefix = prefix;
  }

  /** @param {string} name */
  get(name) {
    try {
      return this.#spare.get(name) ?? window[this.storage].getItem(this.prefix + name) ?? "";
    } catch {
      return "";
    }
  }

  /**
   * @param {string} name
   * @param {string} text An empty one is removed.
   */
  set(name, text) {
    try {
      if (text) window[this.storage].setItem(this.prefix + name, text);
      else window[this.storage].removeItem(this.prefix + name);
      this.#spare.delete(name);
    } catch {
      this.#spare.set(name, text);
    }
  }
}

export class Link {
  /** @type {string} */
  #fetchedToken = "";
  /** @type {Promise<string> | undefined} */
  #fetching;

  /** @param {HTMLScriptElement} script */
  constructor(script) {
    this.base = new URL(".", script.src).href;
    this.settings = script.dataset;
    this.shelf = new Shelf("localStorage", `confab ${this.base} `);
  }

  get isVouched() {
    return Boolean(this.settings.token || this.#fetchedToken);
  }

  /** Whom the token stands for. A site's tokens change while the person stays. */
  get person() {
    if (!this.isVouched) return "";
    try {
      const claims = (this.settings.token || this.#fetchedToken).split(".")[1];
      return `site ${JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))).sub}`;
    } catch {
      return "site";
    }
  }

  /** Empty for someone who has never written. */
  async token() {
    if (this.settings.tokenUrl && !this.settings.token) {
      this.#fetchedToken = await (this.#fetching ??= this.#askSite(this.settings.tokenUrl));
    }
    return this.settings.token || this.#fetchedToken || this.shelf.get("token");
  }

  /** Has the site asked again, since someone may have signed in or out. */
  doubtToken() {
    this.#fetching = undefined;
  }

  /** @param {string} url */
  async #askSite(url) {
    try {
      const response = await fetch(url, { cache: "no-store" });
      // Nobody is signed in.
      if (response.status === 401 || response.status === 403) return "";
      const token = response.ok ? (await response.text()).trim() : "";
      if (/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)) return token;
      // Many sites lead such a person to the page for signing in.
      if (response.ok && response.redirected) return "";
      console.warn(`confab: ${url} answered ${response.status}, and not with a bare token`);
      throw new Error("no token");
    } catch (error) {
      this.#fetching = undefined;
      throw error;
    }
  }

  /** Gives the visitor an identity, if they have none. */
  async identify() {
    if (await this.token()) return;
    const { token } = await (await this.#fetch("identity", "", { method: "POST" })).json();
    // Another tab may have been quicker.
    if (!this.shelf.get("token")) this.shelf.set("token", token);
  }

  /** @returns {Promise<Terms>} */
  async terms() {
    return (await this.#fetch("terms", "")).json();
  }

  /**
   * Null for a visitor who has no identity, or has just lost it, as when a renewed token is someone else's.
   * @param {string} path
   * @param {RequestInit} [options]
   */
  async request(path, options) {
    const { person } = this;
    for (let isRenewed = false; ; isRenewed = true) {
      const token = await this.token();
      if (!token || this.person !== person) return null;
      try {
        return await this.#fetch(path, token, options);
      } catch (error) {
        if (!(error instanceof Refused) || error.status !== 401 || isRenewed || this.settings.token) throw error;
        if (token === this.shelf.get("token")) this.shelf.set("token", "");
        this.doubtToken();
      }
    }
  }

  /**
   * @param {string} path
   * @param {string} token
   * @param {RequestInit} [options]
   */
  async #fetch(path, token, options) {
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    if (options?.body) headers.set("Content-Type", "application/json");
    const response = await fetch(this.base + path, { ...options, headers, referrerPolicy: "origin" });
    if (response.ok) return response;
    const body = await response.json().catch(() => null);
    throw new Refused(response.status, body?.error?.message ?? "the chat cannot answer just now; try again later");
  }

  /**
   * Gives the events of the open turn, and returns when their stream ends.
   * @param {AbortSignal} signal
   * @param {(name: string, data: any) => void} take
   */
  async follow(signal, take) {
    const response = await this.request("events", { signal });
    const reader = response?.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      const events = (rest + piece.value).split("\n\n");
      rest = events.pop() ?? "";
      for (const event of events) {
        const fields = /^event: ([^\n]*)\ndata: (.*)$/s.exec(event);
        if (fields) take(fields[1], JSON.parse(fields[2]));
      }
    }
  }
}
