import asyncio

from errands import LEASE, City, report, weather
from pydantic_ai import Agent, BinaryContent, NativeOutput


async def run(model, **settings):
    agent = Agent(model, tools=[weather], model_settings=settings)
    first = await agent.run("I am Ana.")
    async with agent.run_stream("Count.") as stream:
        pieces = [piece async for piece in stream.stream_text(delta=True, debounce_by=None)]
    city = (await agent.run("Which city?", output_type=City)).output
    assert (await agent.run("Which city?", output_type=NativeOutput(City))).output == city
    return {
        "turns": (await agent.run("Who am I?", message_history=first.all_messages())).output,
        "stream": pieces,
        "tool": (await agent.run("Weather?")).output,
        "schema": city.model_dump(),
        "file": (await agent.run(["The rent?", BinaryContent(LEASE, media_type="application/pdf")])).output,
        "reasoning": first.response.thinking or "",
    }


async def main():
    report(
        responses=await run("openai:bot"),
        responses_with_summary=await run("openai:bot", openai_reasoning_summary="auto"),
        chat=await run("openai-chat:bot"),
    )


asyncio.run(main())
