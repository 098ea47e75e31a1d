// The desk's list of the conversations in which the bot is paused.

/** @import {Visit} from "./desk_parts.js" */
/** @import {Pause} from "./types.js" */
import { botPath, requestJson } from "./api.js";
import { deskLink } from "./desk_address.js";
import { keepFresh, personView } from "./desk_parts.js";
import { announce, el, fill } from "./dom.js";
import { reveal } from "./format.js";
import { hasHandoff } from "./handoff.js";

/** @typedef {Pause & {user: string, conversation: string, unanswered: boolean}} Listed */

/** @param {string} since */
function lengthOfWait(since) {
  const minutes = Math.floor((Date.now() - Date.parse(since)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 60 / 24)} days`;
}

/** @param {Listed} entry */
function rowParts({ user, state, since, operator, reason, unanswered }) {
  const label = state === "waiting" ? "waiting" : `${reveal(operator ?? "")}${unanswered ? " to answer" : " answered"}`;
  return [
    el("b", {}, personView(user)),
    el("small", { className: unanswered ? "awaiting_approval" : "" }, label),
    el("span", { dir: "auto" }, reveal(reason)),
    el("time", { dateTime: since }, lengthOfWait(since)),
  ];
}

/** @param {Visit} visit */
export async function handoffsView(visit) {
  if (!hasHandoff(visit.bot)) return null;
  const list = el("ul", { className: "rows handoffs" });
  const note = el("p", { className: "remark" });
  const more = el("button", { type: "button", className: "button more" }, "Show more");
  /** @type {Map<string, HTMLAnchorElement>} By their address, so that a link which stays keeps the focus. */
  let links = new Map();
  let pages = 1;

  const read = async () => {
    /** @type {Listed[]} */
    const entries = [];
    let cursor = "";
    for (let page = 0; page < pages && (page === 0 || cursor); page += 1) {
      const query = `limit=50${cursor && `&cursor=${encodeURIComponent(cursor)}`}`;
      const { handoffs, next } = await requestJson(`${botPath(visit.bot.name)}/desk/handoffs?${query}`, { signal: visit.signal });
      entries.push(...handoffs);
      cursor = next ?? "";
    }
    more.hidden = !cursor;
    return entries;
  };

  const refresh = async () => {
    const entries = await read();
    const known = links;
    links = new Map();
    for (const entry of entries) {
      const href = deskLink({ bot: visit.bot.name, user: entry.user, conversation: entry.conversation });
      const link = known.get(href) ?? el("a", { className: "listed", href });
      fill(link, rowParts(entry));
      links.set(href, link);
      if (list.isConnected && !known.has(href) && entry.state === "waiting") announce("Someone waits for a person.");
    }
    for (const [href, link] of known) if (!links.has(href)) link.parentElement?.remove();
    [...links.values()].forEach((link, place) => {
      const [row, occupant] = [link.parentElement ?? el("li", {}, link), list.children.item(place)];
      if (occupant !== row) list.insertBefore(row, occupant);
    });
    note.textContent = links.size > 0 ? "" : "Nobody waits for a person.";
  };
  more.onclick = () => {
    pages += 1;
    refresh().catch(visit.onTrouble);
  };
  await refresh();
  keepFresh(visit, refresh);
  return el("section", { ariaLabel: "Waiting for a person" }, el("h2", {}, "Waiting for a person"), list, note, more);
}
