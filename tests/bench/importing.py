#!/usr/bin/env python3
"""Measures the time and peak memory of importing a generated export, with its indexing, and of importing it again.

The exports are ChatGPT's, as JSON and as a zip, ChatGPT's with a single conversation, and one Telegram chat. Each needs
some four times its size on disk, under TMPDIR. Exits 1 if an import takes more than 100 MiB, or a message is missing.
"""

import json
import subprocess
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from driver import argument_parser, prose, write_bot

GOAL_MIB = 100
START = 1_500_000_000
MODELS = {"main": {"provider": "openai-chat", "url": "http://127.0.0.1:1/v1", "model": "m", "max_context": 8192}}


def write_chatgpt(file: TextIO, size: int, per_conversation: int) -> int:
    """Gives the number of messages, as `write_telegram` does."""
    texts = [prose(seed, (150, 1500)[seed % 2]) for seed in range(2000)]
    count = written = 0
    while written < size:
        file.write(f'{"," if count else "["}{{"title": "Chat {count}", "id": "c{count}", "mapping": {{')
        parent = None
        for _ in range(per_conversation):
            key = str(uuid.UUID(int=count))
            message = {
                "id": key,
                "author": {"role": ("user", "assistant")[count % 2], "name": None, "metadata": {}},
                "create_time": START + count,
                "content": {"content_type": "text", "parts": [f"{texts[count % 2000]} w{count}x"]},
                "status": "finished_successfully",
                "metadata": {"model_slug": "gpt-4o", "finish_details": {"type": "stop"}, "citations": []},
                "recipient": "all",
            }
            node = json.dumps({"id": key, "message": message, "parent": parent, "children": []})
            written += file.write(f'{"," if parent else ""}"{key}": {node}')
            parent, count = key, count + 1
            if written >= size:
                break
        file.write(f'}}, "current_node": "{parent}"}}')
    file.write("]")
    return count


def write_telegram(file: TextIO, size: int) -> int:
    texts = [prose(seed, 80) for seed in range(2000)]
    count, written = 0, file.write('{"name": "Bob", "type": "personal_chat", "id": 2, "messages": [')
    while written < size:
        text = f"{texts[count % 2000]} w{count}x"
        message = {"id": 3 * count, "type": "message", "date_unixtime": str(START + count)}
        message |= {"from": ("Ana", "Bob")[count % 2], "from_id": f"user{1 + count % 2}", "text": text}
        message |= {"text_entities": [{"type": "plain", "text": text}]}
        written += file.write(("," if count else "") + json.dumps(message, indent=1))
        count += 1
    file.write("]}")
    return count


def measure(program: Path, bot: Path, export: Path) -> tuple[int, float, float]:
    """The messages added, the seconds, and the peak in MiB."""
    report = bot.with_suffix(".time")
    command = ["time", "-f", "%e %M", "-o", report, program, "history", "import", bot, export, "--json"]
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(bot.parent), "TMPDIR": str(bot.parent)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"the import failed:\n{result.stderr}")
    seconds, kib = report.read_text().split()
    return json.loads(result.stdout)["messages"], float(seconds), int(kib) / 1024


WRITERS: dict[str, Callable[[TextIO, int], int]] = {
    "json": lambda file, size: write_chatgpt(file, size, 20),
    "zip": lambda file, size: write_chatgpt(file, size, 20),
    "one-conversation": lambda file, size: write_chatgpt(file, size, sys.maxsize),
    "telegram": write_telegram,
}


def run(program: Path, kind: str, size: int, store: str) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export = folder / "conversations.json"
        with export.open("w") as file:
            count = WRITERS[kind](file, size)
        if kind == "zip":
            with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(export, export.name)
            export.unlink()
            export = folder / "export.zip"
        bot = write_bot(folder, "bot", {"models": MODELS}, store)
        added, seconds, peak = measure(program, bot, export)
        doubled, seconds_again, peak_again = measure(program, bot, export)
    print(
        f"{kind}: {size / 1e6:.0f} MB, {added:,} of {count:,} messages in {seconds:.1f} s and {peak:.0f} MiB; "
        f"again {doubled} in {seconds_again:.1f} s and {peak_again:.0f} MiB",
        flush=True,
    )
    return (added, doubled) == (count, 0) and max(peak, peak_again) <= GOAL_MIB


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--only", choices=WRITERS, action="append")
    parser.add_argument("--store", choices=("rocksdb", "json"), default="rocksdb")
    arguments = parser.parse_args()
    program, size = arguments.program.resolve(), arguments.megabytes * 10**6
    results = [run(program, kind, size, arguments.store) for kind in arguments.only or WRITERS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
