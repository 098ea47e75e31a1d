// Words for a turn that failed: what happened, and what the reader can do.

/** @import {Failure} from "./types.js" */
import { messageOf } from "./format.js";

/** @type {[string[], string][]} Codes, and an administrator's next step. */
const steps = [
  [["network", "timeout", "unavailable", "stream_broken", "rate_limited"], "Wait a moment, then use Retry."],
  [["empty_reply", "invalid_output"], "Use Retry, or reword the message."],
  [["request_refused"], "Reword it, or send it without its files."],
  [["context_overflow"], "Send less, or begin a new conversation."],
  [["too_many_steps"], "Ask for one thing at a time."],
];

/** Their messages are written for whoever sent the message. */
const ownFaults = ["refused", "invalid_input", "too_large"];

/**
 * The server gives an administrator the error's own text, and others "what happened; what to do".
 * @param {Failure} failure
 * @param {boolean} isAdmin
 */
export function describeFailure({ code, message }, isAdmin) {
  if (ownFaults.includes(code)) return { cause: messageOf(message), step: "" };
  if (isAdmin) {
    const step = steps.find(([codes]) => codes.includes(code))?.[1] ?? "Mend that, then use Retry.";
    return { cause: messageOf(message), step };
  }
  const [cause, ...step] = message.split("; ");
  return { cause: `${messageOf(cause)}.`, step: step.length > 0 ? `${messageOf(step.join("; "))}.` : "" };
}
