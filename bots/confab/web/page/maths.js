// Typesets TeX with KaTeX, as MathML, which needs neither its style sheet nor its fonts.

import { el } from "./dom.js";
import { library } from "./libraries.js";

const longest = 5000;
/** A formula that defines macros can be made to expand for ever. */
const definesMacros = /\\([gex]?def|let|futurelet|global|long|(re)?newcommand|providecommand)(?![a-zA-Z])/;
/** These two would set a `style` attribute, which the content policy refuses. */
const macros = { "\\pmb": "\\boldsymbol{#1}", "\\fcolorbox": "\\colorbox{#2}{#3}" };

/** @type {Record<string, [number, number?, number?] | undefined>} Where Unicode has each style's A, 0 and Alpha. */
const alphabets = {
  bold: [0x1d400, 0x1d7ce, 0x1d6a8],
  italic: [0x1d434],
  "bold-italic": [0x1d468, 0x1d7ce, 0x1d71c],
  script: [0x1d49c],
  fraktur: [0x1d504],
  "double-struck": [0x1d538, 0x1d7d8],
  "sans-serif": [0x1d5a0, 0x1d7e2],
  monospace: [0x1d670, 0x1d7f6],
};
/** @type {Record<string, string | undefined>} The letters that it had earlier, and so has elsewhere. */
const olderLetters = { italic: "ℎ", script: "ℬℰℱℋℐℒℳℛℯℊℴ", fraktur: "ℭℌℑℜℨ", "double-struck": "ℂℍℕℙℚℝℤ" };

const katex = library("katex.js", "katex", () => {
  for (const holder of document.querySelectorAll(".maths.raw")) if (holder instanceof HTMLElement) typeset(holder);
});

/** @type {(character: string, style: string) => string} */
function styled(character, style) {
  const older = [...(olderLetters[style] ?? "")].find((letter) => letter.normalize("NFKC") === character);
  const [latin, digits, greek] = alphabets[style] ?? [];
  /** @type {[string, string, number | undefined][]} */
  const runs = [["A", "Z", latin], ["a", "z", latin && latin + 26], ["0", "9", digits]];
  runs.push(["Α", "Ω", greek], ["α", "ω", greek && greek + 26]);
  const [first, , start] = runs.find(([from, to]) => character >= from && character <= to) ?? [];
  if (older || !first || !start) return older ?? character;
  return String.fromCodePoint(start + character.charCodeAt(0) - first.charCodeAt(0));
}

/**
 * Chromium has only the core of MathML. Without this it would show ℝ as R, and centre what is to be aligned.
 * @param {Element} math
 */
function reduceToCore(math) {
  for (const token of math.querySelectorAll(":is(mi, mn, mtext)[mathvariant]")) {
    const style = token.getAttribute("mathvariant") ?? "";
    if (!alphabets[style] || token.children.length > 0) continue;
    token.textContent = [...(token.textContent ?? "")].map((character) => styled(character, style)).join("");
    token.setAttribute("mathvariant", "normal");
  }
  for (const operator of math.querySelectorAll("mo")) {
    const { textContent: sign, parentElement: parent, nextElementSibling: next } = operator;
    // As between "sin" and "x".
    if (sign === "\u2061" && next && !/^[([]/.test(next.textContent ?? "")) operator.setAttribute("rspace", "0.17em");
    // Few fonts can stretch it.
    if (sign === "‾" && parent?.matches("mover, munder")) parent.classList.add("ruled");
  }
  for (const table of math.querySelectorAll("mtable[columnalign]")) {
    const sides = table.getAttribute("columnalign")?.trim().split(/\s+/) ?? [];
    for (const row of table.children) {
      [...row.children].forEach((cell, place) => cell.setAttribute("columnalign", sides[place] ?? sides.at(-1) ?? ""));
    }
  }
}

/**
 * What cannot be typeset stays as it was written.
 * @param {HTMLElement} holder
 */
function typeset(holder) {
  const tex = holder.textContent ?? "";
  if (tex.length > longest || definesMacros.test(tex) || !katex()) return;
  const made = el("span");
  const displayMode = holder.classList.contains("display");
  try {
    katex().render(tex, made, { displayMode, output: "mathml", strict: "ignore", maxSize: 20, macros: { ...macros } });
  } catch {
    return;
  }
  reduceToCore(made);
  // A colour that suits one scheme may not be readable in the other.
  for (const part of made.querySelectorAll("[mathcolor]")) part.removeAttribute("mathcolor");
  for (const part of made.querySelectorAll("[mathbackground]")) part.removeAttribute("mathbackground");
  holder.replaceChildren(...made.querySelectorAll("math"));
  holder.classList.remove("raw");
}

/**
 * It shows the TeX until the library is there.
 * @param {string} tex
 * @param {boolean} isDisplay
 */
export function mathsView(tex, isDisplay) {
  const holder = el("span", { className: isDisplay ? "maths display raw" : "maths raw", dir: "ltr" }, tex);
  // A wide one scrolls, by keyboard too.
  if (isDisplay) holder.tabIndex = 0;
  typeset(holder);
  return holder;
}
