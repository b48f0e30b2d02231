"""The two-level search, judged by the flat one and by the simulator."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent
from fogplan_core.belief.ledger import Rule, RuleKind
from fogplan_core.rules import rule_table
from fogplan_lab.worlds import from_picture
from fogplan_planner.caution import EVERYTHING, restricted
from fogplan_planner.clauses import agenda_for
from fogplan_planner.fields import spread_relaxed
from fogplan_planner.flat import flat_search
from fogplan_planner.relevance import within_reach
from fogplan_planner.scene import scene_of
from fogplan_planner.search import Breadth, Ending, search
from playing import Episode, make, seeded

BUDGET = 1_000_000
MISSIONS = [
    "get to the green goal square",
    "pick up the ball",
    "open the door",
    "put the key next to the ball",
    "go to the ball and open the door",
    "pick up the key, then go to the door",
    "put the ball next to the door after you go to the key",
]


def small_world(seed, mission):
    dice = random.Random(seed)
    things = [
        dice.choice(">v<^"),
        "k",
        "o",
        dice.choice("LLD/"),
        "G" if "goal" in mission else dice.choice(".b"),
    ]
    cells = [*things, *dice.choices("#~.", weights=(4, 1, 5), k=7)]
    dice.shuffle(cells)
    rows = ["#" + "".join(cells[first : first + 4]) + "#" for first in (0, 4, 8)]
    return from_picture(" ".join(["######", *rows, "######"]), mission)


class Problem:
    """The whole goal of a world that is seen whole."""

    def __init__(self, env, rules=()):
        agent = Agent(node_budget=1)
        agent.act(FullyObsWrapper(env).reset(seed=0)[0])
        agenda = agenda_for(agent.belief.goal)
        self.rules, self.table, self.want = rule_table(rules), agenda.table, agenda.complete
        self.scene = restricted(
            scene_of(agent.belief, self.table), agent.belief, self.table, self.want, EVERYTHING, False
        )
        cells, height, start, hand, _, _ = self.scene
        self.relaxed, _ = spread_relaxed(rule_table(), cells, height, start, hand, BUDGET)
        self.passes_relaxed_test = (
            within_reach(self.rules, cells, height, hand, self.relaxed, self.table, self.want, start)[0]
            == self.want
        )

    def flat(self):
        return flat_search(self.rules, self.scene, self.table, 0, self.want, BUDGET)

    def two_level(self, breadth, budget=BUDGET, stop=0):
        flag = np.array([stop], np.uint8)
        return search(self.rules, self.scene, self.relaxed, self.table, 0, self.want, breadth, budget, flag)


def wins(env, actions):
    env.reset(seed=0)
    return any(env.step(action)[1] > 0 for action in actions)


@seeded(150)
@given(st.integers(0, 10**6), st.sampled_from(MISSIONS))
def test_it_solves_what_the_flat_search_solves_and_unpruned_is_as_short(seed, mission):
    env = small_world(seed, mission)
    problem = Problem(env)
    flat, exact, full = problem.flat(), problem.two_level(Breadth.EXACT), problem.two_level(Breadth.FULL)
    assert flat.ending == exact.ending == full.ending != Ending.GAVE_UP
    assert len(exact.actions) == len(flat.actions)
    if flat.ending == Ending.FOUND:
        assert problem.passes_relaxed_test
        assert all(wins(env, result.actions) for result in (flat, exact, full))
        assert Episode(FullyObsWrapper(env)).won


@seeded(30)
@given(st.integers(0, 10**6), st.sampled_from([Rule(RuleKind.STRIDE, value=2), Rule(RuleKind.KEY_USED_UP)]))
def test_both_searches_follow_a_corrected_rule_alike(seed, rule):
    problem = Problem(small_world(seed, MISSIONS[seed % 4]), (rule,))
    flat, exact = problem.flat(), problem.two_level(Breadth.EXACT)
    assert (exact.ending, len(exact.actions)) == (flat.ending, len(flat.actions))


def test_small_worlds_are_of_both_kinds():
    endings = [Problem(small_world(seed, MISSIONS[3])).flat().ending for seed in range(20)]
    assert min(endings.count(Ending.FOUND), endings.count(Ending.NO_PLAN)) >= 4


@pytest.mark.parametrize("limit", [{"budget": 50}, {"stop": 1}])
def test_a_search_that_is_cut_short_does_not_claim_there_is_no_plan(limit):
    result = Problem(make("MiniGrid-BlockedUnlockPickup-v0")).two_level(Breadth.FULL, **limit)
    assert result.ending == Ending.GAVE_UP
    assert result.nodes <= limit.get("budget", 1)


def test_unlock_pickup_takes_at_most_8000_nodes_an_episode():
    env = make("MiniGrid-UnlockPickup-v0")
    for seed in range(30):
        episode = Episode(env, seed=seed)
        assert episode.won
        assert 0 < sum(decision.nodes for decision in episode.decisions) <= 8000
