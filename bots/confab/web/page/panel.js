/** @import {Explanation, Turn} from "./types.js" */
import { requestJson } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { formatCost, formatCount, formatTime, messageOf } from "./format.js";
import { historyChart, windowChart } from "./window_chart.js";

/** @type {Record<string, string | undefined>} */
const prefixBreaks = {
  first: "This was the first request.",
  model: "The request before went to another model.",
  tools: "The tools had changed.",
  system: "The system prompt had changed.",
  summary: "The summary had changed.",
  cut: "The history was cut, or old images or files left it.",
  messages: "An earlier message was taken back, shortened or edited.",
};

/** @type {Record<string, string | undefined>} */
const fileForms = { image: "an image", file: "the file itself", text: "its text", name: "only its name" };

/**
 * @param {string} name
 * @param {string} value
 */
const fact = (name, value) => el("div", {}, el("dt", {}, name), el("dd", {}, value));

/** @param {string} text */
const remark = (text) => el("p", { className: "remark" }, text);

/** @param {Turn} turn */
function totals({ usage, cost }) {
  const unpriced = usage?.input_tokens || usage?.output_tokens ? "no price" : "none";
  return el(
    "dl",
    { className: "totals" },
    fact("Tokens in", formatCount(usage?.input_tokens ?? 0)),
    fact("Tokens out", formatCount(usage?.output_tokens ?? 0)),
    fact("Cost", typeof cost === "number" ? formatCost(cost) : unpriced),
  );
}

/** @param {Explanation} explanation */
function filesGiven({ files = [], passages = [] }) {
  /** @type {Map<string, Set<string>>} */
  const places = new Map();
  for (const { file, place, passage } of passages) {
    places.set(file, (places.get(file) ?? new Set()).add(place || `passage ${passage}`));
  }
  return [
    ...files.map(({ name, id, form, tokens }) =>
      fact("file", `${name || id}: ${fileForms[form]}${form === "name" ? "" : `, about ${formatCount(tokens)} tokens`}`),
    ),
    ...[...places].map(([file, found]) => fact("passages", `${file || "a file"}: ${[...found].join("; ")}`)),
  ];
}

/** @param {Explanation} explanation */
function reasons(explanation) {
  const { model, why, changes, window, prefix_break } = explanation;
  const prefix = prefix_break ? prefixBreaks[prefix_break] : "Whole: each request began with the one before.";
  return el(
    "section",
    {},
    el("h3", {}, "Why"),
    el(
      "dl",
      { className: "reasons" },
      fact("model", model ? `${model} (${why})` : why || "none"),
      window && prefix && fact("prefix", prefix),
      ...filesGiven(explanation),
      ...changes.map(({ by, what }) => fact(by, what)),
    ),
  );
}

/** @param {Explanation} explanation */
function callTable({ calls }) {
  if (calls.length < 2) return null;
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const row = (tag, cells) => el("tr", {}, ...cells.map((text) => el(tag, {}, text)));
  const rows = calls.map((call) =>
    row("td", [
      call.by ? `${call.model}, for ${call.by}` : call.model,
      ...[call.input_tokens, call.cached_input_tokens, call.output_tokens].map(formatCount),
      call.cost === null ? "–" : formatCost(call.cost),
    ]),
  );
  const table = el("table", {}, row("th", ["Model", "In", "Cached", "Out", "Cost"]), ...rows);
  return el("section", {}, el("h3", {}, "Calls"), table);
}

/** What one turn cost and, for an administrator, why it went as it did. */
export class Panel {
  #element = byId("panel", HTMLElement);
  #report = byId("report", HTMLElement);
  #request = new AbortController();

  get isOpen() {
    return !this.#element.hidden;
  }

  close() {
    this.#request.abort();
    this.#element.hidden = true;
  }

  /**
   * @param {string} conversationPath
   * @param {Turn} turn
   * @param {boolean} isAdmin
   */
  async show(conversationPath, turn, isAdmin) {
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    this.#element.hidden = false;
    fill(byId("panel-title", HTMLElement), [`Turn ${turn.turn}`, el("small", {}, formatTime(turn.time))]);
    fill(this.#report, [totals(turn), !isAdmin && remark("Only administrators see how the window was filled.")]);
    if (!isAdmin) return;
    try {
      /** @type {[Explanation, {ranges: [number, number][]}]} */
      const [explanation, { ranges }] = await Promise.all([
        requestJson(`${conversationPath}/turns/${turn.turn}/explain`, { signal }),
        requestJson(`${conversationPath}/turns/${turn.turn}/earlier`, { signal }),
      ]);
      const charts = explanation.window
        ? [windowChart(explanation, explanation.window), historyChart(turn.turn, explanation.window, ranges)]
        : [remark("This turn has no record of a request.")];
      fill(this.#report, [totals(turn), ...charts, reasons(explanation), callTable(explanation)]);
    } catch (error) {
      if (!signal.aborted) this.#report.append(remark(messageOf(error)));
    }
  }
}
