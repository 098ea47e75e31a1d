// Stands in for a model behind both protocols, for gateway.py. Every reply has 100 pieces, and both protocols send them
// in writes of the same number of pieces. Usage: node gateway_models.cjs PIECES_PER_WRITE PAUSE_MS
"use strict";

const crypto = require("node:crypto");
const http = require("node:http");
const timers = require("node:timers/promises");
const { WebSocketServer } = require("ws");

const [piecesPerWrite, pause] = process.argv.slice(2).map(Number);
const pieces = Array.from({ length: 100 }, (_, number) => ` w${number}`);

async function stream(socket, sendPiece, sendEnd) {
  for (let at = 0; at < pieces.length; at += piecesPerWrite) {
    if (at > 0) await timers.setTimeout(pause);
    socket.cork();
    pieces.slice(at, at + piecesPerWrite).forEach(sendPiece);
    if (at + piecesPerWrite >= pieces.length) sendEnd();
    socket.uncork();
  }
}

const server = http.createServer((request, response) => {
  const head = { id: `chatcmpl-${crypto.randomUUID()}`, object: "chat.completion.chunk", created: 1, model: "m" };
  const chunk = (delta, reason, usage) =>
    `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason: reason }], usage })}\n\n`;
  request.resume().on("end", () => {
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    stream(
      request.socket,
      (content) => response.write(chunk({ content }, null)),
      () => response.end(`${chunk({}, "stop", { prompt_tokens: 0, completion_tokens: 100 })}data: [DONE]\n\n`),
    );
  });
});
server.keepAliveTimeout = 60_000;

new WebSocketServer({ server }).on("connection", (client, request) => {
  let seq = 0;
  const send = (frame) => client.send(JSON.stringify(frame));
  send({ type: "session.ready", session_id: crypto.randomUUID(), last_seq: null, active_request_id: null });
  client.on("message", (data) => {
    const { type, request_id } = JSON.parse(data);
    if (type === "ping") send({ type: "pong" });
    if (type !== "turn.start") return;
    const usage = { input_tokens: 0, output_tokens: 100 };
    stream(
      request.socket,
      (text) => send({ type: "text.delta", seq: seq++, request_id, text }),
      () => send({ type: "turn.complete", seq: seq++, request_id, stop_reason: "end", usage }),
    );
  });
});

server.listen(0, "127.0.0.1", () => console.log(server.address().port));
