// Draws the images and files of a stored message.

/** @import {FilePart, ImagePart, Message} from "./types.js" */
import { el, fill, icon } from "./dom.js";
import { formatCount, formatSize } from "./format.js";
import { isWebLink, outsideLink } from "./markdown.js";
import { isPlayable, playButton } from "./player.js";

/**
 * @typedef {object} FileActions
 * @property {(seq: number, part: number) => Promise<string>} imageUrl
 * @property {(seq: number, part: number, name: string) => void} download
 * @property {(seq: number, part: number) => Promise<ArrayBuffer>} [readFile] To play a recording.
 */

/** Those that cannot hold script. */
export const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * What a chip holds.
 * @param {string} name
 * @param {number} size
 * @param {...(string | false)} facts
 */
export function fileLabel(name, size, ...facts) {
  const details = [formatSize(size), ...facts].filter(Boolean).join(" · ");
  return [icon("file"), el("b", { dir: "auto" }, name), el("small", {}, details)];
}

/**
 * @param {Message} message
 * @param {ImagePart | FilePart} image
 * @param {FileActions} actions
 */
export function imageView(message, image, actions) {
  const holder = el("p", { className: "picture" });
  if (image.type === "image" && image.url !== undefined) {
    // To load it would tell another host of this conversation.
    const label = isWebLink(image.url) ? outsideLink(image.url) : el("span");
    label.append("Image on another site");
    fill(holder, [icon("image"), label]);
    return holder;
  }
  const onclick = () => holder.classList.toggle("large");
  const alt = image.type === "file" ? image.name : "Image";
  actions.imageUrl(message.seq, image.part).then(
    (src) => holder.append(el("button", { onclick, title: "Change the size" }, el("img", { src, alt }))),
    () => fill(holder, [icon("image"), "An image that cannot be shown"]),
  );
  return holder;
}

/**
 * @param {Message} message
 * @param {FilePart} file
 * @param {FileActions} actions
 */
export function fileView(message, { name, media_type, size, pages = 0, fault, part }, actions) {
  const length = pages > 0 && `${formatCount(pages)} ${pages === 1 ? "page" : "pages"}`;
  const onclick = () => actions.download(message.seq, part, name);
  const title = fault ? `Download ${name} (${fault})` : `Download ${name}`;
  const label = fileLabel(name, size, length, Boolean(fault) && "no text");
  const chip = el("button", { type: "button", className: "chip", title, onclick }, ...label);
  const { readFile } = actions;
  if (!readFile || !isPlayable(media_type, size)) return chip;
  return el("div", { className: "sound" }, playButton(name, () => readFile(message.seq, part)), chip);
}

/**
 * Those of a tool's message that are for the user, or else those that were for the model.
 * @param {Message} message
 * @param {boolean} forUser
 * @param {FileActions} actions
 */
export function toolFilesView(message, forUser, actions) {
  const views = message.content.flatMap((part) => {
    if (part.type === "image" && !forUser) return [imageView(message, part, actions)];
    if (part.type !== "file" || Boolean(part.for_user) !== forUser) return [];
    const chip = fileView(message, part, actions);
    return imageTypes.includes(part.media_type) ? [imageView(message, part, actions), chip] : [chip];
  });
  return views.length > 0 ? el("div", { className: "files" }, ...views) : null;
}
