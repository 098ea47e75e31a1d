// Draws how a request filled the model's window, and what became of the turns before it.

/** @import {Explanation, Fill} from "./types.js" */
import { el } from "./dom.js";
import { formatCount } from "./format.js";

const cellCount = 160;

/**
 * @param {string} kind
 * @param {string} label
 * @param {string} value
 */
const legendRow = (kind, label, value) =>
  el("div", {}, el("dt", {}, el("i", { className: `cell ${kind}` }), label), el("dd", {}, value));

/**
 * The share of the last request that the provider took from its cache.
 * @param {Explanation} explanation
 */
function cachedShare({ calls }) {
  const call = calls.findLast(({ by }) => !by);
  const tokens = call?.cached_input_tokens ?? 0;
  return { tokens, share: call && call.input_tokens > 0 ? Math.min(tokens / call.input_tokens, 1) : 0 };
}

/**
 * A cell for each equal share of the window, in the request's order. A cache holds a request's beginning.
 * @param {Explanation} explanation
 * @param {Fill} fill
 */
export function windowChart(explanation, fill) {
  const parts = [
    { kind: "system", label: "System prompt", tokens: fill.system },
    { kind: "tools", label: "Tools", tokens: fill.tools },
    { kind: "summary", label: "Summary", tokens: fill.summary },
    { kind: "kept", label: "Kept history", tokens: fill.history },
    { kind: "current", label: "This turn", tokens: fill.current },
  ].filter(({ tokens }) => tokens > 0);
  const total = parts.reduce((sum, { tokens }) => sum + tokens, 0);
  const used = parts.flatMap(({ kind, tokens }) =>
    Array(Math.max(1, Math.round((cellCount * tokens) / Math.max(fill.size, total)))).fill(kind),
  );
  const cached = cachedShare(explanation);
  const cachedCells = Math.round(used.length * cached.share);
  const cells = Array.from({ length: cellCount }, (_, place) =>
    el("i", { className: `cell ${used[place] ?? "free"}${place < cachedCells ? " cached" : ""}` }),
  );
  const caption = `${formatCount(total)} of ${formatCount(fill.size)} tokens`;
  return el(
    "section",
    { className: "window" },
    el("h3", {}, "Window", el("span", {}, caption)),
    el("div", { className: "cells", role: "img", ariaLabel: caption }, ...cells),
    el(
      "dl",
      { className: "legend" },
      ...parts.map(({ kind, label, tokens }) => legendRow(kind, label, formatCount(tokens))),
      legendRow("free", "Free", formatCount(Math.max(fill.size - total, 0))),
      legendRow("any cached", "Cached by the provider", formatCount(cached.tokens)),
    ),
  );
}

/** @param {[number, number][]} ranges */
function nameTurns(ranges) {
  const names = ranges.map(([from, to]) => (from === to ? `${from}` : `${from}–${to}`));
  const listed = names.length > 4 ? [...names.slice(0, 2), "…", names.at(-1)] : names;
  return `${names.length === 1 && ranges[0][0] === ranges[0][1] ? "turn" : "turns"} ${listed.join(", ")}`;
}

/**
 * @param {number} turn
 * @param {Fill} fill
 * @param {[number, number][]} earlier The turns that stood when it began.
 */
export function historyChart(turn, { oldest_turn: oldest, summary, summarized_through: through }, earlier) {
  if (oldest === 0 || earlier.length === 0) return null;
  const isUnknown = summary > 0 && through === undefined;
  const summarized = Math.min(through ?? 0, oldest - 1);
  const spans = [
    { kind: "summary", label: "Summarized", from: 1, to: summarized },
    { kind: "dropped", label: isUnknown ? "Summarized or dropped" : "Dropped", from: summarized + 1, to: oldest - 1 },
    { kind: "kept", label: "Kept", from: oldest, to: turn - 1 },
    { kind: "current", label: "This turn", from: turn, to: turn },
  ].flatMap(({ kind, label, from, to }) => {
    /** @type {[number, number][]} */
    const cut = [...earlier, [turn, turn]].map(([first, last]) => [Math.max(first, from), Math.min(last, to)]);
    const ranges = cut.filter(([first, last]) => first <= last);
    return ranges.length > 0 ? [{ kind, label, ranges }] : [];
  });
  const bars = spans.map(({ kind, ranges }) => {
    const bar = el("i", { className: `cell ${kind}` });
    bar.style.flexGrow = String(ranges.reduce((sum, [from, to]) => sum + to - from + 1, 0));
    return bar;
  });
  const rows = spans.map(({ kind, label, ranges }) => legendRow(kind, label, nameTurns(ranges)));
  return el(
    "section",
    { className: "history" },
    el("h3", {}, "History"),
    el("div", { className: "strip", ariaHidden: "true" }, ...bars),
    el("dl", { className: "legend" }, ...rows),
  );
}
