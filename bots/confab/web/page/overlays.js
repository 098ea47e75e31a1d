// On a narrow screen the sidebar and the panel lie over the conversation, which then takes no focus.
// They have an entry in the browser's history meanwhile, so that Back closes them.

import { byId } from "./dom.js";

/** As in layout.css. */
const hasNoRoomForSidebar = matchMedia("(max-width: 820px)");
const hasNoRoomForPanel = matchMedia("(max-width: 1120px)");

export class Overlays {
  #app = byId("app", HTMLElement);
  #panel;
  #hasDrawer = false;
  #isGoingBack = false;
  /** @type {?Element} */
  #opener = null;

  /** @param {import("./panel.js").Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    byId("menu", HTMLElement).onclick = () => this.openSidebar(byId("new", HTMLElement));
    byId("scrim", HTMLElement).onclick = byId("close-panel", HTMLElement).onclick = () => this.close();
    byId("sidebar", HTMLElement).onclick = (event) => {
      const link = event.target instanceof Element && event.target.closest("a");
      if (!link || !this.#hasDrawer || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (link.href !== location.href) location.replace(link.href);
      this.close();
    };
    window.onpopstate = () => {
      const wasOwn = this.#isGoingBack;
      this.#isGoingBack = false;
      if (wasOwn) this.#arrange();
      else if (this.#app.classList.contains("covered")) this.close();
    };
    hasNoRoomForSidebar.onchange = hasNoRoomForPanel.onchange = () => this.#arrange();
  }

  /** @param {HTMLElement} focus */
  openSidebar(focus) {
    if (hasNoRoomForPanel.matches) this.#panel.close();
    this.#hasDrawer = true;
    this.#enter(focus);
  }

  /** Call it once the panel is showing. */
  enterPanel() {
    this.#enter(byId("close-panel", HTMLElement));
  }

  /** Returns whether anything was open. */
  close() {
    if (!this.#hasDrawer && !this.#panel.isOpen) return false;
    this.#hasDrawer = false;
    this.#panel.close();
    this.#arrange();
    if (this.#opener instanceof HTMLElement) this.#opener.focus();
    return true;
  }

  /** @param {HTMLElement} focus */
  #enter(focus) {
    this.#opener = document.activeElement;
    this.#arrange();
    focus.focus();
  }

  #arrange() {
    this.#hasDrawer &&= hasNoRoomForSidebar.matches;
    const isCovered = this.#hasDrawer || (this.#panel.isOpen && hasNoRoomForPanel.matches);
    this.#app.classList.toggle("drawer", this.#hasDrawer);
    this.#app.classList.toggle("covered", isCovered);
    byId("main", HTMLElement).inert = isCovered;
    byId("menu", HTMLElement).ariaExpanded = String(this.#hasDrawer);
    if (this.#isGoingBack || isCovered === Boolean(history.state?.isCovered)) return;
    this.#isGoingBack = !isCovered;
    if (isCovered) history.pushState({ ...history.state, isCovered }, "");
    else history.back();
  }
}
