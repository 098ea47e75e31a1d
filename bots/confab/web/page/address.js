// What the page shows is named in its URL's fragment, so that reloading, going back and bookmarks work.

/** @typedef {{bot: string, conversation?: string, turn?: number}} Address */

/** @returns {Address} */
export function currentAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const turn = Number(fields.get("turn"));
  return {
    bot: fields.get("bot") ?? "",
    conversation: fields.get("c") || undefined,
    turn: Number.isSafeInteger(turn) && turn > 0 ? turn : undefined,
  };
}

/** @param {Address} address */
export function linkTo({ bot, conversation, turn }) {
  const fields = new URLSearchParams({ bot });
  if (conversation) fields.set("c", conversation);
  if (turn) fields.set("turn", String(turn));
  return `#${fields}`;
}

/** @param {number} bytes */
export function randomHex(bytes) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (b) => b.toString(16).padStart(2, "0")).join("");
}

/** Later ids sort first, which keeps new conversations in the first batch of a very long listing. */
export const newConversationId = () => `chat-${(36 ** 9 - Date.now()).toString(36)}-${randomHex(3)}`;
