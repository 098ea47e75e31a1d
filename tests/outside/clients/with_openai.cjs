const fs = require("node:fs");
const { OpenAI } = require("openai");
const { zodResponseFormat, zodTextFormat } = require("openai/helpers/zod");
const { z } = require("zod");

const client = new OpenAI();
const model = "bot";
const City = z.object({ name: z.string(), population: z.int() });
const lease = { filename: "lease.pdf", file_data: `data:application/pdf;base64,${fs.readFileSync("lease.pdf", "base64")}` };
const weather = { name: "weather", parameters: { type: "object", properties: { city: { type: "string" } } } };
const forecast = (json) => `-3 in ${JSON.parse(json).city}`;
const user = (content) => ({ role: "user", content });

async function responses(options) {
  const ask = (input, more) => client.responses.parse({ model, input, ...options, ...more });
  const first = await ask("I am Ana.");
  const stream = [];
  const counting = client.responses.stream({ model, input: "Count.", ...options });
  await counting.on("response.output_text.delta", (event) => stream.push(event.delta)).finalResponse();
  const tools = [{ type: "function", ...weather }];
  const { output } = await ask("Weather?", { tools });
  const call = output.at(-1);
  const result = { type: "function_call_output", call_id: call.call_id, output: forecast(call.arguments) };
  const rent = user([{ type: "input_text", text: "The rent?" }, { type: "input_file", ...lease }]);
  return {
    turns: (await ask("Who am I?", { previous_response_id: first.id })).output_text,
    stream,
    tool: (await ask([user("Weather?"), ...output, result], { tools })).output_text,
    schema: (await ask("Which city?", { text: { format: zodTextFormat(City, "city") } })).output_parsed,
    file: (await ask([rent])).output_text,
    reasoning: first.output[0].summary?.[0].text ?? "",
  };
}

async function chat() {
  const { completions } = client.chat;
  const ask = async (messages, more) => (await completions.parse({ model, messages, ...more })).choices[0].message;
  const first = await ask([user("I am Ana.")]);
  const stream = [];
  await completions.stream({ model, messages: [user("Count.")] }).on("content", (piece) => stream.push(piece)).done();
  const tools = [{ type: "function", function: { ...weather, function: forecast } }];
  return {
    turns: (await ask([user("I am Ana."), first, user("Who am I?")])).content,
    stream,
    tool: await completions.runTools({ model, messages: [user("Weather?")], tools, stream: true }).finalContent(),
    schema: (await ask([user("Which city?")], { response_format: zodResponseFormat(City, "city") })).parsed,
    file: (await ask([user([{ type: "text", text: "The rent?" }, { type: "file", file: lease }])])).content,
    reasoning: first.reasoning_content,
  };
}

async function main() {
  const routes = {
    responses: await responses({}),
    responses_with_summary: await responses({ reasoning: { summary: "auto" } }),
    chat: await chat(),
  };
  console.log(JSON.stringify(routes));
}

main();
