"""A few days of the year that docs/simulation.md describes."""

import pytest
from year.ledger import Broken
from year.life import Plan, run

# A sanitizer's library must come before the one that moves the clock.
pytestmark = pytest.mark.unsanitized


def test_a_week_with_everything_on_loses_and_doubles_nothing_and_leaves_nothing_behind(tmp_path):
    counts = run(Plan(days=7, retention_days=2, fault_chance=0.15), tmp_path)

    assert counts["kills"] > 0 and counts["spans of turns"] > 0 and counts["calls replayed"] > 0


def test_the_checks_notice_a_message_that_is_stored_twice(tmp_path):
    with pytest.raises(Broken, match="^doubled"):
        run(Plan(days=1, fault_chance=0, sabotage="double"), tmp_path)
