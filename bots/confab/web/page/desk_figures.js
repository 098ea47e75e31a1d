// Spend, cache share, failures and the time to the first word.

/** @import {Chart} from "./desk_charts.js" */
/** @import {Visit} from "./desk_parts.js" */
import { botPath, requestJson } from "./api.js";
import { chartView } from "./desk_charts.js";
import { el, fill } from "./dom.js";
import { formatCost, formatCount, reveal } from "./format.js";

/**
 * @typedef {object} Row
 * @property {string} [day]
 * @property {string} [user]
 * @property {string} [model]
 * @property {number} calls
 * @property {number} input_tokens
 * @property {number} cached_input_tokens
 * @property {number} output_tokens
 * @property {?number} cost
 * @property {?number} estimated_cost
 * @property {number} turns
 * @property {number} failures
 * @property {?{median_ms: number, p90_ms: number}} first_word
 */
/** @typedef {{from: string, to: string, rows: Row[], total: Row}} Figures */
/** @typedef {Pick<Chart, "title" | "format" | "top" | "headings"> & {value: (row: Row) => ?number, cells: (row: Row) => string[]}} Measure */

/** @type {Record<string, string>} */
const groupings = { day: "Day", user: "Person", model: "Model" };

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;
/** @param {number} ms */
const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
/** @type {(format: (value: number) => string, value: number | null | undefined) => string} */
const orDash = (format, value) => (typeof value === "number" ? format(value) : "–");
/** @param {Row} row */
const cacheShare = (row) => (row.input_tokens > 0 ? row.cached_input_tokens / row.input_tokens : null);

/**
 * @param {Row} total
 * @returns {Measure[]}
 */
function measures(total) {
  const isPriced = total.cost !== null;
  return [
    {
      title: isPriced ? "Spend" : "Spend, in tokens",
      format: isPriced ? formatCost : formatCount,
      value: (row) => (isPriced ? row.cost : row.input_tokens + row.output_tokens),
      headings: ["Cost", "Unreported", "Calls", "Tokens"],
      cells: (row) => [orDash(formatCost, row.cost), orDash(formatCost, row.estimated_cost), ...[row.calls, row.input_tokens + row.output_tokens].map(formatCount)],
    },
    {
      title: "Cache share",
      format: percent,
      top: 1,
      value: cacheShare,
      headings: ["Share", "Cached", "Tokens in"],
      cells: (row) => [orDash(percent, cacheShare(row)), ...[row.cached_input_tokens, row.input_tokens].map(formatCount)],
    },
    {
      title: "Failures",
      format: formatCount,
      value: (row) => row.failures,
      headings: ["Failed", "Turns"],
      cells: (row) => [row.failures, row.turns].map(formatCount),
    },
    {
      title: "Median time to the first word",
      format: duration,
      value: (row) => row.first_word?.median_ms ?? null,
      headings: ["Median", "Nine in ten"],
      cells: (row) => [row.first_word?.median_ms, row.first_word?.p90_ms].map((ms) => orDash(duration, ms)),
    },
  ];
}

/**
 * By day, it has those without activity too.
 * @param {Figures} figures
 * @param {string} by
 * @returns {[string, Row | undefined][]}
 */
function labelledRows({ from, to, rows }, by) {
  if (by !== "day") return rows.map((row) => [reveal(row.user ?? row.model ?? "") || "none", row]);
  const day = 86_400_000;
  return Array.from({ length: (Date.parse(to) - Date.parse(from)) / day + 1 }, (_, place) => {
    const label = new Date(Date.parse(from) + place * day).toISOString().slice(0, 10);
    return [label, rows.find((row) => row.day === label)];
  });
}

/**
 * @param {Figures} figures
 * @param {string} by
 */
function chartsOf(figures, by) {
  const rows = labelledRows(figures, by);
  return measures(figures.total).map(({ value, cells, headings, ...chart }) => {
    const bars = rows.map(([label, row]) => ({ label, value: row ? value(row) : null, cells: row ? cells(row) : [] }));
    const total = orDash(chart.format, value(figures.total));
    return chartView({ ...chart, total, headings: [groupings[by], ...headings], bars }, by === "day");
  });
}

/** @param {Visit} visit */
export async function figuresView({ bot, signal, onTrouble }) {
  /** @param {Record<string, string>} choices */
  const select = (choices) => el("select", {}, ...Object.entries(choices).map(([value, text]) => el("option", { value }, text)));
  const days = select({ 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year" });
  days.value = "30";
  const by = select(groupings);
  const [person, model] = ["Everyone", "All"].map((placeholder) => el("input", { type: "search", placeholder, autocomplete: "off" }));
  const charts = el("div", { className: "charts" });

  let latest = 0;
  const draw = async () => {
    const number = (latest += 1);
    const query = new URLSearchParams({ days: days.value, by: by.value });
    if (person.value.trim()) query.set("person", person.value.trim());
    if (model.value.trim()) query.set("model", model.value.trim());
    const figures = await requestJson(`${botPath(bot.name)}/figures?${query}`, { signal });
    if (number !== latest) return;
    onTrouble(null);
    fill(charts, chartsOf(figures, by.value));
  };
  await draw();
  const fields = Object.entries({ Period: days, By: by, "Only person": person, "Only model": model });
  const controls = el("div", { className: "controls" }, ...fields.map(([name, field]) => el("label", {}, el("span", {}, name), field)));
  controls.onchange = () => draw().catch(onTrouble);
  return [controls, charts, el("p", { className: "remark" }, "Days are in UTC. Costs are in the currency of the bot’s prices.")];
}
