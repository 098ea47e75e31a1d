#!/usr/bin/env python3
"""Measures how many prompt tokens a real llama-server processes with the default trim, and with a sliding window.

    python3 scripts/local_model --require-llama-server --model HuggingFaceTB/SmolLM2-135M-Instruct --context 1500 \\
      -- python3 tests/bench/llama_cache.py

Exits 1 unless the sliding window takes at least five times as many.

It takes 60 turns of 50 tokens.
"""

import os
import sys
import tempfile
from pathlib import Path

from driver import argument_parser, prose, talk, write_bot

GOAL = 5
WINDOW = 1500
# With the chat template's own, these make a turn of about 50 tokens.
MESSAGE_CHARACTERS = 160
MAX_OUTPUT = 12


def processed_tokens(program: Path, folder: Path, url: str, cut_to: float | None, turns: int) -> int:
    """The prompt tokens that the server, by its own account, did not find in its cache."""
    name = "default" if cut_to is None else "sliding"
    model = {"provider": "openai-chat", "url": url, "model": "local", "options": {"temperature": 0}}
    config = {
        # The server may remember the other run's prompts, so each run has its own from the first word on.
        "system": f"{name.title()} is your name.",
        "models": {"local": model | {"max_context": WINDOW, "max_output": MAX_OUTPUT, "idle_timeout": "10m"}},
        "plugins": ["trim" if cut_to is None else {"trim": {"cut_to": cut_to}}],
    }
    with talk(program, write_bot(folder, name, config)) as bot:
        usages = [bot.say(prose(turn, MESSAGE_CHARACTERS))["usage"] for turn in range(turns)]
    sizes = [usage["input_tokens"] for usage in usages]
    processed = sum(sizes) - sum(usage.get("cached_input_tokens", 0) for usage in usages)
    print(
        f"{name:<8} {(sizes[10] - sizes[0]) / 10:.0f} tokens a turn, largest prompt {max(sizes):,}: "
        f"{processed:,} of {sum(sizes):,} prompt tokens processed",
        flush=True,
    )
    return int(processed)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=60)
    arguments = parser.parse_args()
    url = os.environ.get("CONFAB_LOCAL_URL")
    if not url or arguments.turns <= 10:
        parser.error("this needs CONFAB_LOCAL_URL, which scripts/local_model sets, and more than 10 turns")

    with tempfile.TemporaryDirectory(prefix="confab-llama-") as name:
        default, sliding = (
            processed_tokens(arguments.program, Path(name), url, cut_to, arguments.turns) for cut_to in (None, 1)
        )
    met = sliding >= GOAL * default
    print(f"{sliding / default:.1f} times fewer with the default  {'ok' if met else f'UNDER {GOAL}x'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
