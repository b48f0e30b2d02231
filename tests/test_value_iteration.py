"""The independent simulator and its value iteration, against values worked out by hand and by sampling."""

import random
from statistics import fmean, stdev

import pytest

from dynamic_features import DEADLY, LOSES, drawn, random_world
from simulator import HEADINGS, distribution, sampler

COMPASS = [*HEADINGS, "nothing"]
LEDGE = "#### #>G# #~## ####"
GATE = "####### #>bXG.# #######"
GATE_TILES = {"legend": {"b": "button", "X": "gate"}, "tiles": {"button": {"walkable": True}}}
OPENS = {"on": "enter", "tile": "button", "every": "gate", "turns_into": "empty"}


def outcomes(world, action, of, state=None):
    """The probability of each value of `of(state)` after an action."""
    simulator, found = world.simulator, {}
    number = simulator.actions.index(action)
    for chance, after in distribution(lambda draw: simulator.step(state or world.start, number, draw)):
        found[of(after)] = found.get(of(after), 0) + chance
    return found


def after(world, *actions):
    state, simulator = world.start, world.simulator
    for action in actions:
        state = simulator.step(state, simulator.actions.index(action))
    return state


def test_chances_are_shares_of_one_draw():
    rules = [{"on": "step", "chance": 0.1, "veers": "right"}, {"on": "step", "chance": 0.3, "veers": "left"}]
    world = drawn(LEDGE, rules=rules, max_steps=2)
    assert outcomes(world, "forward", lambda state: state.ending) == pytest.approx(
        {"lost": 0.1, "": 0.3, "won": 0.6}
    )
    assert world.solution.optimum == pytest.approx(0.5 + 0.3 * 0.5)


@pytest.mark.parametrize(("named", "optimum"), [({}, 0.6 - 0.1), ({"noise_action": "south"}, 0.0)])
def test_action_noise_replaces_the_action(named, optimum):
    world = drawn(LEDGE, actions=COMPASS, action_noise=0.5, max_steps=1, **named)
    assert world.solution.optimum == pytest.approx(optimum)


@pytest.mark.parametrize(("delay", "steps"), [({}, 3), ({"after": 1}, 4), ({"after": 4}, 7)])
def test_a_delay_is_waited_out_and_every_step_pays(delay, steps):
    world = drawn(GATE, **GATE_TILES, rules=[OPENS | delay], step_reward=-0.01)
    assert world.solution.optimum == pytest.approx(1 - 0.01 * steps)


def test_a_change_is_undone_once_the_agent_is_off_it():
    world = drawn("####### #>bX.G# #######", **GATE_TILES, rules=[OPENS | {"lasts": 2}], actions=COMPASS)
    assert after(world, "east", "nothing").grid[3, 1] == "empty"
    assert after(world, "east", "nothing", "nothing").grid[3, 1] == "gate"
    assert after(world, "east", "east", "nothing", "nothing").grid[3, 1] == "empty"
    assert after(world, "east", "east", "nothing", "east").grid[3, 1] == "gate"


@pytest.mark.parametrize(("charge", "optimum"), [(2, -1), (3, 1)])
def test_tick_rules_run_in_order_unless_the_step_has_ended(charge, optimum):
    rules = [{"on": "tick", "adds": {"charge": -1}}, {"on": "tick", "below": {"charge": 1}, **LOSES}]
    world = drawn("###### #>..G# ######", rules=rules, counters={"charge": {"start": charge}})
    assert world.solution.optimum == optimum


def test_once_pays_the_first_time_only():
    rules = [{"on": "enter", "tile": "button", "reward": 0.25, "once": True}]
    assert drawn(GATE, **GATE_TILES, rules=rules).solution.optimum == 0.25


@pytest.mark.parametrize(
    ("moves", "cells"),
    [
        ("chase", {(1, 2): 0.25, (2, 1): 0.25}),
        ("flee", {(3, 2): 0.5}),
        ("random", {(1, 2): 1 / 6, (2, 1): 1 / 6, (3, 2): 1 / 6}),
        ("patrol", {(1, 2): 0.125, (2, 1): 0.25, (3, 2): 0.125}),
    ],
)
def test_entities_move_by_their_behaviour(moves, cells):
    tiles = {"beast": {"moves": moves, "speed": 0.5, **DEADLY}}
    world = drawn("##### #>..# #.e.# #####", {"e": "beast"}, tiles=tiles, max_steps=1)
    where = outcomes(world, "done", lambda state: next(c for c in state.grid if state.grid[c] == "beast"))
    assert where == pytest.approx(cells | {(2, 2): 0.5})


def test_the_first_action_does_not_know_a_patrols_heading():
    """Only the heading east kills. An agent that knew the heading would wait then, and lose nothing."""
    tiles = {"guard": {"moves": "patrol", **DEADLY}}
    picture = "##### #..># #.e.# #...# #####"
    rules = [{"on": "step", "reward": 0.1}]
    world = drawn(
        picture, {"e": "guard"}, tiles=tiles, rules=rules, actions=["south", "nothing"], max_steps=1
    )
    assert world.solution.action_values(world.start) == pytest.approx([0.1 - 0.25, 0])


@pytest.mark.parametrize("seed", range(8))
def test_the_greedy_policy_earns_the_optimum_when_sampled(seed):
    world, draw, returns = random_world(seed), sampler(random.Random(seed)), []
    for _ in range(300):
        state, total = world.start, 0
        while not state.ending and state.time < world.keys["max_steps"]:
            state = world.simulator.step(state, world.solution.action_values(state).argmax(), draw)
            total += state.reward
        returns.append(total)
    # The last term allows for a loss that is too rare to have been sampled.
    error = 4 * stdev(returns) / len(returns) ** 0.5 + 2 * 3 / len(returns)
    assert fmean(returns) == pytest.approx(world.solution.optimum, abs=error)
