// Draws one stored turn.

/** @import {Awaited, CallPart, Message, Part, ResultPart, Turn} from "./types.js" */
/** @import {FileActions} from "./file_view.js" */
import { copyButton, el, icon, iconButton, once } from "./dom.js";
import { describeFailure } from "./failures.js";
import { fileView, imageView, toolFilesView } from "./file_view.js";
import { formatCost, formatCount, formatTime, reveal } from "./format.js";
import { operatorView } from "./handoff.js";
import { renderMarkup } from "./markdown.js";

/**
 * @typedef {object} TurnActions
 * @property {boolean} isAdmin
 * @property {FileActions["imageUrl"]} imageUrl
 * @property {FileActions["download"]} download
 * @property {FileActions["readFile"]} [readFile]
 * @property {(turn: Turn, message: Message, view: HTMLElement) => void} [equip] Adds to a message of the user's.
 * @property {(key: string, approve: boolean) => void} decide
 * @property {(turn: Turn) => void} explain
 * @property {(turn: Turn) => ?HTMLElement} [sources]
 * @property {(turn: Turn) => void} fork
 * @property {(turn: Turn) => void} retry
 */

/** In milliseconds. */
const timeToNotice = 600;

/** @param {Turn} turn */
export function replyText(turn) {
  const parts = turn.messages.filter(({ role }) => role === "assistant").flatMap(({ content }) => content);
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

/** @param {string} text */
export const userBubble = (text) => el("p", { className: "bubble", dir: "auto" }, text);

/** @param {string} text */
function transcriptView(text) {
  return el("p", { className: "bubble" }, el("small", {}, "Transcribed"), el("span", { dir: "auto" }, text));
}

/** @param {Node | string} text */
export function reasoningView(text) {
  const summary = el("summary", {}, icon("chevron"), "Reasoning");
  return el("details", { className: "reasoning" }, summary, el("p", { dir: "auto" }, text));
}

/**
 * @param {Awaited} call
 * @param {TurnActions} actions
 */
function approvalView(call, actions) {
  /** @type {(label: string, className: string, approve: boolean) => HTMLElement} */
  const choice = (label, className, approve) => {
    // A card may appear under the second half of a double click that was meant for the one before it.
    const button = el("button", { className, disabled: true }, label);
    button.onclick = once(() => actions.decide(call.key, approve));
    setTimeout(() => (button.disabled = false), timeToNotice);
    return button;
  };
  const needs = call.approve === "admin" ? " needs an administrator’s approval" : " needs your approval";
  const heading = [el("code", {}, call.tool), call.approve ? needs : " awaits its result from the calling program"];
  return el(
    "section",
    { className: "approval", ariaLabel: `Approval of ${call.tool}` },
    el("h3", {}, icon("shield"), el("span", {}, ...heading)),
    el("pre", {}, reveal(call.arguments)),
    call.approve &&
      el("div", { className: "choices" }, choice("Deny", "button", false), choice("Approve", "button primary", true)),
  );
}

/**
 * @param {CallPart} call
 * @param {Message | undefined} answer
 * @param {TurnActions} actions
 */
function toolView(call, answer, actions) {
  const result = answer?.content.find((part) => part.type === "tool_result");
  const ending = result?.denied ? "denied" : result?.is_error ? "failed" : "done";
  const state = result ? ending : "pending";
  const details = el(
    "details",
    { className: `tool ${state}` },
    el("summary", {}, icon("tool"), el("code", {}, call.name), el("span", {}, state), icon("chevron")),
    el("pre", {}, reveal(call.arguments)),
    result && el("pre", {}, result.text || "(no output)"),
  );
  // Images are fetched only once someone looks.
  const addFiles = () => details.append((answer && toolFilesView(answer, false, actions)) || "");
  details.addEventListener("toggle", addFiles, { once: true });
  return details;
}

/**
 * @param {Turn} turn
 * @param {Message} message
 * @param {Part} part
 * @param {TurnActions} actions
 */
function partView(turn, message, part, actions) {
  switch (part.type) {
    case "text":
      if (part.transcribed) return transcriptView(part.text);
      if (!part.markdown) return userBubble(part.text);
      return el("div", { className: "prose" }, ...part.markdown.map(renderMarkup));
    case "reasoning":
      return part.text && reasoningView(part.text);
    case "image":
      return imageView(message, part, actions);
    case "file":
      return fileView(message, part, actions);
    case "tool_call": {
      // Some models use an id again in a later round.
      const later = turn.messages.filter(({ seq }) => seq > message.seq);
      const answer = later.find(({ content: [first] }) => first?.type === "tool_result" && first.id === part.id);
      const awaited = !answer && turn.awaiting.find(({ id }) => id === part.id);
      return awaited ? approvalView(awaited, actions) : toolView(part, answer, actions);
    }
    default:
      return null;
  }
}

/**
 * @param {Turn} turn
 * @param {TurnActions} actions
 */
function endingView(turn, { isAdmin }) {
  const undone = turn.rolled_back ? " The bot will not remember this message." : "";
  if (turn.status === "cancelled") return el("p", { className: "remark" }, `Stopped.${undone}`);
  if (turn.error) {
    const { cause, step } = describeFailure(turn.error, isAdmin);
    return el("p", { className: "failure" }, cause, el("small", {}, el("span", { className: "step" }, step), undone));
  }
  return turn.stop === "length" && el("p", { className: "remark" }, "The reply reached its greatest length.");
}

/**
 * @param {Turn} turn
 * @param {TurnActions} actions
 */
function footerView(turn, actions) {
  const text = replyText(turn);
  const tokens = (turn.usage?.input_tokens ?? 0) + (turn.usage?.output_tokens ?? 0);
  const cost = turn.cost && `cost ${formatCost(turn.cost)}`;
  const facts = [turn.model, tokens > 0 && `${formatCount(tokens)} tokens`, cost];
  return el(
    "footer",
    {},
    text && copyButton("Copy the reply", () => text),
    iconButton("retry", "Retry", once(() => actions.retry(turn))),
    !turn.rolled_back && iconButton("fork", "Fork from here", once(() => actions.fork(turn))),
    el(
      "button",
      { className: "facts", title: "How the window was filled, and what it cost", onclick: () => actions.explain(turn) },
      icon("window"),
      el("span", {}, facts.filter(Boolean).join(" · ") || "Details"),
    ),
  );
}

/**
 * @param {Turn} turn
 * @param {TurnActions} actions
 */
export function renderTurn(turn, actions) {
  const article = el("article", { className: "turn", ariaLabel: `Turn ${turn.turn}` });
  article.classList.toggle("handed", Boolean(turn.handoff));
  for (const message of turn.messages) {
    if (message.role === "tool") {
      article.append(toolFilesView(message, true, actions) ?? "");
      continue;
    }
    const parts = message.content.map((part) => partView(turn, message, part, actions));
    const title = message.role === "user" ? formatTime(turn.time) : "";
    const view = el("div", { className: message.role === "user" ? "asked" : "reply", title }, ...parts);
    if (message.role === "user") actions.equip?.(turn, message, view);
    if (message.operator) view.prepend(operatorView(message.operator));
    article.append(view);
  }
  // No model had a part in it, so there is nothing to retry or to account for.
  if (turn.handoff && turn.status === "completed" && !turn.model) return article;
  if (turn.status !== "open" && turn.status !== "awaiting_approval") {
    const unseen = (turn.unseen ?? []).map((text) => el("p", { className: "remark loss" }, text));
    const sources = actions.sources?.(turn) ?? "";
    article.append(...unseen, endingView(turn, actions) || "", sources, footerView(turn, actions));
  }
  return article;
}
