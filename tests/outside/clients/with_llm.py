"""Runs the commands of `llm` in one process, since each start takes a second."""

import json
import os
from pathlib import Path

import llm
from click.testing import CliRunner
from errands import report
from llm.cli import cli

WEATHER = 'def weather(city: str):\n    "The weather in a city."\n    return f"-3 in {city}"'


def command(*arguments):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run(model):
    def ask(*arguments):
        return command("-m", model, *arguments).stdout.strip()

    first = command("-m", model, "I am Ana.")
    return {
        "turns": command("-c", "Who am I?").stdout.strip(),
        "stream": [piece for piece in llm.get_model(model).prompt("Count.") if piece],
        "tool": ask("--functions", WEATHER, "Weather?"),
        "schema": json.loads(ask("--schema", "name, population int", "Which city?")),
        "file": ask("-a", "lease.pdf", "The rent?"),
        "reasoning": first.stderr.strip(),
    }


entry = {"model_name": "bot", "api_base": os.environ["OPENAI_BASE_URL"], "api_key_name": "confab"}
entry |= {"supports_tools": True, "supports_schema": True, "vision": True}
routes = {
    "chat": {},
    "responses": {"responses": True},
    "responses_with_summary": {"responses": True, "reasoning": True},
}
models = [entry | {"model_id": route} | options for route, options in routes.items()]
Path(llm.user_dir(), "extra-openai-models.yaml").write_text(json.dumps(models))
command("keys", "set", "confab", "--value", os.environ.pop("OPENAI_API_KEY"))
report(**{route: run(route) for route in routes})
