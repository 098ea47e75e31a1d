import { request } from "./api.js";
import { el } from "./dom.js";

/**
 * Saves what a route gives as a file. A link could not carry the key.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  const response = await request(path, {});
  const bytes = await response.blob().catch(() => {
    throw new Error("the download broke off; try again");
  });
  // With any other type, its address could open as a page of this origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
