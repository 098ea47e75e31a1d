// The only way in which the page makes elements. A string is always text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page lacks #${id}`);
  return element;
}

/** @param {string} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const image = document.createElementNS(namespace, "svg");
  image.classList.add("icon");
  image.ariaHidden = "true";
  image.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#i-${name}`);
  return image;
}

/**
 * Passes over the second half of a double click, which may land on what the first has put there.
 * @param {() => void} action
 */
export const once = (action) => (/** @type {MouseEvent} */ { detail }) => detail < 2 && action();

/**
 * @param {string} name
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 */
export function iconButton(name, label, onclick) {
  const properties = { className: `icon-button ${name}`, ariaLabel: label, title: label, onclick };
  return el("button", { type: "button", ...properties }, icon(name));
}

/**
 * Browsers offer the clipboard only on localhost and over TLS.
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  if (!window.isSecureContext) return null;
  const button = iconButton("copy", label, async () => {
    await navigator.clipboard.writeText(text());
    button.replaceChildren(icon("check"));
    setTimeout(() => button.replaceChildren(icon("copy")), 1500);
  });
  return button;
}

/**
 * For screen readers.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer", HTMLElement).textContent = text;
}
