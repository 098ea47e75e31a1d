"""confab's turns in stores that hold much. In each, the workload's conversations have a full window already."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import measures
from contenders import WINDOW, Contender
from stage import Stage, open_stage
from workload import Prose, Workload, line

MESSAGES = 1_000_000
CONVERSATIONS = 100_000


def _texts() -> Iterator[str]:
    """These repeat, but much too far apart for compression to notice."""
    prose = Prose()
    return itertools.cycle(prose.message() for _ in range(50_000))


def _import_history(stage: Stage, confab: Contender, store: Path, workload: Workload, messages: int) -> None:
    texts, log = _texts(), store.with_name("history.jsonl")
    with log.open("w") as file:
        for number in range(workload.conversations):
            turns = range(messages // workload.conversations // 2)
            history = [{"role": role, "content": next(texts)} for _ in turns for role in ("user", "assistant")]
            print(json.dumps({"conversation": f"c{number}", "messages": history}), file=file)
    program, _, bot = stage.command(confab, store)
    stage.execute([program, "history", "import", bot, "--json", log], [])
    # This turn records each conversation's cut, as a conversation that grew by itself would have.
    measures.run_checked(stage, stage.command(confab, store), Workload(workload.conversations, 1), WINDOW)


def _add_conversations(node: Path, confab: Contender, store: Path, workload: Workload) -> None:
    """Their names sort between those of the workload."""
    texts = _texts()
    lines = [line(f"c{number}", f"m{number} {next(texts)}") for number in range(workload.conversations, CONVERSATIONS)]
    with open_stage(node, Prose().words(1000)) as stage:
        stage.execute(stage.command(confab, store), lines)


@contextlib.contextmanager
def filled(node: Path, stage: Stage, confab: Contender, workload: Workload) -> Iterator[dict[str, Path]]:
    with stage.new_store() as small, stage.new_store() as long, stage.new_store() as wide:
        _import_history(stage, confab, small, workload, WINDOW * workload.conversations)
        _import_history(stage, confab, long, workload, MESSAGES + 2 * workload.conversations)
        measures.copy_store(small, wide)
        _add_conversations(node, confab, wide, workload)
        yield {"small": small, "messages": long, "conversations": wide}


def cost(stage: Stage, confab: Contender, workload: Workload, template: Path) -> measures.Figures:
    idle = measures.idle_cpu_seconds(stage, confab)
    with stage.new_store() as store:
        measures.copy_store(template, store)
        run = measures.run_checked(stage, stage.command(confab, store), workload, WINDOW)
    return {
        "large_cpu_ms": 1000 * (run.cpu_seconds - idle) / workload.turns,
        "large_peak_mib": run.peak_mib,
        "large_first_ms": measures.first_request_ms(stage, confab, template),
    }
