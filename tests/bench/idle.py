#!/usr/bin/env python3
"""Measures what an idle personal assistant costs: `confab serve` with four channels, reminders and a schedule.

After a conversation on each and a minute to settle, it is left alone. Exits 1 if it then uses 0.1% of a core or
more, or if its resident memory grows more than 1.01 times.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from all_channels import serve_on, start_platforms
from driver import Json, Talk, argument_parser
from scripted import SUMMARIZE, config_for, start_server
from steady import cpu_seconds, memory_mib

# isort: split
from harness import Call, Reply, wait_until
from harness.platforms import Platform

CPU_GOAL, MEMORY_GOAL = 0.001, 1.01
SETTLING_SECONDS = 60


def ask(platform: Platform, text: str) -> str:
    count = len(platform.texts(platform.ana))
    platform.say(platform.ana, text)
    return str(wait_until(lambda: platform.texts(platform.ana)[count:], f"an answer on {platform.name}")[0])


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="how long it is left alone")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(contextlib.closing(start_server()))
        platforms = start_platforms(stack, folder)
        first = platforms[0]
        plugins: list[Json] = [{"clock": {}}, {"memory": {}}, {"reminders": {}}, SUMMARIZE]
        schedule = [{"when": "every 24 hours", "prompt": "Any news?", "to": first.full_id(first.ana)}]
        pid = serve_on(
            stack, platforms, arguments.program, folder, config_for(server, plugins) | {"schedule": schedule}
        )
        for platform in platforms:
            server.script(Reply(Call("set_reminder", {"text": "tea", "when": "in 2 days"})), "Will do.")
            ask(platform, "Remind me of the tea")

        bot = Talk(pid, lambda text: {"text": ask(first, text)})
        time.sleep(SETTLING_SECONDS)
        cpu_before, (early, _) = cpu_seconds(bot), memory_mib(bot)
        time.sleep(arguments.seconds)
        share, (late, _) = (cpu_seconds(bot) - cpu_before) / arguments.seconds, memory_mib(bot)
        if not all("tea" in ask(platform, "/reminders") for platform in platforms):
            sys.exit("the bot has lost a reminder")

    print(f"idle for {arguments.seconds} s: {share:.4%} of a core; resident {early:.2f} MiB, then {late:.2f} MiB")
    return 0 if share < CPU_GOAL and late <= MEMORY_GOAL * early else 1


if __name__ == "__main__":
    sys.exit(main())
