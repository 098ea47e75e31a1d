const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const money = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} count */
export const formatCount = (count) => whole.format(count);

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < 1024) return `${bytes} ${bytes === 1 ? "byte" : "bytes"}`;
  return bytes < 2 ** 20 ? `${short.format(bytes / 1024)} KiB` : `${short.format(bytes / 2 ** 20)} MiB`;
}

/**
 * A bot's prices name no currency.
 * @param {number} cost
 */
export const formatCost = (cost) => money.format(cost);

/** @param {string} time */
export const formatTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {string} time */
export const formatDate = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });

/**
 * The heading under which a conversation is listed.
 * @param {?string} time
 */
export function periodOf(time) {
  if (!time) return "Undated";
  const day = 86_400_000;
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / day);
  if (days < 2) return days < 1 ? "Today" : "Yesterday";
  return days < 8 ? "Last 7 days" : new Date(time).toLocaleDateString("en", { month: "long", year: "numeric" });
}

/**
 * Writes the characters that cannot be seen, or that reorder others, as escapes.
 * @param {string} text
 */
export function reveal(text) {
  /** @param {string} unit */
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const hidden = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
  return text.replace(hidden, (character) => character.split("").map(escape).join(""));
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
