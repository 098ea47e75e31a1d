"""The client that the conformance suite runs: confab, with a model that calls every tool it is offered.

When confab asks for a login, it logs in as a person would, and tries again.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from harness import Bot, Call, ModelServer, Program, Reply
from harness.oauth import log_in

SAMPLES = {"string": "text", "integer": 2, "number": 3, "boolean": True, "object": {}, "array": []}
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
MAX_LOGINS = 3


def calls_for(request):
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request.tools}
    if prescribed := CONTEXT.get("toolCalls"):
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


def server_entry():
    entry = {"name": "suite", "url": sys.argv[1], "timeout": "10s"}
    if not SCENARIO.startswith("auth/"):
        return entry | {"url": sys.argv[1].replace("localhost", "127.0.0.1")}
    if SCENARIO == "auth/basic-cimd":
        # The scenario expects this very name, and does not fetch it.
        return entry | {"oauth": {"client_metadata_url": "https://conformance-test.local/client-metadata.json"}}
    return entry | {"oauth": {key: CONTEXT[key] for key in ("issuer", "client_id", "client_secret") if key in CONTEXT}}


def converse(bot, model):
    for logins in range(MAX_LOGINS + 1):
        model.script(lambda request: Reply("Calling.", *calls_for(request)), "Done.")
        result = bot.run("ask", "Go")
        print(result.stderr, model.last.results, file=sys.stderr)
        if "confab login" not in result.stderr:
            return result.code
        if logins < MAX_LOGINS and (login := log_in(bot, "suite")).code != 0:
            print(login.stderr, file=sys.stderr)
            break
    return 1


def main():
    model = ModelServer()
    config = {
        "models": {"main": {"provider": "openai-chat", "url": model.url, "model": "m", "max_context": 100_000}},
        "store": "memory",
        "tools": [{"mcp": server_entry()}],
    }
    with tempfile.TemporaryDirectory() as folder:
        program = Program(Path(folder), closed_port=model.port)
        code = converse(Bot(program, program.folder / "bot.yaml", config), model)
    model.close()
    return code


if __name__ == "__main__":
    sys.exit(main())
