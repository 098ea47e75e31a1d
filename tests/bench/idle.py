#!/usr/bin/env python3
"""Measures what an idle personal assistant costs: `confab serve` with Telegram, a pending reminder and a schedule.

After one conversation and a minute to settle, it is left alone. Exits 1 if it then uses 0.1% of a core or more, or if
its resident memory grows more than 1.01 times.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from driver import Json, Talk, argument_parser, write_bot
from scripted import SUMMARIZE, config_for, start_server
from steady import cpu_seconds, memory_mib

# isort: split
from harness import Call, Reply
from harness.telegram import Telegram

CPU_GOAL, MEMORY_GOAL = 0.001, 1.01
SETTLING_SECONDS = 60
USER = 111


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="how long it is left alone")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(contextlib.closing(start_server()))
        telegram = stack.enter_context(contextlib.closing(Telegram()))
        plugins: list[Json] = [{"clock": {}}, {"memory": {}}, {"reminders": {}}, SUMMARIZE]
        config = config_for(server, plugins) | {
            "channels": [telegram.entry(allow=[USER])],
            "schedule": [{"when": "every 24 hours", "prompt": "Any news?", "to": f"telegram:{USER}"}],
        }
        command = [arguments.program.resolve(), "serve", write_bot(folder, "idle", config), "--listen", "127.0.0.1:0"]
        process = stack.enter_context(subprocess.Popen(command, env={"HOME": str(folder)}, stdout=subprocess.DEVNULL))
        stack.callback(process.terminate)
        server.script(Reply(Call("set_reminder", {"text": "tea", "when": "in 2 days"})), "Will do.")
        telegram.ask(USER, "Remind me of the tea")

        bot = Talk(process.pid, lambda text: {"text": telegram.ask(USER, text)})
        time.sleep(SETTLING_SECONDS)
        cpu_before, (early, _) = cpu_seconds(bot), memory_mib(bot)
        time.sleep(arguments.seconds)
        share, (late, _) = (cpu_seconds(bot) - cpu_before) / arguments.seconds, memory_mib(bot)
        if "tea" not in bot.say("/reminders")["text"]:
            sys.exit("the bot has lost its reminder")

    print(f"idle for {arguments.seconds} s: {share:.4%} of a core; resident {early:.2f} MiB, then {late:.2f} MiB")
    return 0 if share < CPU_GOAL and late <= MEMORY_GOAL * early else 1


if __name__ == "__main__":
    sys.exit(main())
