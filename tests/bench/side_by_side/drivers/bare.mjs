// No framework: node:http and better-sqlite3, with every commit synced.
import http from "node:http";
import { MODEL, SYSTEM, baseURL, options, relay, serve } from "./common.mjs";
import * as store from "./store.mjs";

store.syncEachCommit();
const agent = new http.Agent({ keepAlive: true });
const headers = { "content-type": "application/json" };

function post(body) {
  return new Promise((resolve, reject) => {
    http
      .request(`${baseURL}/chat/completions`, { method: "POST", agent, headers }, resolve)
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

await (options.includes("relay") ? relay : serve)(async (conversation, text, show) => {
  store.append(conversation, "user", text);
  const response = await post({
    model: MODEL,
    stream: true,
    stream_options: { include_usage: true },
    messages: [{ role: "system", content: SYSTEM }, ...store.recent(conversation)],
  });
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.resume().statusCode}`);
  let reply = "";
  let pending = "";
  for await (const data of response.setEncoding("utf8")) {
    const events = (pending + data).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const payload = event.slice("data: ".length);
      const delta = payload === "[DONE]" ? "" : (JSON.parse(payload).choices[0]?.delta.content ?? "");
      reply += delta;
      if (delta) show?.(delta);
    }
  }
  store.append(conversation, "assistant", reply);
  return reply;
});
store.close();
