/** @import {Attachment, Picture} from "./types.js" */
import { byId, el, fill, iconButton } from "./dom.js";

const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const maxImageMiB = 10;

/**
 * @param {File} file
 * @returns {Promise<Picture>}
 */
function readImage(file) {
  return new Promise((resolve, reject) => {
    if (!imageTypes.includes(file.type)) throw new Error(`“${file.name}” is not a PNG, JPEG, GIF or WebP image`);
    if (file.size > maxImageMiB * 2 ** 20) throw new Error(`“${file.name}” is over ${maxImageMiB} MiB; scale it down`);
    const reader = new FileReader();
    reader.onload = () => resolve({ media_type: file.type, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`“${file.name}” cannot be read`));
    reader.readAsDataURL(file);
  });
}

/** @param {Picture} picture */
function preview({ media_type, data }) {
  const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  const src = URL.createObjectURL(new Blob([bytes], { type: imageTypes.includes(media_type) ? media_type : "" }));
  const release = () => URL.revokeObjectURL(src);
  return el("img", { src, alt: "Attached image", onload: release, onerror: release });
}

/** What goes with the next message. */
export class Attachments {
  /** @type {Attachment[]} */
  #items = [];

  get items() {
    return this.#items;
  }

  set items(items) {
    this.#items = items;
    const entries = items.map((item) =>
      el(
        "li",
        {},
        "data" in item ? preview(item) : el("span", {}, item.text),
        iconButton("close", "Remove the attachment", () => {
          this.items = this.#items.filter((other) => other !== item);
        }),
      ),
    );
    fill(byId("attachments", HTMLElement), entries);
  }

  /**
   * Adds those that are fit, and then throws for the first that is not.
   * @param {File[]} files
   */
  async addFiles(files) {
    const results = await Promise.allSettled(files.map(readImage));
    this.items = [...this.#items, ...results.flatMap((result) => ("value" in result ? [result.value] : []))];
    for (const result of results) if ("reason" in result) throw result.reason;
  }
}
