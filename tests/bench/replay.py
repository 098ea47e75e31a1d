#!/usr/bin/env python3
"""Measures how far `confab replay` is from really running the other file, and its time and memory.

    python3 tests/bench/replay.py errors     against a scripted service that counts and caches in its own way
    python3 tests/bench/replay.py llama      against llama.cpp, with a server for each model
    python3 tests/bench/replay.py scale      100,000 imported turns in three shapes, beside a tenth of them

Exits 1 if a change that needs no model's answer is off by more than 5%, or if time or memory grows out of proportion.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from driver import Json, argument_parser, write_bot

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))

from harness import ModelServer
from harness.billing import PRICE, Billing, changes, count_pieces, talk, totals, words
from harness.chat_completions import count_tokens
from local_model import backends, models
from local_model import server as llama_server

GOAL = 0.05
COUNTINGS = {"pieces": count_pieces, "characters": count_tokens}


def run(program: Path, *arguments: str | Path, stdin: str = "") -> list[Json]:
    done = subprocess.run([program, *arguments], input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"confab {arguments[0]} exited with {done.returncode}:\n{done.stderr}{done.stdout[-1000:]}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def really_run(program: Path, bot: Path, lines: list[Json], *, pauses: bool = False) -> Json:
    """With `pauses`, each message waits for the summary before it, as a person's would."""
    for part in [[line] for line in lines] if pauses else [lines]:
        run(program, "batch", bot, "--jobs", "1", stdin="".join(json.dumps(line) + "\n" for line in part))
    sums: Json = totals(run(program, "usage", bot, "--json"))
    return sums


