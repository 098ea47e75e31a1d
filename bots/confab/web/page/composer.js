/** @import {Attachment, Bot, Outgoing} from "./types.js" */
import { randomHex } from "./address.js";
import { Attachments } from "./attachments.js";
import { CommandMenu } from "./command_menu.js";
import { byId, once } from "./dom.js";
import { Recorder } from "./recorder.js";
import { Unsent } from "./unsent.js";

/**
 * @typedef {object} ComposerActions
 * @property {(message: Outgoing) => Promise<boolean>} send Resolves to whether the server took it.
 * @property {(line: string) => Promise<boolean>} runCommand
 * @property {() => void} stop
 * @property {(error: unknown) => void} onTrouble
 */

/** The page's own, since it must not wait behind the turn. */
const stopCommand = { name: "stop", argument: "", help: "Stop the reply." };

const hasKeyboard = matchMedia("(hover: hover)");

/** The message box. What the server does not take comes back into it. */
export class Composer {
  #field = byId("message", HTMLTextAreaElement);
  #unsent = Unsent.of("");
  #attachments = new Attachments(this.#unsent);
  #menu = new CommandMenu(this.#field);
  #recorder;
  #actions;
  #isBusy = false;
  /**
   * It may have arrived all the same, so sending it again uses its id.
   * @type {?Outgoing}
   */
  #unanswered = null;

  /** @param {ComposerActions} actions */
  constructor(actions) {
    this.#actions = actions;
    this.#recorder = new Recorder(() => {
      // It stays with the conversation in which it was begun.
      const unsent = this.#unsent;
      return (file) => this.#add([file], unsent);
    }, actions.onTrouble);
    byId("composer", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    byId("stop", HTMLElement).onclick = once(actions.stop);
    byId("skip", HTMLElement).onclick = () => this.#field.focus();
    this.#field.oninput = () => {
      this.#unsent.text = this.#field.value;
      this.#fit();
    };
    this.#field.onkeydown = (event) => this.#takeKey(event);
    this.#acceptFiles();
  }

  /**
   * @param {Bot} bot
   * @param {Unsent} unsent
   */
  address(bot, unsent) {
    this.#field.placeholder = `Message ${bot.name}`;
    const hasOwnStop = bot.commands.some(({ name }) => name === stopCommand.name);
    this.#menu.commands = hasOwnStop ? bot.commands : [...bot.commands, stopCommand];
    this.#recorder.finish();
    this.#recorder.offer(bot.transcription);
    this.#unsent = unsent;
    this.#show();
    unsent.restored.then(() => {
      if (unsent !== this.#unsent) return;
      this.#show();
      if (unsent.takeLoss()) this.#actions.onTrouble("the browser has lost this draft’s files; attach them again");
    });
  }

  /** On a phone, that would raise the keyboard over the reply. */
  focus() {
    if (hasKeyboard.matches) this.#field.focus();
  }

  /**
   * Puts them before what is there.
   * @param {string} text
   * @param {Attachment[]} items
   */
  insert(text, items, unsent = this.#unsent) {
    unsent.text = [text, unsent.text].filter(Boolean).join("\n");
    if (items.length > 0) unsent.items = [...items, ...unsent.items];
    this.#show();
  }

  #show() {
    if (this.#field.value !== this.#unsent.text) this.#field.value = this.#unsent.text;
    this.#attachments.show(this.#unsent);
    this.#fit();
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.#isBusy = isBusy;
    // The button that has the focus is about to go.
    if (document.activeElement?.matches(".round, .retry, .approval button")) this.focus();
    this.#showButtons();
  }

  #isEmpty() {
    return !this.#field.value.trim() && this.#unsent.items.length === 0;
  }

  #showButtons() {
    byId("send", HTMLElement).hidden = this.#isBusy && this.#isEmpty();
    byId("stop", HTMLElement).hidden = !this.#isBusy;
  }

  /** @param {File[]} files */
  async #add(files, unsent = this.#unsent) {
    await this.#attachments.addFiles(files, unsent).catch(this.#actions.onTrouble);
    this.#showButtons();
  }

  #acceptFiles() {
    /** @param {FileList | null | undefined} files */
    const add = (files) => this.#add([...(files ?? [])]);
    const picker = byId("files", HTMLInputElement);
    byId("attach", HTMLElement).onclick = () => picker.click();
    picker.onchange = () => {
      add(picker.files);
      picker.value = "";
    };
    this.#field.onpaste = ({ clipboardData }) => {
      // Office programs copy a picture of the text along with it.
      if (!clipboardData?.types.includes("text/plain")) add(clipboardData?.files);
    };
    document.ondragover = document.ondrop = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") add(event.dataTransfer.files);
    };
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    if (event.isComposing || event.shiftKey) return;
    if (this.#menu.takeKey(event.key)) {
      event.preventDefault();
    } else if (event.key === "Enter" && (hasKeyboard.matches || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      this.#submit();
    }
  }

  #fit() {
    this.#menu.update();
    this.#showButtons();
    this.#field.style.height = "auto";
    this.#field.style.height = `${this.#field.scrollHeight}px`;
  }

  async #submit() {
    const unsent = this.#unsent;
    await Promise.all([unsent.restored, this.#recorder.finish()]);
    await this.#attachments.reading;
    if (unsent !== this.#unsent) return;
    const typed = this.#field.value;
    const isCommand = /^\/[\w-]+(\s|$)/.test(typed);
    const stops = typed.trim() === "/stop" && (this.#isBusy || this.#menu.commands.includes(stopCommand));
    if (this.#isEmpty() || (this.#isBusy && isCommand && !stops)) return;
    const attached = isCommand ? [] : unsent.items;
    unsent.text = "";
    if (!isCommand) unsent.items = [];
    this.#show();
    if (stops) return this.#actions.stop();
    const wasTaken = await (isCommand ? this.#actions.runCommand(typed) : this.#send(typed, attached));
    if (!wasTaken) this.insert(typed, attached, unsent);
  }

  /**
   * @param {string} typed
   * @param {Attachment[]} attached
   */
  async #send(typed, attached) {
    // As in the terminal, a doubled slash keeps a word from being a command.
    const own = typed.replace(/^\/(?=\/+[^\s/])/, "");
    const texts = [...attached.flatMap((item) => ("text" in item ? [item.text] : [])), own];
    const message = { id: randomHex(12), text: texts.join("\n\n"), files: attached.filter((item) => "data" in item) };
    const earlier = this.#unanswered;
    if (earlier && JSON.stringify(earlier) === JSON.stringify({ ...message, id: earlier.id })) message.id = earlier.id;

    const wasTaken = await this.#actions.send(message);
    if (!wasTaken) this.#unanswered = message;
    else if (this.#unanswered === earlier) this.#unanswered = null;
    return wasTaken;
  }
}
