// A stand-in for OpenAI's streaming Chat Completions, on 127.0.0.1: `node model_server.mjs REPLIES DELAY_MS`.
// It prints its port. REPLIES is a JSON list of texts, and a message that begins `m7` gets text 7, counted round.
//   POST /v1/chat/completions  a chunk for each word, a finish chunk, a usage chunk, [DONE]
//   GET  /stats                the totals below
//   POST /stats                the same, and starts them afresh
// If a request offers tools and ends with a user message containing TOOL_TRIGGER, the reply is a tool call.
import { readFileSync } from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const REPLIES = JSON.parse(readFileSync(process.argv[2], "utf8")).map((text) => text.split(/(?= )/));
const DELAY_MS = Number(process.argv[3]);
const TOOL_TRIGGER = "use the tool";

// Times are on the system's monotonic clock. With a delay, `sent_ms` has that of each chunk, by the reply's number.
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const fresh = () => ({ requests: 0, messages: 0, first_ms: null, last_messages: [], sent_ms: {} });
let totals = fresh();

const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text).join("") : content;

function replyTo({ messages, tools }, serial) {
  const text = textOf(messages.findLast((message) => message.role === "user"));
  if (tools?.length && messages.at(-1).role === "user" && text.includes(TOOL_TRIGGER)) {
    const target = { name: tools[0].function.name, arguments: "{}" };
    const call = { index: 0, id: `call_${serial}`, type: "function", function: target };
    return { deltas: [{ role: "assistant", tool_calls: [call] }], reason: "tool_calls" };
  }
  const number = parseInt(text.slice(1), 10);
  const [first, ...rest] = REPLIES[number % REPLIES.length];
  const deltas = [{ role: "assistant", content: first }, ...rest.map((content) => ({ content }))];
  return { deltas, reason: "stop", number };
}

async function complete(req, res) {
  totals.first_ms ??= nowMs();
  const body = Buffer.concat(await req.toArray());
  const request = JSON.parse(body);
  const { deltas, reason, number } = replyTo(request, ++totals.requests);
  totals.messages += request.messages.length;
  totals.last_messages = request.messages;

  const envelope = JSON.stringify({
    id: `chatcmpl-${String(totals.requests).padStart(29, "0")}`,
    object: "chat.completion.chunk",
    created: Math.floor(Date.now() / 1000),
    model: request.model,
    system_fingerprint: "fp_0123456789",
  }).slice(0, -1);
  const send = (fields) => res.write(`data: ${envelope},${JSON.stringify(fields).slice(1)}\n\n`);
  const choice = (delta, finish_reason) => ({
    choices: [{ index: 0, delta, logprobs: null, finish_reason }],
  });

  res.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  for (const delta of deltas) {
    send(choice(delta, null));
    if (DELAY_MS > 0) {
      (totals.sent_ms[number] ??= []).push(nowMs());
      await sleep(DELAY_MS);
    }
    if (res.destroyed) return;
  }
  send(choice({}, reason));
  const prompt_tokens = Math.ceil(body.length / 4);
  const completion_tokens = deltas.length;
  const total_tokens = prompt_tokens + completion_tokens;
  send({ choices: [], usage: { prompt_tokens, completion_tokens, total_tokens } });
  res.end("data: [DONE]\n\n");
}

function sendJson(res, status, value) {
  res.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

const server = http.createServer({ keepAliveTimeout: 600_000 }, (req, res) => {
  const route = `${req.method} ${req.url}`;
  if (route === "POST /v1/chat/completions") {
    complete(req, res).catch(({ message }) => res.headersSent || sendJson(res, 400, { error: { message } }));
  } else if (req.url === "/stats") {
    sendJson(res, 200, totals);
    if (req.method === "POST") totals = fresh();
  } else {
    sendJson(res, 404, { error: { message: `no route for ${route}` } });
  }
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
