"""The fallback order, and episodes that need the rows which no registered level does."""

import re
from pathlib import Path

from fogplan import Agent, World
from fogplan_core.world.tables import MAY_BE_IRREVERSIBLE
from fogplan_lab.shocks import Shock
from fogplan_lab.worlds import from_picture
from fogplan_planner.policy.fallbacks import FALLBACKS
from playing import DROP, PICKUP, Episode

MANUAL = Path(__file__).parents[4] / "docs/explanation/planner.md"
NAMES = [row.name for row in FALLBACKS]


def test_nothing_irreversible_is_tried_before_the_complete_search():
    first, *later = FALLBACKS[NAMES.index("pursue or explore") :]
    assert (first.risks, first.allows) == (0, 0)
    assert next(row for row in later if row.allows & MAY_BE_IRREVERSIBLE).after_complete_search


def test_the_manual_lists_the_rows_in_their_order():
    table = MANUAL.read_text().partition("| Fallback |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| ([a-z ]+) \|", table, re.MULTILINE) == NAMES


class Leaving(Shock):
    """The ball at (3, 1) goes away after 40 steps."""

    def begin(self):
        self.steps = 0

    def before(self, action):
        self.steps += 1
        if self.steps == 40:
            self.world.grid.set(3, 1, None)
        return action


def test_it_waits_for_something_that_moves_to_leave_a_corridor():
    world = World(tiles={"ball": {"moves": True, "portable": False}})
    episode = Episode(Leaving(from_picture("###### #>.oG# ######")), Agent(world=world))
    assert episode.won and None not in [decision.action for decision in episode.decisions]


def test_containers_are_opened_before_all_is_taken_to_be_found():
    env = from_picture("###### #>o..# #...x# ######", legend={"x": "grey box with red ball"})
    episode = Episode(env, Agent(mission="pick up all the balls"))
    assert episode.actions.count(PICKUP) == 2 and DROP in episode.actions
