#!/usr/bin/env python3
"""Times in Chromium how long the page takes to open a conversation of 20 turns, and one of --turns.

The time is the browser's own, from the start of a reload until the frame after the one that shows the last reply. The
stores are those of listing.py. Exits 1 if the long one takes over 1.25 times as long. It needs what
tests/outside/web does.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from driver import argument_parser

ROOT = Path(__file__).resolve().parents[2]
GOAL = 1.25
WATCH = """
new MutationObserver((_, observer) => {
  if (!document.querySelector(".turn:last-of-type .prose")) return;
  observer.disconnect();
  requestAnimationFrame(() => requestAnimationFrame(() => (window.openedAfter = performance.now())));
}).observe(document, { childList: true, subtree: true });
"""


def milliseconds_to_open(page: Any) -> float:
    page.reload()
    # The page's content policy forbids the script with which Playwright would wait.
    while not (took := page.evaluate("window.openedAfter")):
        page.wait_for_timeout(50)
    return float(took)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    # The harness reads this when it is imported.
    os.environ["CONFAB"] = str(options.program)
    sys.path += [str(ROOT / folder) for folder in ("tests/e2e", "tests/outside/web", "scripts")]
    from chromium import launch_chromium
    from harness import ModelServer, Program
    from listing import FEW_CONVERSATIONS, FEW_TURNS, TEXTS, serve
    from page_steps import expect, replies, sign_in

    sizes = (FEW_TURNS, options.turns)
    server = ModelServer()
    with tempfile.TemporaryDirectory() as folder, launch_chromium() as browser:
        program = Program(Path(folder), server.port)
        try:
            pages = []
            for turns in sizes:
                serving = serve(program, server.url, "rocksdb", f"of-{turns}", FEW_CONVERSATIONS, turns)
                page = browser.new_page()
                page.add_init_script(WATCH)
                page.goto(f"{serving.url}/#bot=bot&c=long")
                sign_in(page, serving.keys["ana"])
                expect(replies(page).last).to_have_text(TEXTS[turns % len(TEXTS)])
                pages.append(page)
            # In turns, so that both meet the same load.
            pairs = [[milliseconds_to_open(page) for page in pages] for _ in range(options.repeats)]
            shown = [replies(page).count() for page in pages]
        finally:
            program.close()
            server.close()
    medians = [statistics.median(times) for times in zip(*pairs, strict=True)]
    for turns, median, count in zip(sizes, medians, shown, strict=True):
        print(f"{turns:>7,} turns: opens in {median:.0f} ms, with {count} replies on the page")
    print(f"ratio {medians[1] / medians[0]:.2f}; the goal is {GOAL}")
    return 0 if medians[1] <= GOAL * medians[0] else 1


if __name__ == "__main__":
    sys.exit(main())
