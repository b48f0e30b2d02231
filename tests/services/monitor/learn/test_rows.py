"""Findings, written as the rows of a world file."""

from itertools import permutations

import pytest

from fogplan import World
from fogplan_core.belief.examples import Effect
from fogplan_core.belief.ledger import Support
from fogplan_core.world.rows import Rule, Traits
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.conditions import Condition
from fogplan_monitor.learn.hypotheses import Hypothesis
from fogplan_monitor.learn.induction import Finding
from fogplan_monitor.learn.rows import rows_of

WORLD = World(types={"ice": 11}, tiles={"ice": {"walkable": True}})
MOTIONS = ("lands_on", "ice"), ("offset", (2, 0)), ("slides", True), ("carries", "east")


def finding(on, aspect, effect, chance=1):
    hypothesis = Hypothesis(on, False, aspect, (Condition("tile", Tile("ice")),), Effect(*effect), chance)
    return Finding(hypothesis, Support(5), 10)


@pytest.mark.parametrize(("usual", "rare"), list(permutations(MOTIONS, 2)))
def test_a_motion_by_chance_replaces_the_usual_one(usual, rare):
    rows = rows_of((finding("enter", "motion", usual), finding("enter", "motion", rare, 0.2)), WORLD)
    assert World.parse(str(WORLD.with_rows(rows))).declared.rules == (
        Rule("enter", "ice", chance=0.2, **dict([rare])),
        Rule("enter", "ice", **dict([usual])),
    )


@pytest.mark.parametrize(("product", "is_on_entry"), [("empty", True), ("blue ice", False)])
def test_a_reward_on_tick_is_paid_on_entry_only_if_entering_removes_the_tile(product, is_on_entry):
    findings = finding("enter", "becomes", ("becomes", product)), finding("tick", "reward", ("reward", 0.5))
    paying = [row for row in rows_of(findings, WORLD) if row.reward]
    assert paying == [Traits("ice", reward=0.5) if is_on_entry else Rule("tick", "ice", reward=0.5)]
