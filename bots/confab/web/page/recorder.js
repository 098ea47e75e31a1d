import { announce, byId, once } from "./dom.js";

/** Speech at this rate stays far below the size that transcription services take. */
const bitsPerSecond = 32_000;
const longestSeconds = 600;

/** @type {Record<string, string | undefined>} */
const faults = {
  NotAllowedError: "the browser may not use the microphone; allow that in its settings for this page",
  NotFoundError: "there is no microphone; connect one, or attach a recording",
};

/** Records a voice message. */
export class Recorder {
  #button = byId("record", HTMLButtonElement);
  #bar = byId("recording", HTMLElement);
  #isStarting = false;
  /** @type {?{end: (keeps: boolean) => void, ended: Promise<void>}} */
  #running = null;
  #onStart;

  /**
   * @param {() => (file: File) => Promise<void>} onStart Gives what is to take the recording.
   * @param {(error: unknown) => void} onTrouble
   */
  constructor(onStart, onTrouble) {
    this.#onStart = onStart;
    this.#button.onclick = once(() => (this.#running ? this.finish() : this.#start().catch(onTrouble)));
    byId("discard", HTMLElement).onclick = () => {
      this.#running?.end(false);
      this.#button.focus();
    };
    window.addEventListener("beforeunload", (event) => this.#running && !document.body.hidden && event.preventDefault());
  }

  /**
   * Browsers offer the microphone only on localhost and over TLS.
   * @param {boolean} isHeard Whether the bot has `transcription`.
   */
  offer(isHeard) {
    this.#button.hidden = !isHeard || !navigator.mediaDevices || !window.MediaRecorder;
  }

  /** Resolves once what has been recorded, if anything, is handed over. */
  async finish() {
    const running = this.#running;
    running?.end(true);
    await running?.ended;
  }

  async #start() {
    if (this.#isStarting) return;
    this.#isStarting = true;
    const stream = await navigator.mediaDevices
      .getUserMedia({ audio: true })
      .catch((/** @type {Error} */ { name }) => {
        throw new Error(faults[name] ?? "the microphone cannot be used; close other programs that use it");
      })
      .finally(() => (this.#isStarting = false));
    const take = this.#onStart();
    const recorder = new MediaRecorder(stream, { audioBitsPerSecond: bitsPerSecond });
    /** @type {Blob[]} */
    const pieces = [];
    let isKept = true;
    const started = performance.now();
    const clock = setInterval(() => this.#showTime((performance.now() - started) / 1000), 250);
    recorder.ondataavailable = ({ data }) => data.size > 0 && pieces.push(data);
    // It also stops by itself, as when the microphone is unplugged.
    const ended = new Promise((resolve) => (recorder.onstop = resolve)).then(async () => {
      clearInterval(clock);
      for (const track of stream.getTracks()) track.stop();
      this.#show(null);
      if (!isKept || pieces.length === 0) return;
      const type = pieces[0].type.split(";")[0];
      const extension = type.endsWith("mp4") ? "m4a" : type.split("/")[1];
      await take(new File(pieces, `Voice message.${extension}`, { type }));
    });
    const end = (/** @type {boolean} */ keeps) => {
      isKept &&= keeps;
      if (recorder.state !== "inactive") recorder.stop();
    };
    recorder.start();
    this.#showTime(0);
    this.#show({ end, ended });
  }

  /** @param {?{end: (keeps: boolean) => void, ended: Promise<void>}} running */
  #show(running) {
    this.#running = running;
    this.#bar.hidden = !running;
    this.#button.classList.toggle("live", Boolean(running));
    this.#button.title = this.#button.ariaLabel = running ? "End the recording" : "Record a voice message";
    announce(running ? "Recording." : "The recording has ended.");
  }

  /** @param {number} seconds */
  #showTime(seconds) {
    const whole = Math.floor(seconds);
    byId("recorded", HTMLElement).textContent = `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
    if (seconds >= longestSeconds) this.finish();
  }
}
