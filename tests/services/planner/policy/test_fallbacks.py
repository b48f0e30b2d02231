"""The fallback order: what the table promises, and that the manual shows it as it is."""

import re
from pathlib import Path

from fogplan_core.world.tables import COMMITTING
from fogplan_planner.policy.fallbacks import FALLBACKS

MANUAL = Path(__file__).parents[4] / "docs/planner.md"
AFTER_THE_FIRST_SEARCH = FALLBACKS[[row.name for row in FALLBACKS].index("pursue or explore") :]


def test_the_first_search_takes_no_risk_and_commits_to_nothing():
    first = AFTER_THE_FIRST_SEARCH[0]
    assert (first.risks, first.allows, first.irreversible) == (0, 0, False)


def test_the_first_row_that_may_commit_waits_for_the_complete_search():
    assert next(row for row in AFTER_THE_FIRST_SEARCH if row.allows & COMMITTING).irreversible


def test_the_manual_lists_the_rows_in_their_order():
    names = [row.name for row in FALLBACKS]
    listed = re.findall(r"^\| ([a-z ]+) \|", MANUAL.read_text().partition("| Fallback |")[2], re.MULTILINE)
    assert listed[: len(names)] == names
