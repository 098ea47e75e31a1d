#!/usr/bin/env python3
"""Measures the routes that the page and the desk call, in a small store and in a large one.

The small one has 100 conversations of the last 30 days, and one of 20 turns. The large one has those 100, older ones up
to --conversations, and one of --turns turns, of which every fiftieth was undone. Both are imported, into a folder in
memory if there is one, and then served side by side, once their compactions are over. Exits 1 if a route takes over
twice as long in the large store. `/earlier` is exempt, since its answer has a range for each undo.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from driver import Json, prose

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Bot, ModelServer, Program
from harness.confab_routes import ok
from harness.files import cpu_nanoseconds, is_asleep
from harness.serving import Client, Serving

GOAL = 2.0
FEW_CONVERSATIONS, FEW_TURNS = 100, 20
SETTLING_READS = 24
NOW = datetime.now(UTC)
TEXTS = [prose(seed, 200) for seed in range(64)]
USAGE = {"input_tokens": 900, "cached_input_tokens": 600, "output_tokens": 50}
ENDING = {"kind": "turn_end", "status": "completed", "model": "main", "usage": USAGE, "changes": []}


def conversation(name: str, turns: int, days_ago: float) -> Iterator[Json]:
    """Its lines in an export."""
    stamp = (NOW - timedelta(days=days_ago)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    yield {"scope": {"user": "ana", "conversation": name}}
    seq = 0
    for turn in range(1, turns + 1):
        content = [{"type": "text", "text": TEXTS[turn % len(TEXTS)]}]
        bodies: list[Json] = [
            {"kind": "turn_start"},
            *({"kind": "message", "role": role, "content": content} for role in ("user", "assistant")),
            ENDING | {"calls": [{"model": "main", **USAGE, "cost": 0.001}], "first_word_ms": 300 + turn % 500},
        ]
        if turn % 50 == 25:
            bodies.append({"kind": "retraction", "from": seq + 1})
        for body in bodies:
            seq += 1
            yield {"record": {"seq": seq, "turn": turn, "time": stamp} | body}
    yield {"end": "scope", "records": seq, "entries": 0, "revision": seq}


def export(conversations: int, turns: int) -> Iterator[Json]:
    yield {"confab_export": 1, "bot": "bot"}
    for number in range(conversations):
        days_ago = number * 0.28 if number < FEW_CONVERSATIONS else 40 + 1000 * number / conversations
        yield from conversation(f"c{number * 7919 % 1_000_003}", 1, days_ago)
    yield from conversation("long", turns, 35)
    yield {"end": "export", "scopes": conversations + 1}


def serve(program: Program, url: str, store: str, name: str, conversations: int, turns: int) -> Serving:
    model = {"provider": "openai-chat", "url": url, "model": "m", "max_context": 8000}
    config = {"name": "bot", "models": {"main": model}, "users": {"ana": {"operator": True}}}
    bot = Bot(program, program.folder / f"{name}.yaml", config | {"store": {"type": store, "path": name}})
    file = program.folder / f"{name}.jsonl"
    with file.open("w") as out:
        out.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in export(conversations, turns))
    bot.run("history import", file, code=0, timeout=3600)
    file.unlink()
    return Serving(bot)


def routes(client: Client, turns: int) -> dict[str, str]:
    bot = "/confab/bots/bot"
    long, cursor = f"{bot}/conversations/long", ok(client.get(f"{bot}/conversations?limit=60"))["next"]
    return {
        "first page of a user's list": f"{bot}/conversations",
        "a later page": f"{bot}/conversations?cursor={cursor}",
        "first page of everyone's list": f"{bot}/conversations?all=true",
        "figures of 30 days": f"{bot}/figures?days=30&by=day,model",
        "a conversation's heading": long,
        "its latest turns": f"{long}/turns",
        "8 turns before its middle": f"{long}/turns?limit=8&before={turns // 2}",
        "8 turns after its middle": f"{long}/turns?limit=8&after={turns // 2}",
        "what stood before its middle": f"{long}/turns/{turns // 2}/earlier",
    }


def milliseconds(client: Client, path: str) -> float:
    start = time.perf_counter()
    response = client.get(path)
    took = time.perf_counter() - start
    ok(response)
    return 1000 * took


def cpu_time(serving: Serving) -> int:
    return int(cpu_nanoseconds(serving.process.pid))


def first_sum(client: Client) -> float:
    """Waits until all that was imported is in the daily sums, which may take longer than a client waits."""
    start = time.perf_counter()
    while True:
        try:
            ok(client.get("/confab/bots/bot/figures"))
            return time.perf_counter() - start
        except TimeoutError:
            continue


def let_rest(serving: Serving) -> float:
    """Summing removes a key for each conversation, and the first reads across those have the store compact them."""
    start = time.perf_counter()
    for _ in range(SETTLING_READS):
        ok(serving.client().get("/confab/bots/bot/figures"))
        # A `json` store merges its files at a write.
        ok(serving.client().request("PATCH", "/confab/bots/bot/conversations/long", {"title": "Long"}))
        idle_looks = 0
        while idle_looks < 5:
            time.sleep(0.02)
            idle_looks = idle_looks + 1 if is_asleep(serving.process.pid) else 0
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--store", choices=["rocksdb", "json"], default="rocksdb")
    parser.add_argument("--repeats", type=int, default=41)
    parser.add_argument("--folder", type=Path, default=Path("/dev/shm") if Path("/dev/shm").is_dir() else None)
    options = parser.parse_args()
    sizes = {"small": (FEW_CONVERSATIONS, FEW_TURNS), "large": (options.conversations, options.turns)}
    server = ModelServer()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        program = Program(Path(folder), server.port)
        try:
            servings = [serve(program, server.url, options.store, name, *size) for name, size in sizes.items()]
            clients = [serving.client() for serving in servings]
            print(f"Summing the imported history, once: {[first_sum(client) for client in clients][1]:.1f} s")
            print(f"{SETTLING_READS} reads, each awaiting the compactions: {[let_rest(s) for s in servings][1]:.1f} s")
            paths = [routes(client, turns) for client, (_, turns) in zip(clients, sizes.values(), strict=True)]
            print(f"{'median ms':<32}{'small':>8}{'large':>8}{'ratio':>8}{'of CPU':>8}")
            worst = 0.0
            for name in paths[0]:
                before = [cpu_time(serving) for serving in servings]
                # In turns, so that both meet the same load.
                pairs = [
                    [milliseconds(client, each[name]) for client, each in zip(clients, paths, strict=True)]
                    for _ in range(options.repeats)
                ]
                small, large = (statistics.median(times) for times in zip(*pairs, strict=True))
                used = [cpu_time(serving) - start for serving, start in zip(servings, before, strict=True)]
                print(f"{name:<32}{small:>8.2f}{large:>8.2f}{large / small:>8.2f}{used[1] / used[0]:>8.2f}")
                if not paths[0][name].endswith("/earlier"):
                    worst = max(worst, large / small)
        finally:
            program.close()
            server.close()
    return 0 if worst <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
