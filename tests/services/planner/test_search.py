"""The two-level search, judged by the flat one and by the simulator."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent
from fogplan_lab.worlds import from_picture
from fogplan_planner.reference import ReferenceProblem
from fogplan_planner.search.records import EXACT, FOUND, FULL, GAVE_UP, NO_PLAN
from playing import Episode, make, seeded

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


def problem_of(env):
    """The whole goal of a world that is seen whole."""
    agent = Agent(node_budget=1)
    agent.act(FullyObsWrapper(env).reset(seed=0)[0])
    return ReferenceProblem(agent.belief, want=(1 << len(agent.belief.goal.clauses)) - 1)


def wins(env, actions):
    env.reset(seed=0)
    return any(env.step(action)[1] > 0 for action in actions)


@pytest.mark.slow
@seeded(150)
@given(st.integers(0, 10**6), st.sampled_from(MISSIONS))
def test_it_solves_what_the_flat_search_solves_and_unpruned_is_as_short(seed, mission):
    env = small_world(seed, mission)
    problem = problem_of(env)
    flat, exact, full = problem.flat(), problem.fast(EXACT), problem.fast(FULL)
    assert flat.ending == exact.ending == full.ending != GAVE_UP
    assert len(exact.actions) == len(flat.actions)
    if flat.ending == FOUND:
        assert problem.relaxed_steps() is not None
        assert all(wins(env, result.actions) for result in (flat, exact, full))
        assert Episode(FullyObsWrapper(env)).won


def test_small_worlds_are_of_both_kinds():
    endings = [problem_of(small_world(seed, MISSIONS[3])).flat().ending for seed in range(20)]
    assert min(endings.count(FOUND), endings.count(NO_PLAN)) >= 4


@pytest.mark.parametrize("limit", [{"budget": 50}, {"stop": 1}])
def test_a_search_that_is_cut_short_does_not_claim_there_is_no_plan(limit):
    result = problem_of(make("MiniGrid-BlockedUnlockPickup-v0")).fast(FULL, **limit)
    assert result.ending == GAVE_UP
    assert result.nodes <= limit.get("budget", 1)


def test_unlock_pickup_takes_at_most_8000_nodes_an_episode():
    env = make("MiniGrid-UnlockPickup-v0")
    for seed in range(30):
        episode = Episode(env, seed=seed)
        assert episode.won
        assert 0 < sum(decision.nodes for decision in episode.decisions) <= 8000
