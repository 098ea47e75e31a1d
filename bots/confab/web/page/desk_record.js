// What operators have read and done.

/** @import {Visit} from "./desk_parts.js" */
import { botPath } from "./api.js";
import { deskLink } from "./desk_address.js";
import { personView, readPages, rowView, tableView, timeView } from "./desk_parts.js";
import { el } from "./dom.js";
import { formatCount, reveal } from "./format.js";

/**
 * @typedef {object} Entry
 * @property {string} time
 * @property {string} operator
 * @property {string} action
 * @property {?string} user
 * @property {?string} conversation
 * @property {?string} detail
 * @property {string[]} people
 * @property {?string} error
 * @property {boolean} blanked
 */

/**
 * @param {string} bot
 * @param {Entry} entry
 */
function subjectView(bot, { user, conversation, detail, people, blanked }) {
  if (detail === "nothing was there") return "nobody";
  if (user) {
    const href = deskLink(conversation ? { bot, user, conversation } : { bot, user, view: "conversations" });
    return el("a", { href }, personView(user), conversation && el("bdi", {}, ` / ${reveal(conversation)}`));
  }
  if (people.length === 0) return blanked ? "someone who has been erased" : "everyone";
  const summary = `everyone; saw ${formatCount(people.length)} ${people.length === 1 ? "person" : "people"}`;
  return el("details", {}, el("summary", {}, summary), ...people.flatMap((id) => [personView(id), " "]));
}

/** @param {Entry} entry */
function actionView({ action, detail, error }) {
  const words = [action.replaceAll("_", " "), detail].filter(Boolean).join(": ");
  return el("span", {}, words, error && el("small", { className: "fault" }, error === "refused" ? " (refused)" : ` (failed: ${error})`));
}

/** @param {Visit} visit */
export async function recordView(visit) {
  const { name } = visit.bot;
  const body = el("tbody");
  const more = await readPages(visit, `${botPath(name)}/desk/record?limit=50`, (/** @type {{entries: Entry[]}} */ { entries }) => {
    const rows = entries.map((entry) => rowView(timeView(entry.time), personView(entry.operator), actionView(entry), subjectView(name, entry)));
    body.append(...rows);
    return rows[0] && Object.assign(rows[0], { tabIndex: -1 });
  });
  const about = "Newest first. Reading the same thing again within ten minutes is listed once.";
  const table = tableView("What operators did", ["When", "Operator", "What", "Whose"], body);
  table.className = "record";
  return [el("p", { className: "remark" }, about), table, more];
}
