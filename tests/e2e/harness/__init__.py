"""Runs the confab program, as a user would, against scripted model servers on loopback.

The fixtures are `server` (a `ModelServer`), `make_bot` (writes a YAML file and gives a `Bot`), `confab` (the
`Program`, for any other command line), `make_server` and `closed_port`.

    def test_a_tool_result_reaches_the_model(server, make_bot):
        bot = make_bot(tools=[{"command": {"name": "now", "description": "The time.", "run": ["echo", "noon"]}}])
        server.script(Reply(Call("now")), Reply("It is ", "noon."))

        outcome = bot.ask("What time is it?", "-c", "clock")

        assert (outcome["status"], outcome["text"]) == ("completed", "It is noon.")
        assert server.last.dialogue[-1] == ("tool", "noon\\n")
        assert bot.dialogue("-c", "clock")[0] == ("user", "What time is it?")

    def test_a_killed_turn_is_finished(server, make_bot):
        bot, gate = make_bot(store="rocksdb"), Gate()
        server.script(Reply("Once upon", gate, " a time"))
        process = bot.start("ask", "A story, please")
        gate.wait_until_reached()
        process.kill()

        assert bot.run("resume").lines[0]["text"] == echo("A story, please")

The server refuses what real providers refuse, and a refusal fails the test unless it calls `server.take_refusals()`.
"""

from .model_server import ModelServer, echo
from .program import Bot, Process, Program, Result
from .script import CUT, STALL, Call, Gate, HttpError, Raw, Reasoning, Reply, sse
from .shell_tool import ShellTool
from .waiting import DEADLINE, wait_until

__all__ = [
    "CUT",
    "DEADLINE",
    "STALL",
    "Bot",
    "Call",
    "Gate",
    "HttpError",
    "ModelServer",
    "Process",
    "Program",
    "Raw",
    "Reasoning",
    "Reply",
    "Result",
    "ShellTool",
    "echo",
    "sse",
    "wait_until",
]
