#!/usr/bin/env python3
"""Kills a framework mid-reply and mid-tool, restarts it, and shows what it sends the model next."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[3] / "scripts"))

import node_tools
from contenders import Contender, prepare
from stage import Stage, open_stage
from workload import Workload, line

CHUNK_DELAY_MS = 20
"""Makes a reply take 2 s, as the drivers' tool does."""


def describe(message: dict[str, Any]) -> str:
    if message.get("tool_calls"):
        return "assistant[tool call]"
    words = message["content"].split()
    return f"{message['role']}[{words[0]}, {len(words)} words]"


def crash(stage: Stage, contender: Contender, mid_tool: bool, resume: bool) -> dict[str, Any]:
    """One whole turn, a second that is killed, then a restart and a third."""
    with stage.new_store() as store:
        command, tool_log = [*stage.command(contender, store), "tool"], store / "tool.log"
        stage.stats()
        lines = [line("c", "m0"), line("c", "m1 use the tool" if mid_tool else "m1")]
        with stage.start(command, lines, subprocess.DEVNULL) as process:
            while not (tool_log.exists() if mid_tool else stage.stats("GET")["requests"] == 2):
                if process.poll() is not None:
                    raise stage.failure(f"{contender.name} never reached the point of the crash")
                time.sleep(0.02)
            time.sleep(1)
        after = stage.execute(command, [*([line("c", None)] if resume else []), line("c", "m2")])
        messages = stage.stats()["last_messages"]
        calls = {call["id"] for message in messages for call in message.get("tool_calls") or []}
        return {
            "after_restart": [outcome["status"] for outcome in after.outcomes],
            "next_request": [describe(message) for message in messages[1:]],
            "well_formed": calls == {message["tool_call_id"] for message in messages if message["role"] == "tool"},
            "tool_runs": len(tool_log.read_text().splitlines()) if tool_log.exists() else 0,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["langgraph", "agents-sdk"])
    parser.add_argument("--resume", action="store_true", help="resume the killed run before the next message")
    arguments = parser.parse_args()
    if arguments.resume and arguments.framework != "langgraph":
        parser.error("--resume is for langgraph only")
    contender = prepare(arguments.framework, Path("confab"))
    with open_stage(node_tools.find_node(), Workload(1, 3).replies, CHUNK_DELAY_MS) as stage:
        for killed, mid_tool in (("mid-reply", False), ("mid-tool", True)):
            print(json.dumps({"killed": killed, **crash(stage, contender, mid_tool, arguments.resume)}))


if __name__ == "__main__":
    main()
