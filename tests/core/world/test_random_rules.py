"""The fast search, judged by the flat one under rules drawn at random."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fogplan import Belief, World
from fogplan_core.belief import BeliefMap, Pose
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.tiles import Tile
from fogplan_planner.mission import compile_mission
from fogplan_planner.reference import ReferenceProblem
from fogplan_planner.search.records import EXACT, FOUND, FULL, GAVE_UP
from playing import seeded

SOLID, GROUND, LOOSE = ("rock", "lever"), ("ice", "pad"), ("gem", "axe", "key")
HEADINGS = ("east", "south", "west", "north")
MISSIONS = (
    "get to the goal",
    "get to the goal",
    "pick up the gem",
    "put the axe next to the rock",
    "open the door",
)


def random_rule(dice):
    pick = dice.choice
    remote_effect = {"every": pick([*SOLID, "locked door"]), "turns_into": "empty"}
    return pick(
        [
            {"on": pick(["toggle", "bump"]), "tile": pick(SOLID), "becomes": pick(["empty", *SOLID, *LOOSE])},
            {
                "on": "toggle",
                "tile": pick(SOLID),
                "holding": pick(LOOSE),
                "becomes": "empty",
                "hand": pick(["", "nothing"]),
            },
            {"on": "toggle", "tile": "lever", "every": "locked door", "turns_into": "open door"},
            {"on": "enter", "tile": pick(GROUND), **remote_effect},
            {"on": "bump", "tile": pick([*SOLID, *LOOSE]), "pushes": True},
            {"on": "enter", "tile": "ice", "slides": True},
            {"on": "enter", "tile": pick(GROUND), "carries": pick(HEADINGS)},
            {"on": "enter", "tile": "pad", "lands_on": "pad"},
            {"on": "enter", "tile": pick(GROUND), "becomes": pick(["empty", "lava"]), "adds": 1},
            {"on": "toggle", "tile": pick(SOLID), "count": 1, "becomes": "empty"},
            {"on": "enter", "tile": "lava", "holding": pick(LOOSE)},
            {
                "on": "meet",
                "tile": "axe",
                "beside": pick(SOLID),
                "becomes": "empty",
                "beside_becomes": pick(LOOSE),
            },
            {
                "on": "near",
                "tile": pick(SOLID),
                "side": pick(["", *HEADINGS]),
                "becomes": pick(["empty", *LOOSE]),
            },
            {"on": "lift", "tile": pick(LOOSE), "hand": pick(LOOSE)},
            {"on": "step", "stride": 2, "holding": pick(["", "nothing"])},
            {"on": "turn", "tile": pick(GROUND), "mirrors": True},
        ]
    )


def random_belief(seed):
    dice = random.Random(seed)
    world = World(
        actions=dice.choice(
            [None] * 4 + [[*HEADINGS, "pickup", "drop", "toggle"], ["right", "forward", "pickup", "toggle"]]
        ),
        types={name: number for number, name in enumerate((*SOLID, *GROUND, "gem", "axe"), 11)},
        tiles={
            name: {"walkable": name in GROUND, "portable": name in LOOSE} for name in (*GROUND, "gem", "axe")
        },
        rules=[random_rule(dice) for _ in range(dice.randint(1, 5))],
    )
    palette = tuple(Tile(name, "red") for name in (*SOLID, *GROUND, "gem", "axe"))
    belief = Belief(palette=palette, world=world, goal=compile_mission(dice.choice(MISSIONS), world))
    legend = compiled_world_of(belief).legend
    kinds = [
        "goal",
        *dice.sample(LOOSE, 2),
        "door",
        *dice.choices([*SOLID, *GROUND, "wall", "lava"], k=5),
        "empty",
        "empty",
    ]
    dice.shuffle(kinds)
    cells = [legend.number(Tile(kind, "red", "locked" * (kind == "door"))) for kind in ["empty", *kinds]]
    tiles = np.pad(
        np.pad(
            np.array(cells, np.uint8).reshape(4, 3), 1, constant_values=legend.number(Tile("wall", "grey"))
        ),
        1,
    )
    chart = BeliefMap(tiles, np.where(tiles, 0, -1).astype(np.int32), -2, -2)
    return belief._replace(chart=chart, pose=Pose(0, 0, dice.randrange(4)), palette=legend.palette)


@seeded(400)
@given(st.integers(0, 10**6))
def test_both_searches_agree_and_the_relaxation_rules_out_no_plan(seed):
    belief = random_belief(seed)
    problem = ReferenceProblem(belief)
    flat = problem.flat(5000)
    if flat.ending != GAVE_UP:
        exact, full = problem.fast(EXACT), problem.fast(FULL)
        assert (exact.ending, full.ending, len(exact.actions)) == (
            flat.ending,
            flat.ending,
            len(flat.actions),
        )
    if flat.ending == FOUND:
        assert problem.relaxed_steps(exhaustive=True) is not None


def test_random_worlds_are_of_both_kinds():
    found = sum(ReferenceProblem(random_belief(seed)).flat(5000).ending == FOUND for seed in range(60))
    assert 12 <= found <= 48
