// Plays a recording. The content policy allows no <audio>, so its bytes are decoded whole.

import { icon, iconButton } from "./dom.js";

/** Decoded, it may take a hundred times as much. A larger one can be downloaded. */
const mostBytes = 3 * 2 ** 20;

/** @type {?{button: HTMLElement, stop: () => void}} */
let playing = null;

/** @type {(type: string, size: number) => boolean} */
export const isPlayable = (type, size) => type.startsWith("audio/") && size <= mostBytes;

/**
 * @param {string} name
 * @param {() => Promise<ArrayBuffer>} read
 */
export function playButton(name, read) {
  /** @type {(picture: string, label: string) => void} */
  const show = (picture, label) => {
    button.replaceChildren(icon(picture));
    button.title = button.ariaLabel = label;
  };
  const button = iconButton("play", `Play ${name}`, async () => {
    const wasOwn = playing?.button === button;
    playing?.stop();
    if (wasOwn) return;
    // It must be made within the click.
    const context = new AudioContext();
    const watch = setInterval(() => button.isConnected || stop(), 500);
    const stop = () => {
      if (playing?.stop !== stop) return;
      playing = null;
      clearInterval(watch);
      context.close();
      show("play", `Play ${name}`);
    };
    playing = { button, stop };
    show("stop", `Stop playing ${name}`);
    try {
      const buffer = await context.decodeAudioData(await read());
      if (playing?.stop !== stop) return;
      const source = new AudioBufferSourceNode(context, { buffer });
      source.onended = stop;
      source.connect(context.destination);
      source.start();
    } catch {
      if (playing?.stop !== stop) return;
      stop();
      show("close", `${name} could not be played; download it instead`);
    }
  });
  return button;
}
