// What the desk shows is named in its URL's fragment, as on the chat page.

/** @typedef {{bot: string, view?: string, user?: string, conversation?: string, turn?: number, query?: string}} DeskAddress */

import { currentAddress, linkTo } from "./address.js";

/** @returns {DeskAddress} */
export function deskAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [view, user, query] = ["view", "user", "q"].map((name) => fields.get(name) || undefined);
  return { ...currentAddress(), view, user, query };
}

/** @param {DeskAddress} address */
export function deskLink(address) {
  const fields = new URLSearchParams(linkTo(address).slice(1));
  if (address.view) fields.set("view", address.view);
  if (address.user) fields.set("user", address.user);
  if (address.query) fields.set("q", address.query);
  return `#${fields}`;
}
