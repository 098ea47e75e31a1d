/** @import {Upload} from "./types.js" */
/** @import {Unsent} from "./unsent.js" */
import { byId, el, fill, iconButton } from "./dom.js";
import { fileLabel, imageTypes } from "./file_view.js";
import { isPlayable, playButton } from "./player.js";

/** The server's limits, so that nobody waits for an upload that it would refuse. Sizes are in MiB. */
const most = { image: 10, file: 50, together: 64, count: 100 };
const MiB = 2 ** 20;

/** @param {Upload} upload */
const sizeOf = ({ data }) => (data.length / 4) * 3 - (data.slice(-2).match(/=/g)?.length ?? 0);

/**
 * @param {File} file
 * @returns {Promise<Upload>}
 */
export function readFile(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const url = String(reader.result);
      resolve({ name: file.name, media_type: file.type, data: file.size > 0 ? url.slice(url.indexOf(",") + 1) : "" });
    };
    reader.onerror = () => reject(new Error(`“${file.name}” cannot be read; if it is a folder, pick the files in it`));
    reader.readAsDataURL(file);
  });
}

/** @param {Upload} upload */
function preview(upload) {
  const { name, media_type, data } = upload;
  const decoded = () => Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  if (!imageTypes.includes(media_type)) {
    const chip = el("div", { className: "chip" }, ...fileLabel(name, sizeOf(upload)));
    if (!isPlayable(media_type, sizeOf(upload))) return chip;
    return el("div", { className: "sound" }, playButton(name, async () => decoded().buffer), chip);
  }
  const src = URL.createObjectURL(new Blob([decoded()], { type: media_type }));
  const release = () => URL.revokeObjectURL(src);
  return el("img", { src, alt: name, title: name, onload: release, onerror: release });
}

/** What goes with the next message. */
export class Attachments {
  #unsent;
  /** Settles once all that has been picked is among the items, or refused. */
  reading = Promise.resolve();

  /** @param {Unsent} unsent */
  constructor(unsent) {
    this.#unsent = unsent;
  }

  /** @param {Unsent} unsent */
  show(unsent) {
    this.#unsent = unsent;
    const { items } = unsent;
    const entries = items.map((item) =>
      el(
        "li",
        {},
        "data" in item ? preview(item) : el("span", {}, item.text),
        iconButton("close", `Remove ${"data" in item ? item.name : "the attachment"}`, () => {
          unsent.items = items.filter((other) => other !== item);
          this.show(unsent);
        }),
      ),
    );
    fill(byId("attachments", HTMLElement), entries);
  }

  /**
   * Adds those that are fit, and then throws for the first that is not.
   * @param {File[]} files
   */
  addFiles(files, unsent = this.#unsent) {
    const adding = this.reading.then(async () => {
      await unsent.restored;
      const faults = [];
      for (const file of files) {
        try {
          this.#checkRoomFor(file, unsent);
          const upload = await readFile(file);
          unsent.items = [...unsent.items, upload];
          this.show(this.#unsent);
        } catch (error) {
          faults.push(error);
        }
      }
      if (faults.length > 0) throw faults[0];
    });
    this.reading = adding.catch(() => {});
    return adding;
  }

  /** @type {(file: File, unsent: Unsent) => void} */
  #checkRoomFor({ name, type, size }, { items }) {
    if (imageTypes.includes(type) && size === 0) throw new Error(`“${name}” is empty; save the picture again`);
    if (imageTypes.includes(type) && size > most.image * MiB) {
      throw new Error(`“${name}” is over ${most.image} MiB; scale it down`);
    }
    if (size > most.file * MiB) throw new Error(`“${name}” is over ${most.file} MiB; send a part of it`);
    const sizes = items.filter((item) => "data" in item).map(sizeOf);
    if (sizes.length >= most.count || sizes.reduce((sum, each) => sum + each, size) > most.together * MiB) {
      const rule = `a message may have ${most.count} files, of ${most.together} MiB together`;
      throw new Error(`“${name}” does not fit, since ${rule}; send it with the next`);
    }
  }
}
