// A dialog for reading, with a heading and a body that scrolls. It leaves nothing in the page once it has closed.

/** @import {Address} from "./address.js" */
/** @import {Child} from "./dom.js" */
import { linkTo } from "./address.js";
import { el, iconButton } from "./dom.js";

/**
 * @param {string} title
 * @param {...Child} children
 */
export function openSheet(title, ...children) {
  const closing = new AbortController();
  const heading = el("h2", { dir: "auto" }, title);
  const body = el("div", { className: "sheet-body", tabIndex: 0, role: "group", ariaLabel: title }, ...children);
  const close = iconButton("close", "Close", () => dialog.close());
  const dialog = el("dialog", { className: "sheet", ariaLabel: title }, el("div", {}, heading, close), body);
  dialog.onclose = () => {
    closing.abort();
    dialog.remove();
  };
  for (const event of ["hashchange", "popstate"]) {
    window.addEventListener(event, () => dialog.close(), { signal: closing.signal });
  }
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, body, signal: closing.signal };
}

/**
 * A link to a turn, which also works from a sheet, and when the address names that turn already.
 * @param {Address} address
 * @param {...Child} children
 */
export function turnLink(address, ...children) {
  const link = el("a", { href: linkTo(address) }, ...children);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const isHere = link.href === location.href;
    if (!isHere && !history.state?.isCovered) return;
    event.preventDefault();
    if (isHere) window.dispatchEvent(new HashChangeEvent("hashchange"));
    else location.replace(link.href);
  };
  return link;
}
