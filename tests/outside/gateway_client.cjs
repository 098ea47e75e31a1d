// Usage: node gateway_client.cjs URL KEY QUESTION...
// Holds a conversation through a gateway, dropping the connection at the first text of each reply. Prints the replies.
const { on, once } = require("node:events");
const WebSocket = require("ws");

const [url, key, ...questions] = process.argv.slice(2);
const message = (role, text) => ({ role, content: [{ type: "text", text }] });
let socket, frames, session;

async function connect() {
  socket = new WebSocket(session ? `${url}/${session}` : url, { headers: { Authorization: `Bearer ${key}` } });
  frames = on(socket, "message", { close: ["close"] });
  session = (await receive()).session_id;
}
const send = (frame) => socket.send(JSON.stringify(frame));
const receive = async () => JSON.parse((await frames.next()).value[0]);

async function main() {
  const messages = [];
  await connect();
  setInterval(() => socket.readyState === WebSocket.OPEN && send({ type: "ping" }), 20_000).unref();
  for (const [turn, question] of questions.entries()) {
    messages.push(message("user", question));
    send({ type: "turn.start", request_id: `r${turn}`, provider: "auto", model: "auto", messages });
    const pieces = [];
    let frame;
    while ((frame = await receive()).type !== "turn.complete") {
      if (frame.type === "error") throw new Error(frame.message);
      if (frame.type !== "text.delta" || pieces.push(frame.text) > 1) continue;
      socket.terminate();
      await once(socket, "close");
      await connect();
      send({ type: "resume", from_seq: frame.seq + 1 });
    }
    messages.push(message("assistant", pieces.join("")));
    console.log(JSON.stringify({ text: pieces.join(""), usage: frame.usage }));
  }
  socket.close();
}

main();
