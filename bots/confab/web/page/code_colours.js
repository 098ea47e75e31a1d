// Colours code with Prism. Only its tokens are used, never its HTML.

import { el, fill } from "./dom.js";
import { library } from "./libraries.js";

/** @typedef {string | {type: string, alias?: string | string[], content: Token | Token[]}} Token */

/** In characters. Its patterns may take more than linear time, and run while the page waits. */
const most = { block: 30_000, line: 1000 };

/** @type {Record<string, string | undefined>} Names that models use, and Prism does not know. */
const otherNames = {
  "c#": "csharp", "c++": "cpp", console: "shell-session", golang: "go", h: "c", hpp: "cpp", jsonc: "json",
  make: "makefile", patch: "diff", proto: "protobuf", ps1: "powershell", rs: "rust", terraform: "hcl", zsh: "bash",
};

const prism = library("prism.js", "Prism", colourWaiting, { manual: true });

function colourWaiting() {
  for (const code of document.querySelectorAll("code[data-language]")) if (code instanceof HTMLElement) colour(code);
}

/**
 * @param {Token | Token[]} token
 * @returns {(HTMLElement | string)[]}
 */
function nodesOf(token) {
  if (typeof token === "string") return [token];
  if (Array.isArray(token)) return token.flatMap(nodesOf);
  // An attribute, since a class could be one of the page's own.
  const span = el("span");
  span.dataset.token = [token.type, token.alias ?? []].flat().join(" ");
  fill(span, nodesOf(token.content));
  return [span];
}

/**
 * Colours `code`, now or as soon as the library is there. An unknown language stays plain.
 * @param {HTMLElement} code
 */
export function colour(code, language = code.dataset.language ?? "") {
  const text = code.textContent ?? "";
  const name = language.toLowerCase();
  if (["", "text", "txt", "plain", "plaintext"].includes(name)) return;
  if (text.length > most.block || text.split("\n").some((line) => line.length > most.line)) return;
  code.dataset.language = name;
  const languages = prism()?.languages ?? {};
  const known = [name, otherNames[name] ?? ""].find((one) => Object.hasOwn(languages, one));
  if (!known || typeof languages[known] !== "object") return;
  const tokens = prism().tokenize(text, languages[known]);
  // To replace the text would end a selection in it.
  if (!getSelection()?.containsNode(code, true)) fill(code, nodesOf(tokens));
}
