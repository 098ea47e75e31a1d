const fs = require("node:fs");
const { Output, generateText, stepCountIs, streamText, tool } = require("ai");
const { openai } = require("@ai-sdk/openai");
const { z } = require("zod");

const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: async ({ city }) => `-3 in ${city}` });
const output = Output.object({ schema: z.object({ name: z.string(), population: z.int() }) });
const lease = { type: "file", mediaType: "application/pdf", data: fs.readFileSync("lease.pdf") };
const user = (content) => ({ role: "user", content });

async function run(settings) {
  const ask = (messages, more) => generateText({ ...settings, messages, ...more });
  const first = streamText({ ...settings, prompt: "I am Ana." });
  return {
    turns: (await ask([user("I am Ana."), ...(await first.responseMessages), user("Who am I?")])).text,
    stream: await Array.fromAsync(streamText({ ...settings, prompt: "Count." }).textStream),
    tool: (await ask([user("Weather?")], { tools: { weather }, stopWhen: stepCountIs(2) })).text,
    schema: (await ask([user("Which city?")], { output })).output,
    file: (await ask([user([{ type: "text", text: "The rent?" }, lease])])).text,
    reasoning: (await first.reasoningText) ?? "",
  };
}

async function main() {
  const providerOptions = { openai: { forceReasoning: true, reasoningSummary: "auto" } };
  const routes = {
    responses: await run({ model: openai("bot") }),
    responses_with_summary: await run({ model: openai("bot"), providerOptions }),
    chat: await run({ model: openai.chat("bot") }),
  };
  console.log(JSON.stringify(routes));
}

main();
