// Clients of a server on 127.0.0.1: `node clients.mjs PORT`, with a contender's lines on stdin.
// Each conversation has a connection, and streams its turns in order through POST /v1/responses. Each outcome has
// `arrivals`: for every read that brought text, its time on the monotonic clock and the reply's length so far.
import { once } from "node:events";
import net from "node:net";
import { text as readAll } from "node:stream/consumers";

async function exchange(socket, path, fields, hasEnded, onData = () => {}) {
  const body = JSON.stringify(fields);
  socket.write(`POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
  let last = "";
  await new Promise((resolve) => {
    socket.on("data", (data) => {
      onData(data);
      last = last.slice(-1000) + data;
      if (hasEnded(last)) resolve();
    });
  });
  socket.removeAllListeners("data");
  return last;
}

async function turn(socket, conversation, input) {
  const arrivals = [];
  let text = "";
  let pending = "";
  const take = (data) => {
    const events = (pending + data).split("\n\n");
    pending = events.pop();
    const had = text.length;
    for (const event of events) text += /"delta":"([^"]*)"/.exec(event)?.[1] ?? "";
    if (text.length > had) arrivals.push([Number(process.hrtime.bigint()) / 1e6, text.length]);
  };
  const fields = { model: "bench", conversation, input, stream: true };
  await exchange(socket, "/v1/responses", fields, (last) => last.endsWith("\r\n0\r\n\r\n"), take);
  return { status: "completed", text, arrivals };
}

async function converse(lines) {
  const socket = net.connect({ port: Number(process.argv[2]), host: "127.0.0.1", noDelay: true }).setEncoding("utf8");
  await once(socket, "connect");
  const made = await exchange(socket, "/v1/conversations", {}, (last) => last.endsWith("}"));
  const { id } = JSON.parse(made.slice(made.indexOf("{")));
  const outcomes = [];
  for (const { conversation, text } of lines) {
    outcomes.push({ conversation, reply: parseInt(text.slice(1), 10), ...(await turn(socket, id, text)) });
  }
  socket.end();
  return outcomes;
}

const conversations = new Map();
for (const line of (await readAll(process.stdin)).trim().split("\n").map(JSON.parse)) {
  conversations.set(line.conversation, [...(conversations.get(line.conversation) ?? []), line]);
}
const outcomes = await Promise.all([...conversations.values()].map(converse));
for (const outcome of outcomes.flat()) console.log(JSON.stringify(outcome));
