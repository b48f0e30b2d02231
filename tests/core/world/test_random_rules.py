"""Rules drawn at random, with every effect on every trigger. Each part is judged by an independent one."""

import random
from itertools import product
from typing import get_args

import numpy as np
import pytest

from fogplan import Agent, Belief, World
from fogplan_core.belief import BeliefMap, Pose
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.rows import CONDITION_KEYS, Event, Rule
from fogplan_core.world.tiles import Tile
from fogplan_planner.mission import compile_mission
from fogplan_planner.reference import ReferenceProblem
from fogplan_planner.search.records import EXACT, FOUND, FULL, GAVE_UP
from playing import for_seeds
from random_worlds import (
    EFFECTS,
    GROUND,
    PORTABLE,
    SOLID,
    TRIGGERS,
    paired_rule,
    play,
    random_rule,
    random_scenario,
)
from simulator import HEADINGS

OWN_TYPES = (*SOLID, *GROUND, *PORTABLE)
MISSIONS = (
    "get to the goal",
    "get to the goal",
    "pick up the gem",
    "put the axe next to the rock",
    "open the door",
)
ACTION_SETS = [None] * 4 + [[*HEADINGS, "pickup", "drop", "toggle"], ["right", "forward", "pickup", "toggle"]]


def test_the_pairs_cover_the_rule_language():
    # tests/services/planner/mdp and tests/services/planner/hierarchy cover these.
    dynamic = {"sets", "veers", "reward", "once", "lasts", "after", "repeats_until", "name"}
    assert set(TRIGGERS) == set(get_args(Event))
    assert set(EFFECTS) == set(Rule._fields) - CONDITION_KEYS - dynamic - {"linked", "turns_into"}


def random_belief(seed, pair=None):
    """A room of 4 x 3 cells that is all known."""
    dice = random.Random(seed)
    rules = [paired_rule(dice, *pair)] if pair else []
    rules += [random_rule(dice) for _ in range(dice.randint(1, 2 if pair else 5))]
    world = World(
        actions=dice.choice(ACTION_SETS),
        types={name: number for number, name in enumerate(OWN_TYPES, 11)},
        tiles={name: {"walkable": name in GROUND, "portable": name in PORTABLE} for name in OWN_TYPES},
        rules=rules,
    )
    palette = tuple(Tile(name, "red") for name in OWN_TYPES)
    belief = Belief(palette=palette, world=world, goal=compile_mission(dice.choice(MISSIONS), world))
    legend = compiled_world_of(belief).legend
    scenery = dice.choices([*SOLID, *GROUND, "wall", "lava"], k=4)
    kinds = [
        "goal",
        *dice.sample([*PORTABLE, "key"], 2),
        "door",
        rules[0].get("tile", "empty"),
        *scenery,
        "empty",
        "empty",
    ]
    dice.shuffle(kinds)
    cells = [legend.number(Tile(kind, "red", "locked" * (kind == "door"))) for kind in ["empty", *kinds]]
    wall = legend.number(Tile("wall", "grey"))
    tiles = np.pad(np.pad(np.array(cells, np.uint8).reshape(4, 3), 1, constant_values=wall), 1)
    chart = BeliefMap(tiles, np.where(tiles, 0, -1).astype(np.int32), -2, -2)
    return belief._replace(chart=chart, pose=Pose(0, 0, dice.randrange(4)), palette=legend.palette)


def check_searches(belief):
    """The fast search agrees with the flat one, and the relaxation rules out no plan."""
    problem = ReferenceProblem(belief)
    flat = problem.flat(2000)
    if flat.ending != GAVE_UP:
        exact, full = problem.fast(EXACT), problem.fast(FULL)
        assert (exact.ending, full.ending) == (flat.ending, flat.ending)
        assert problem.cost_of(exact.actions) == problem.cost_of(flat.actions)
    if flat.ending == FOUND:
        assert problem.relaxed_steps(exhaustive=True) is not None


@for_seeds(400)
def test_the_searches_agree_under_common_mechanics(seed):
    check_searches(random_belief(seed))


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_the_searches_agree_under_every_effect(trigger):
    for effect, seed in product(EFFECTS, range(4)):
        check_searches(random_belief(f"{trigger} {effect} {seed}", (trigger, effect)))


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_every_effect_is_predicted_as_the_independent_simulator_runs_it(trigger):
    """Under random actions with a full view, the monitor reports no step that went other than predicted."""
    for effect, seed in product(EFFECTS, range(3)):
        scenario = random_scenario(f"{trigger} {effect} {seed}", (trigger, effect))
        simulator, state, dice = scenario.simulator, scenario.start, random.Random(seed)
        agent, action = Agent(world=World(**scenario.keys), mission="get to the goal", node_budget=1), None
        for _ in range(60):
            image = simulator.observe(state, None)[0]
            assert agent.act(image, action).divergences == (), scenario.keys["rules"]
            assert agent.belief.counter == state.counter
            action = dice.randrange(len(simulator.actions))
            if (following := simulator.step(state, action)).ending:
                break
            state = following


def test_random_worlds_are_of_both_kinds():
    found = sum(ReferenceProblem(random_belief(seed)).flat(2000).ending == FOUND for seed in range(60))
    assert 12 <= found <= 48


def test_a_product_that_cannot_be_made_for_an_experiment_leaves_a_valid_belief():
    assert play(random_scenario(763)).decision.abstention
