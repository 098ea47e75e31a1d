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

/**
 * @param {number} turn
 * @param {Fill} fill
 */
export function historyChart(turn, { oldest_turn: oldest, summary, summarized_through: through }) {
  if (oldest === 0 || turn === 1) return null;
  const isUnknown = summary > 0 && through === undefined;
  const summarized = Math.min(through ?? 0, oldest - 1);
  const spans = [
    { kind: "summary", label: "Summarized", from: 1, to: summarized },
    { kind: "dropped", label: isUnknown ? "Summarized or dropped" : "Dropped", from: summarized + 1, to: oldest - 1 },
    { kind: "kept", label: "Kept", from: oldest, to: turn - 1 },
    { kind: "current", label: "This turn", from: turn, to: turn },
  ].filter(({ from, to }) => from <= to);
  const bars = spans.map(({ kind, from, to }) => {
    const bar = el("i", { className: `cell ${kind}` });
    bar.style.flexGrow = String(to - from + 1);
    return bar;
  });
  const rows = spans.map(({ kind, label, from, to }) =>
    legendRow(kind, label, from === to ? `turn ${from}` : `turns ${from}–${to}`),
  );
  return el(
    "section",
    { className: "history" },
    el("h3", {}, "History"),
    el("div", { className: "strip", ariaHidden: "true" }, ...bars),
    el("dl", { className: "legend" }, ...rows),
  );
}
