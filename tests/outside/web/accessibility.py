"""Checks a page with axe-core, which is installed in the cache folder."""

import functools
from pathlib import Path

from node_tools import ensure

MANIFEST = Path(__file__).with_name("package.json")
RUN = """async (options) => {
  const { violations } = await axe.run(document, { resultTypes: ["violations"], preload: false, ...options });
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
}"""


@functools.cache
def axe_source():
    return (ensure(MANIFEST).folder / "node_modules" / "axe-core" / "axe.min.js").read_text()


def check_accessible(page, schemes=("light", "dark")):
    """Fails unless what `page`, or a frame, shows now passes axe's default rules and that for the size of targets.

    A page is checked in each of the colour schemes; in all but the first, only for contrast.
    """
    # The page's content policy allows no script tag of ours.
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {axe_source()} }}")
    tab = getattr(page, "page", page)
    faults = []
    for place, scheme in enumerate(schemes):
        tab.emulate_media(color_scheme=scheme)
        options = {"runOnly": ["color-contrast"]} if place else {"rules": {"target-size": {"enabled": True}}}
        faults += [f"{scheme}: {fault}" for fault in page.evaluate(RUN, options)]
    tab.emulate_media(color_scheme="null")
    assert not faults, "\n".join(faults)
