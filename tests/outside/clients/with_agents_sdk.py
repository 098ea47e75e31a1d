import asyncio

from agents import Agent, ModelSettings, Runner, function_tool, set_default_openai_api
from errands import LEASE_URL, City, report, weather


async def run(**settings):
    agent = Agent(name="Helper", model="bot", tools=[function_tool(weather)], **settings)
    first = await Runner.run(agent, "I am Ana.")
    second = await Runner.run(agent, [*first.to_input_list(), {"role": "user", "content": "Who am I?"}])
    stream = Runner.run_streamed(agent, "Count.")
    events = [event.data async for event in stream.stream_events() if event.type == "raw_response_event"]
    lease = {"type": "input_file", "filename": "lease.pdf", "file_data": LEASE_URL}
    rent = [{"role": "user", "content": [{"type": "input_text", "text": "The rent?"}, lease]}]
    thoughts = [item.raw_item for item in first.new_items if item.type == "reasoning_item"]
    return {
        "turns": second.final_output,
        "stream": [event.delta for event in events if event.type == "response.output_text.delta"],
        "tool": (await Runner.run(agent, "Weather?")).final_output,
        "schema": (await Runner.run(agent.clone(output_type=City), "Which city?")).final_output.model_dump(),
        "file": (await Runner.run(agent, rent)).final_output,
        "reasoning": "".join(part.text for thought in thoughts for part in thought.summary),
    }


async def main():
    responses = await run()
    with_summary = await run(model_settings=ModelSettings(reasoning={"summary": "auto"}))
    set_default_openai_api("chat_completions")
    report(responses=responses, responses_with_summary=with_summary, chat=await run())


asyncio.run(main())
