// LangGraph JS with its SQLite checkpointer. The option `tool` adds a slow tool, for crash.py.
// A turn whose text is null resumes the thread's unfinished run.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HumanMessage, SystemMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { DB_PATH, MODEL, SYSTEM, WINDOW, baseURL, dir, options, serve } from "./common.mjs";

const charge = tool(
  async () => {
    appendFileSync(join(dir, "tool.log"), "ran\n");
    return sleep(2000, "charged");
  },
  { name: "charge", description: "Charge the customer's card.", schema: z.object({}) },
);
const chat = new ChatOpenAI({ model: MODEL, apiKey: "none", configuration: { baseURL } });
const model = options.includes("tool") ? chat.bindTools([charge]) : chat;

const builder = new StateGraph(new StateSchema({ messages: MessagesValue }))
  .addNode("model", async (state) => ({
    messages: [await model.invoke([new SystemMessage(SYSTEM), ...state.messages.slice(-WINDOW)])],
  }))
  .addEdge(START, "model");
if (options.includes("tool")) {
  builder
    .addNode("tools", new ToolNode([charge]))
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model");
}
const checkpointer = SqliteSaver.fromConnString(DB_PATH);
const graph = builder.compile({ checkpointer });

await serve(async (thread_id, text) => {
  const input = text === null ? null : { messages: [new HumanMessage(text)] };
  const config = { configurable: { thread_id }, streamMode: "messages" };
  let reply = "";
  for await (const [chunk, metadata] of await graph.stream(input, config)) {
    if (metadata.langgraph_node === "model") reply += chunk.text;
  }
  return reply;
});
checkpointer.db.close();
