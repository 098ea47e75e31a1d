// Everyone's conversations, or one person's, and the search through them.

/** @import {Visit} from "./desk_parts.js" */
/** @import {Heading, Hit} from "./types.js" */
import { botPath, requestJson } from "./api.js";
import { deskLink } from "./desk_address.js";
import { personView, readPages, timeView } from "./desk_parts.js";
import { el, icon } from "./dom.js";
import { formatCount } from "./format.js";
import { hitView, statusLine } from "./search_results.js";

/** @type {Record<string, string | undefined>} */
const statuses = { open: "answering", awaiting_approval: "awaits approval", damaged: "damaged" };
const mostHits = 50;

/**
 * @param {string} bot
 * @param {Heading & {user: string}} heading
 */
function headingView(bot, { id, user, title, turns, updated, status }) {
  const facts = [personView(user), ` · ${formatCount(turns)} ${turns === 1 ? "turn" : "turns"}`];
  return el(
    "a",
    { className: "listed", href: deskLink({ bot, user, conversation: id }) },
    el("b", { dir: "auto" }, title || id),
    statuses[status] && el("small", { className: status }, statuses[status]),
    el("span", {}, ...facts),
    updated && timeView(updated),
  );
}

/**
 * @param {Visit} visit
 * @param {string} whose A part of a query.
 */
async function listView(visit, whose) {
  const { name } = visit.bot;
  const list = el("ul", { className: "rows" });
  const more = await readPages(visit, `${botPath(name)}/conversations?${whose}&limit=30`, ({ conversations }) => {
    /** @type {HTMLElement[]} */
    const links = conversations.map(headingView.bind(null, name));
    list.append(...links.map((link) => el("li", {}, link)));
    return links[0];
  });
  return list.children.length > 0 || !more.hidden ? [list, more] : [statusLine("There are no conversations.")];
}

/**
 * @param {Visit} visit
 * @param {string} whose
 * @param {string} query
 */
async function hitsView({ bot: { name: bot }, signal }, whose, query) {
  const path = `${botPath(bot)}/search?${whose}&partial=true&limit=${mostHits}&q=${encodeURIComponent(query)}`;
  /** @type {{hits: (Hit & {user: string})[]}} */
  const { hits } = await requestJson(path, { signal });
  const items = hits.map((hit) => {
    const link = hitView(bot, hit, query);
    link.href = deskLink({ bot, user: hit.user, conversation: hit.conversation, turn: hit.turn });
    link.querySelector("time")?.prepend(personView(hit.user), " · ");
    return el("li", {}, link);
  });
  const count = hits.length === mostHits ? `The best ${mostHits} matches.` : `${hits.length} found.`;
  return [statusLine(hits.length > 0 ? count : "Nothing was found."), hits.length > 0 && el("ul", { className: "rows" }, ...items)];
}

/** @param {Visit} visit */
export async function conversationsView(visit) {
  const { user, query } = visit.address;
  const here = { bot: visit.bot.name, view: "conversations" };
  const label = user ? "Search this person’s conversations" : "Search all conversations";
  const field = el("input", { type: "search", ariaLabel: label, placeholder: label, autocomplete: "off", value: query ?? "" });
  const form = el("form", { role: "search" }, el("label", { className: "search" }, icon("search"), field));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = deskLink({ ...here, user, query: field.value.trim() });
  };
  const whose = user ? `user=${encodeURIComponent(user)}` : "all=true";
  const owner = user && el("p", {}, "Of ", personView(user), ". ", el("a", { href: deskLink({ ...here, query }) }, "Show everyone’s"));
  return [form, owner, ...(await (query ? hitsView(visit, whose, query) : listView(visit, whose)))];
}
