"""The client that the conformance suite runs: confab, with a model that calls every tool it is offered."""

import json
import os
import sys
import tempfile
from pathlib import Path

from harness import Bot, Call, ModelServer, Program, Reply

SAMPLES = {"string": "text", "integer": 2, "number": 3, "boolean": True, "object": {}, "array": []}


def calls_for(request):
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request.tools}
    if prescribed := json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls"):
        # One of them gives null for a boolean, which confab would not let past the tool's schema.
        return [
            Call(
                "suite__" + call["name"], {key: value for key, value in call["arguments"].items() if value is not None}
            )
            for call in prescribed
        ]
    samples = {"schema": schemas.get("suite__json_schema_2020_12_tool")}
    return [
        Call(
            name,
            {
                key: samples.get(key) or SAMPLES.get(schema["properties"][key].get("type"))
                for key in schema.get("required", [])
            },
        )
        for name, schema in schemas.items()
    ]


def main():
    model = ModelServer()
    model.script(lambda request: Reply("Calling.", *calls_for(request)))
    config = {
        "models": {"main": {"provider": "openai-chat", "url": model.url, "model": "m", "max_context": 100_000}},
        "store": "memory",
        "tools": [{"mcp": {"name": "suite", "url": sys.argv[1].replace("localhost", "127.0.0.1"), "timeout": "10s"}}],
    }
    with tempfile.TemporaryDirectory() as folder:
        program = Program(Path(folder), closed_port=model.port)
        result = Bot(program, program.folder / "bot.yaml", config).run("ask", "Go")
    model.close()
    print(result.stderr, model.last.results, file=sys.stderr)
    return result.code


if __name__ == "__main__":
    sys.exit(main())
