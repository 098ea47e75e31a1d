// Words for a turn that failed: what happened, and what the reader can do.

/** @import {Failure} from "./types.js" */
import { messageOf } from "./format.js";

const later = "Wait a moment, then use Retry.";
const tell = "Tell whoever runs this bot.";

/** @type {[string[], string, string][]} Codes, with their cause in plain words, and the next step. */
const kinds = [
  [["network", "timeout", "unavailable", "stream_broken"], "The model could not be reached.", later],
  [["rate_limited"], "The model has too much to do just now.", later],
  [["empty_reply", "invalid_output"], "The model gave no usable answer.", "Use Retry, or reword the message."],
  [["request_refused"], "The model refused this message.", "Reword it, or send it without its files."],
  [["context_overflow"], "This is more than the model can read.", "Send less, or begin a new conversation."],
  [["too_many_steps"], "The bot took too many steps.", "Ask for one thing at a time."],
  [["unauthorized", "quota_exceeded", "not_found", "tls", "invalid_config"], "The bot cannot use its model.", tell],
];

/** Their messages are written for whoever sent the message. */
const ownFaults = ["refused", "invalid_input", "too_large"];

/**
 * Only an administrator can act on the error's own text, which speaks of the bot's file and its services.
 * @param {Failure} failure
 * @param {boolean} isAdmin
 */
export function describeFailure({ code, message }, isAdmin) {
  if (ownFaults.includes(code)) return { cause: messageOf(message), step: "" };
  const unknown = [null, "Something went wrong in the bot.", "Use Retry, or tell whoever runs this bot."];
  const [, cause, step] = kinds.find(([codes]) => codes.includes(code)) ?? unknown;
  if (!isAdmin) return { cause, step };
  return { cause: messageOf(message), step: step === tell ? "Mend that, then use Retry." : step };
}