def compare(
    program: Path,
    folder: Path,
    base: Json,
    lines: list[Json],
    changed: Json,
    reset: Callable[[], None],
    only: list[str],
    mark: str = "",
) -> bool:
    def config(number: int, keys: Json) -> Json:
        # A real server remembers the other runs' prompts, so each has its own from the first word on.
        whole: Json = {"system": "Be kind."} | base | keys
        return whole | {"system": f"{mark}{number}. {whole['system']}"}

    bot = write_bot(folder, "bot", config(0, {}))
    recorded = really_run(program, bot, lines)
    print(f"{len(lines)} turns, {recorded['input_tokens']:,} input tokens. The replay's error, and the real change:")
    print(f"{'':<16}{'input tokens':>22}{'cost':>22}{'cached share':>22}")
    met = True
    for number, (name, keys) in enumerate(changed.items(), 1):
        if only and name not in only:
            continue
        reset()
        other = write_bot(folder, f"other{number}", config(number, keys))
        real = really_run(program, other, lines, pauses=name == "summaries")
        if name == "summaries" and real["calls"] == len(lines):
            sys.exit("the real run made no summary")
        variants: list[tuple[str, list[str]]] = [(name, [])]
        if name == "summaries":
            sizes = [
                record["record"]["output_tokens"]
                for record in run(program, "history", "export", other)
                if record.get("record", {}).get("kind") == "side_call"
            ]
            variants += [("  size given", ["--summary-tokens", str(sum(sizes) // len(sizes))])] if sizes else []
        for label, flags in variants:
            after = run(program, "replay", bot, "--with", other, "--json", *flags)[0]["after"]
            errors = {figure: after[figure] / real[figure] - 1 for figure in ("input_tokens", "cost")}
            cells = [f"{error:+.1%} ({real[figure] / recorded[figure] - 1:+.0%})" for figure, error in errors.items()]
            said, truth = (side["cached_input_tokens"] / side["input_tokens"] for side in (after, real))
            print(f"{label:<16}{cells[0]:>22}{cells[1]:>22}{f'{said:.0%}, really {truth:.0%}':>22}", flush=True)
            met = met and (name == "summaries" or max(map(abs, errors.values())) <= GOAL)
    return met


def against_script(program: Path, folder: Path, turns: int, counting: str, only: list[str]) -> bool:
    server = ModelServer()

    def reset() -> None:
        server.default = Billing(COUNTINGS[counting])

    reset()
    main = {"provider": "openai-chat", "url": server.url, "model": "m", "max_context": 16_000, "price": PRICE}
    base = {"models": {"main": main}}
    try:
        return compare(program, folder, base, talk(4, turns // 4), changes(main, turns // 4 * 150), reset, only)
    finally:
        server.close()


def against_llama(program: Path, folder: Path, turns: int, only: list[str]) -> bool:
    model, backend = models.resolve("HuggingFaceTB/SmolLM2-135M-Instruct"), backends.choose(require_llama_server=True)
    # One server would ignore the models' names, and serve each from the other's cache.
    url, other_url = (llama_server.start(backend, model, 2048) for _ in range(2))
    main = {"provider": "openai-chat", "url": url, "model": "local", "options": {"temperature": 0}, "price": PRICE}
    main |= {"max_context": 2048, "max_output": 8, "idle_timeout": "10m"}
    changed = changes(main, turns * 55)
    changed["route"]["models"]["cheap"]["url"] = other_url
    # A summary that runs into max_output fails, and this model does not end one by itself.
    writer = main | {"url": other_url, "max_output": 120, "options": {"temperature": 0, "stop": [".", "\n"]}}
    changed["summaries"]["models"] = {"main": main, "writer": writer}
    changed["summaries"]["plugins"][0]["summarize"]["model"] = "writer"
    # Its chat template drops tools. Only a history that has one can show that, before `memory` adds more.
    tool = {"command": {"name": "tide", "description": words("a tool", 50, 50), "run": ["true"]}}
    recall = {"recall": changed.pop("recall")}
    met = True
    for name, tools, some in ("a", [], changed), ("b", [tool], recall):
        if not only or set(only) & set(some):
            (folder / name).mkdir()
            base = {"models": {"main": main}, "tools": tools}
            met &= compare(program, folder / name, base, talk(1, turns, longest=30), some, lambda: None, only, name)
    return met


def at_scale(program: Path, folder: Path, turns: int, length: int, window: int) -> tuple[float, float]:
    """The seconds of CPU and the peak MiB of one replay."""
    main = {"provider": "openai-chat", "url": "http://127.0.0.1:9/v1", "model": "m", "price": PRICE}
    main["max_context"] = window
    bot = write_bot(folder, f"bot{turns}-{length}", {"system": "Be kind.", "models": {"main": main}})
    other = write_bot(folder, "other", changes(main, window)["route"])
    texts = [(words(seed, 5, 40), words(-seed, 20, 90)) for seed in range(1, 1000)]
    with (folder / "log.jsonl").open("w") as log:
        for first in range(0, turns, length):
            messages = [
                {"role": role, "content": text, "time": 1_700_000_000 + 60 * turn}
                for turn in range(first, min(first + length, turns))
                for role, text in zip(("user", "assistant"), texts[turn % len(texts)], strict=True)
            ]
            print(json.dumps({"user": f"u{first // length // 5}", "messages": messages}), file=log)
    run(program, "history", "import", bot, folder / "log.jsonl")

    start, spent, peak = time.monotonic(), sum(os.times()[2:4]), 0.0
    command: list[str | Path] = [program, "replay", bot, "--with", other, "--json"]
    with (folder / "report").open("w+") as report, subprocess.Popen(command, stdout=report) as process:
        # The peak that wait4 gives would be this script's, from before the exec.
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) / 1024 if status else peak
            time.sleep(0.05)
        report.seek(0)
        assert json.load(report)["after"]["calls"] == turns
    seconds, cpu = time.monotonic() - start, sum(os.times()[2:4]) - spent
    shape = f"{turns:>9,} turns, {min(length, turns):>7,} in a conversation"
    print(f"{shape}: {seconds:6.1f} s, {cpu:6.1f} s of CPU, {peak:4.0f} MiB", flush=True)
    return cpu, peak


def scales(program: Path, folder: Path, turns: int, window: int) -> bool:
    met = True
    for length in (1, 50, turns):
        small, large = (at_scale(program, folder, count, length, window) for count in (turns // 10, turns))
        met = met and large[0] <= 15 * small[0] and large[1] <= 1.5 * small[1]
    return met


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["errors", "llama", "scale"])
    parser.add_argument("--turns", type=int, help="by default 120, 12 and 100,000")
    parser.add_argument("--window", type=int, default=16_000, help="the model's max_context, for `scale`")
    parser.add_argument("--counting", choices=COUNTINGS, default="pieces", help="how the scripted service counts")
    parser.add_argument("--only", nargs="+", default=[], metavar="CHANGE", help="such as trim or recall")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    with tempfile.TemporaryDirectory(prefix="confab-replay-") as name:
        if arguments.part == "errors":
            met = against_script(program, Path(name), arguments.turns or 120, arguments.counting, arguments.only)
        elif arguments.part == "llama":
            met = against_llama(program, Path(name), arguments.turns or 12, arguments.only)
        else:
            met = scales(program, Path(name), arguments.turns or 100_000, arguments.window)
    print("ok" if met else "MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
