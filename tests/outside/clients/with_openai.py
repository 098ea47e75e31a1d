import functools
import json

import openai
import pydantic
from errands import LEASE_URL, City, report, weather

# The SDK then validates each body and event against its own types.
client = openai.OpenAI(_strict_response_validation=True)
LEASE = {"filename": "lease.pdf", "file_data": LEASE_URL}
TOOLS = [openai.pydantic_function_tool(pydantic.create_model("weather", city=str))]


def user(content):
    return {"role": "user", "content": content}


def responses(**options):
    ask = functools.partial(client.responses.parse, model="bot", **options)
    first = ask(input="I am Ana.")
    with client.responses.stream(model="bot", input="Count.", **options) as stream:
        pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
    asking = ask(input="Weather?", tools=TOOLS).output
    call = asking[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": weather(**json.loads(call.arguments))}
    rent = user([{"type": "input_text", "text": "The rent?"}, {"type": "input_file"} | LEASE])
    return {
        "turns": ask(input="Who am I?", previous_response_id=first.id).output_text,
        "stream": pieces,
        "tool": ask(input=[user("Weather?"), *asking, result], tools=TOOLS).output_text,
        "schema": ask(input="Which city?", text_format=City).output_parsed.model_dump(),
        "file": ask(input=[rent]).output_text,
        "reasoning": "".join(part.text for item in first.output if item.type == "reasoning" for part in item.summary),
    }


def chat():
    def ask(*messages, **options):
        return client.chat.completions.parse(model="bot", messages=messages, **options).choices[0].message

    first = ask(user("I am Ana."))
    with client.chat.completions.stream(model="bot", messages=[user("Count.")]) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta" and event.delta]
    asking = ask(user("Weather?"), tools=TOOLS)
    [call] = asking.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "content": weather(**json.loads(call.function.arguments))}
    return {
        "turns": ask(user("I am Ana."), first, user("Who am I?")).content,
        "stream": pieces,
        "tool": ask(user("Weather?"), asking, result, tools=TOOLS).content,
        "schema": ask(user("Which city?"), response_format=City).parsed.model_dump(),
        "file": ask(user([{"type": "text", "text": "The rent?"}, {"type": "file", "file": LEASE}])).content,
        "reasoning": first.reasoning_content,
    }


report(responses=responses(), responses_with_summary=responses(reasoning={"summary": "auto"}), chat=chat())
