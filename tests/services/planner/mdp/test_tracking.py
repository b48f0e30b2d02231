"""The belief in a dynamic world."""

from collections import Counter

import numpy as np
import pytest

from dynamic_features import drawn
from dynamic_worlds import episode, gap
from fogplan import Agent, InvalidInput, World
from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_lab.dynamics import level
from playing import Episode

LEFT, RIGHT, FORWARD = range(3)


def positions_after(world, actions):
    """The belief's entities as probabilities by true cell, after the actions, and the true state."""
    agent, state = Agent(world=World(**world.keys)), world.start
    agent.act(world.observation(state, 7))
    for action in actions:
        state = world.simulator.step(state, action, lambda chances: 0)
        agent.act(world.observation(state, 7), action)
    (x, y), found = world.start.cell, Counter()
    for row in agent.belief.entities:
        found[row.x + x, row.y + y] += row.probability / PROBABILITY_SCALE
    return found, state


def test_a_patrol_is_followed_out_of_view():
    tiles = {"guard": {"moves": "patrol", "deadly": True}}
    world = drawn(
        "####### #>#...# #..g..# #######", {"g": "guard"}, tiles=tiles | {"wall": {"opaque": False}}
    )
    world.start.patrols = frozenset({((3, 2), 0)})
    found, state = positions_after(world, [6, 6, LEFT, LEFT, 6, 6, 6])
    assert found == {cell: 1 for cell, tile in state.grid.items() if tile == "guard"}


def test_a_wanderer_out_of_view_is_spread_over_the_cells_that_it_can_reach():
    tiles = {"bat": {"moves": "random", "deadly": True}}
    world = drawn("####### #.....# #>...b# #.....# #######", {"b": "bat"}, tiles=tiles)
    found, state = positions_after(world, [LEFT, LEFT, 6])
    assert len(found) > 2 and sum(found.values()) == pytest.approx(1, abs=0.01)
    assert any(state.grid[cell] == "bat" for cell in found)


def test_a_view_with_too_many_entities_is_refused():
    image = np.full((20, 20, 3), (6, 0, 0), np.uint8)
    image[1, 1] = 10, 0, 0
    with pytest.raises(InvalidInput, match="more than 256 tiles that move"):
        Agent(world=World(tiles={"ball": {"moves": "random"}})).act(
            {"image": image, "mission": "go to the key"}
        )


def test_described_noise_teaches_no_rule():
    env = level("noise")
    agent = Agent(world=env.truth)
    for seed in range(10, 30):
        Episode(env, agent, seed)
        assert not agent.belief.ledger.rules, f"seed {seed}"


def test_each_tick_rule_sees_the_effects_of_those_before_it():
    wind = {"on": "tick", "carries": "south", "period": 2}
    spikes = {"on": "tick", "tile": "spikes", "ends": "lost", "reward": -1}
    world = drawn(
        "###### #>..G# #s.s.# ######",
        {"s": "spikes"},
        tiles={"spikes": {"walkable": True}},
        rules=[wind, spikes],
    )
    first = next(episode(world, Agent(world=World(**world.keys), costs=True), seed=0))
    assert list(first.decision.returns) == pytest.approx(list(first.values), abs=1e-3)
    assert gap(world) == 0


def test_being_carried_onto_the_goal_meets_the_mission():
    world = drawn(
        "#### #>.# #.G# ####", objective="mission", max_steps=1, rules=[{"on": "tick", "carries": "south"}]
    )
    assert [step.after.ending for step in episode(world, Agent(world=World(**world.keys)), 0)] == ["won"]


def test_the_agent_does_not_wait_for_a_heading_that_an_enclosed_patrol_never_shows():
    tiles = {
        "guard": {"moves": "patrol", "speed": 0.7, "deadly": True, "reward": -1},
        "ice": {"walkable": True},
    }
    world = drawn("##### ##G## #>i## ##g## #####", {"g": "guard", "i": "ice"}, tiles=tiles, step_reward=-0.03)
    assert next(episode(world, Agent(world=World(**world.keys)), seed=0)).action == FORWARD
