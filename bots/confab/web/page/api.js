// Calls to the routes under /confab/.

import { session } from "./session.js";

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message, code = "") {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @param {string} bot */
export const botPath = (bot) => `bots/${encodeURIComponent(bot)}`;

/**
 * @param {string} bot
 * @param {string} id
 */
export const conversationPath = (bot, id) => `${botPath(bot)}/conversations/${encodeURIComponent(id)}`;

/**
 * For an operator: a path that names what is that user's, as do all that begin with it.
 * @param {string} user
 * @param {string} path
 */
export const forUser = (user, path) => `~${encodeURIComponent(user)}/${path}`;

/** @param {string} path */
function urlOf(path) {
  const [, user, rest = path] = /^~([^/]*)\/(.*)$/s.exec(path) ?? [];
  return `confab/${rest}${user === undefined ? "" : `${rest.includes("?") ? "&" : "?"}user=${user}`}`;
}

/** @typedef {{method?: string, body?: object, signal?: AbortSignal, accept?: string, key?: ?string}} Options */

/**
 * Throws an `ApiError` unless it succeeds.
 * @param {string} path
 * @param {Options} options
 */
export async function request(path, { body, method = body ? "POST" : "GET", signal, accept, key = session.key }) {
  const headers = new Headers({ Accept: accept ?? "*/*" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  // The server refuses if the key has come to stand for someone else.
  if (session.user) headers.set("Confab-User", String.fromCharCode(...new TextEncoder().encode(session.user)));
  if (body) headers.set("Content-Type", "application/json");
  const text = body && JSON.stringify(body, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  const response = await fetch(urlOf(path), { method, headers, signal, body: text }).catch(() => {
    throw new ApiError(0, "the server cannot be reached; check the connection, and try again");
  });
  if (response.ok) return response;
  // A proxy's errors are not JSON.
  const refusal = (await response.json().catch(() => null))?.error;
  const { status } = response;
  if (status === 413 && (refusal?.message ?? "a request's body").startsWith("a request's body")) {
    throw new ApiError(status, "the message is too large for this server; send less text, or fewer or smaller files");
  }
  const step = status >= 500 && !refusal?.message.includes(";") ? "; try again in a moment" : "";
  throw new ApiError(status, (refusal?.message ?? `the server answered ${status}`) + step, refusal?.code);
}

/**
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export const requestJson = async (path, options = {}) => (await request(path, options)).json();

/**
 * The server's events, until their stream ends or breaks. `EventSource` can send neither a key nor a body.
 * `signal` ends only the reading, so that a message is still delivered when its sender has moved on.
 * @param {string} path
 * @param {Options} options
 * @returns {AsyncGenerator<{name: string, data: any}>}
 */
export async function* requestEvents(path, { signal, ...options }) {
  const response = await request(path, { ...options, accept: "text/event-stream" });
  const reader = response.body?.pipeThrough(new TextDecoderStream(), { signal }).getReader();
  let unread = "";
  for (let piece; (piece = await reader?.read().catch(() => null))?.done === false; ) {
    const events = (unread + piece?.value).split("\n\n");
    unread = events.pop() ?? "";
    for (const event of events) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (name && !signal?.aborted) yield { name, data: JSON.parse(data) };
    }
  }
}
