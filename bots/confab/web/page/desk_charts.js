// Bar charts. The bars are SVG, and the words around them HTML, which keeps its size on a narrow screen.

import { rowView, tableView } from "./desk_parts.js";
import { el, icon } from "./dom.js";

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} total
 * @property {(value: number) => string} format
 * @property {number} [top] Of the scale; by default the greatest value.
 * @property {string[]} headings Of the table.
 * @property {{label: string, value: ?number, cells: string[]}[]} bars
 */

const mostRows = 8;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {Chart} chart */
const greatest = ({ bars }) => bars.reduce((most, { value }) => Math.max(most, value ?? 0), 0);

/** @param {Chart} chart */
function columnsView(chart) {
  const { bars, format } = chart;
  const top = chart.top ?? greatest(chart);
  const columns = bars.flatMap(({ label, value }, place) => {
    if (!value) return [];
    const height = Math.max(1, (100 * value) / top);
    return [shape("rect", { x: place + 0.12, y: 100 - height, width: 0.76, height }, shape("title", {}, `${label}: ${format(value)}`))];
  });
  return [
    el("small", {}, top > 0 ? format(top) : "None"),
    shape("svg", { class: "columns", viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: "none" }, ...columns),
    el("p", {}, el("small", {}, bars[0].label), el("small", {}, bars[bars.length - 1].label)),
  ];
}

/** @param {Chart} chart */
function rowsView(chart) {
  const top = chart.top ?? greatest(chart);
  const ranked = chart.bars.filter(({ value }) => value !== null).toSorted((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const rows = ranked.slice(0, mostRows).map(({ label, value }) => {
    const bar = shape("rect", { width: `${value ? (100 * value) / top : 0}%`, height: "100%", rx: 2 });
    return el("div", { className: "bar" }, el("bdi", { title: label }, label), shape("svg", {}, bar), el("small", {}, chart.format(value ?? 0)));
  });
  const rest = ranked.length - rows.length;
  return [...rows, (rest > 0 || rows.length === 0) && el("small", {}, rest > 0 ? `${rest} more are in the table.` : "None")];
}

/**
 * @param {Chart} chart
 * @param {boolean} isByDay
 */
export function chartView(chart, isByDay) {
  const { title, total, headings, bars } = chart;
  const ariaLabel = `${title}, as a bar chart. The table that follows has its values.`;
  const rows = bars.filter(({ cells }) => cells.length > 0).map(({ label, cells }) => rowView(el("bdi", {}, label), ...cells));
  return el(
    "section",
    { className: "chart", ariaLabel: title },
    el("h2", {}, title, el("b", {}, total)),
    el("div", { className: "plot", role: "img", ariaLabel }, ...(isByDay ? columnsView(chart) : rowsView(chart))),
    el("details", {}, el("summary", {}, icon("chevron"), "Table"), tableView(title, headings, el("tbody", {}, ...rows))),
  );
}
