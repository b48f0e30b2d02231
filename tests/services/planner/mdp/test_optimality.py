"""The agent against exact value iteration, on random small worlds with a full view."""

from itertools import filterfalse
from statistics import fmean

import pytest

from dynamic_features import FEATURES, random_world
from dynamic_worlds import CLOSE, episode, gap
from fogplan import Agent, World
from simulator.state import next_to


def check_gaps(worlds):
    gaps = {seed: gap(world) for seed, world in enumerate(worlds)}
    far = {seed: round(each, 3) for seed, each in gaps.items() if each > CLOSE}
    assert fmean(gaps.values()) <= 0.02, far
    assert len(far) <= len(gaps) / 20, far


@pytest.fixture(scope="module")
def twenty():
    return [random_world(seed) for seed in range(20)]


def test_the_return_is_near_the_optimum_on_twenty_worlds(twenty):
    check_gaps(twenty)


def test_the_chance_of_a_win_is_near_the_optimum_on_twenty_worlds():
    check_gaps(random_world(seed, "mission") for seed in range(20))


@pytest.mark.slow
def test_the_return_is_near_the_optimum_on_200_worlds():
    met = set()

    def worlds():
        for world in map(random_world, range(200)):
            met.update(world.features)
            yield world

    check_gaps(worlds())
    assert met == {*FEATURES, "compass"}


def hides_a_heading(world):
    """Whether a patrol is enclosed. The optimum then knows its heading, which no view shows."""
    grid = world.start.grid
    guards = (cell for cell, tile in grid.items() if tile == "guard")
    return any(all(grid[next_to(cell, way)] != "empty" for way in range(4)) for cell in guards)


def test_the_expected_returns_are_the_optimal_action_values(twenty):
    for world in filterfalse(hides_a_heading, twenty):
        first = next(episode(world, Agent(world=World(**world.keys), costs=True), seed=0))
        assert list(first.decision.returns) == pytest.approx(list(first.values), abs=CLOSE), world.features


def test_the_belief_tracks_hidden_counters():
    worlds = (world for world in map(random_world, range(30)) if "counters" in world.keys)
    hidden = [world for world in worlds if not world.observed]
    assert hidden
    for world in hidden:
        agent = Agent(world=World(**world.keys))
        for step in episode(world, agent, seed=0):
            assert agent.belief.counters == step.state.counters, world.features
