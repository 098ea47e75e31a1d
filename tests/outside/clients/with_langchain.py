import base64

from errands import LEASE, City, report, weather
from langchain.agents import create_agent
from langchain.messages import HumanMessage
from langchain_openai import ChatOpenAI


def run(model):
    first = model.invoke("I am Ana.")
    agent = create_agent(model, tools=[weather])
    lease = {"type": "file", "mime_type": "application/pdf", "filename": "lease.pdf"}
    lease["base64"] = base64.b64encode(LEASE).decode()
    return {
        "turns": model.invoke([HumanMessage("I am Ana."), first, HumanMessage("Who am I?")]).text,
        "stream": [chunk.text for chunk in model.stream("Count.") if chunk.text],
        "tool": agent.invoke({"messages": "Weather?"})["messages"][-1].text,
        "schema": model.with_structured_output(City).invoke("Which city?").model_dump(),
        "file": model.invoke([HumanMessage([{"type": "text", "text": "The rent?"}, lease])]).text,
        "reasoning": "".join(block.get("reasoning", "") for block in first.content_blocks),
    }


chat = run(ChatOpenAI(model="bot"))
agent = create_agent(ChatOpenAI(model="bot"), response_format=City)
assert agent.invoke({"messages": "Which city?"})["structured_response"].model_dump() == chat["schema"]
report(
    chat=chat,
    responses=run(ChatOpenAI(model="bot", use_responses_api=True)),
    responses_with_summary=run(ChatOpenAI(model="bot", reasoning={"summary": "auto"})),
)
