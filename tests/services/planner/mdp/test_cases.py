"""Small worlds that each need one feature, under a short description and with a 7 x 7 view."""

import random
import tomllib
from collections import defaultdict
from functools import partial
from itertools import product

import pytest

from dynamic_features import drawn
from dynamic_worlds import episode, gap
from fogplan import Agent, World
from simulator import distribution

VIEW = 7
EAST, SOUTH, WEST, NORTH = range(4)
LEFT, RIGHT, FORWARD = range(3)


def case(text, picture, legend=(), heading=EAST, unsaid=(), **options):
    """A walled world, and an agent that has `text` as its world file.

    `unsaid` are keys of the simulator's, in place of the file's.
    """
    assert len(text.strip().splitlines()) <= 12
    rows = [f"#{row}#" for row in picture.split()]
    walled = " ".join(["#" * len(rows[0]), *rows, "#" * len(rows[0])])
    keys = {"objective": "mission", "max_steps": 120} | tomllib.loads(text) | dict(unsaid)
    return drawn(walled, legend, heading, **keys), Agent(world=World.parse(text), **options)


def ending(world, agent, seed=0):
    return list(episode(world, agent, seed, VIEW))[-1].after.ending


def with_tiles(picture, marks):
    rows = [list(row) for row in picture.split()]
    for (x, y), mark in marks.items():
        rows[y][x] = mark
    return " ".join(map("".join, rows))


def chance_of_winning(world, heading_at):
    """Exactly, for the policy that turns to `heading_at(x, y)` and steps."""
    simulator, states, won = world.simulator, [(1.0, world.start)], 0
    for _ in range(world.keys["max_steps"]):
        chances, following = defaultdict(float), {}
        for chance, state in states:
            turn = (heading_at(*state.cell) - state.heading) % 4
            action = {0: FORWARD, 1: RIGHT}.get(turn, LEFT)
            for share, after in distribution(partial(simulator.step, state, action)):
                won += chance * share * (after.ending == "won")
                if not after.ending:
                    chances[simulator.key(after)] += chance * share
                    following[simulator.key(after)] = after
        states = [(chances[key], state) for key, state in following.items()]
    return won


GUARDS = """
types = { guard = 11 }
tiles = { guard = { moves = "patrol", deadly = true } }
"""


def test_two_guards_are_passed_99_times_in_100():
    endings = []
    for seed in range(100):
        dice = random.Random(seed)
        row, guards = partial(dice.randrange, 5), [(x, dice.randrange(5)) for x in (3, 6)]
        marks = {(dice.randrange(2), row()): ">", (8, row()): "G"} | dict.fromkeys(guards, "g")
        world, agent = case(GUARDS, with_tiles("......... " * 5, marks), {"g": "guard"}, dice.randrange(4))
        world.start.patrols = frozenset(((x + 1, y + 1), dice.choice((SOUTH, NORTH))) for x, y in guards)
        endings.append(ending(world, agent))
    assert endings.count("won") >= 99


@pytest.mark.parametrize(("row", "column"), list(product((2, 3, 4), (0, 1))))
def test_a_harmless_patrol_across_a_corridor_is_passed(row, column):
    text = 'types = { guard = 11 }\ntiles = { guard = { moves = "patrol" } }'
    world, agent = case(text, with_tiles(".> .. .. .. .. .G", {(column, row): "g"}), {"g": "guard"}, SOUTH)
    world.start.patrols = frozenset({((column + 1, row + 1), EAST)})
    assert ending(world, agent) == "won"


CLIFF = """
rules = [{ on = "step", chance = 0.1, veers = "left" }, { on = "step", chance = 0.1, veers = "right" }]
"""
BRIDGE = """
rules = [
    { on = "step", chance = 0.05, veers = "left" },
    { on = "step", chance = 0.05, veers = "right" },
    { on = "step", chance = 0.05, veers = "back" },
]
"""
DETOURS = {
    "cliff": (
        (CLIFF, ".......... " * 4 + ">~~~~~~~~G", (), NORTH),
        lambda x, y: SOUTH if x == 10 else EAST if y <= 2 else NORTH,
    ),
    "bridge": (
        (BRIDGE, "~~~~~~~ >.....G .~~~~~. ....... ....... ......."),
        lambda x, y: NORTH if x == 7 else EAST if y >= 5 or (y == 2 and x > 1) else SOUTH,
    ),
}


@pytest.mark.parametrize("name", DETOURS)
def test_slippery_ground_is_crossed_at_least_as_often_as_by_a_fixed_detour(name):
    arguments, detour = DETOURS[name]
    world, agent = case(*arguments)
    assert world.solution.optimum - gap(world, VIEW, 100, agent) >= chance_of_winning(world, detour) > 0.5


def test_the_reason_gives_the_risk_where_no_route_is_safe():
    def first_reason(picture):
        return next(episode(*case(CLIFF, picture), seed=0)).decision.reason

    assert "risk" in first_reason("~~~ >.G ~~~")
    assert "risk" not in first_reason("... >.G ...")


@pytest.mark.parametrize(
    "text",
    [
        'tiles = { scree = { drifts = "north" } }',
        """tiles = { scree = { walkable = true } }
        rules = [{ on = "enter", tile = "scree", side = "east", chance = 0.25, carries = "north" }]""",
    ],
    ids=["drifts", "chance"],
)
def test_once_thrown_beside_lava_the_agent_steps_back(text):
    throws = {"on": "enter", "tile": "scree", "side": "east", "chance": 0.25, "carries": "north"}
    world, agent = case(
        "types = { scree = 11 }\n" + text,
        "~~~~~~~~~~~~~~ ssssssssssssss >ssssssssssssG",
        {"s": "scree"},
        unsaid={"tiles": {"scree": {"walkable": True}}, "rules": [throws]},
    )
    assert {ending(world, agent, seed) for seed in range(30)} == {"won"}


OPENED_FROM_AFAR = {
    "hidden switch": """
        types = { control = 11, gate = 12 }
        counters = { armed = {} }
        rules = [
            { on = "toggle", tile = "control", sets = { armed = 1 } },
            { on = "toggle", tile = "gate", count = { armed = 1 }, becomes = "empty" },
        ]""",
    "underfoot": """
        types = { control = 11, gate = 12 }
        tiles = { control = { walkable = true } }
        rules = [
            { on = "toggle", tile = "control", underfoot = true, every = "gate", turns_into = "empty" },
        ]""",
    "delay": """
        types = { control = 11, gate = 12 }
        rules = [{ on = "toggle", tile = "control", every = "gate", turns_into = "empty", after = 25 }]""",
}


@pytest.mark.parametrize("name", OPENED_FROM_AFAR)
def test_a_gate_is_opened_from_afar(name):
    world, agent = case(OPENED_FROM_AFAR[name], "c..#.. >..X.G ...#..", {"c": "control", "X": "gate"})
    steps = list(episode(world, agent, 0, VIEW))
    assert steps[-1].after.ending == "won"
    assert all(step.decision.action is not None for step in steps)


ONE_WAY = """
types = { ledge = 11 }
tiles = { ledge = { opaque = false } }
rules = [{ on = "enter", tile = "ledge", side = "east" }]
"""


def test_the_key_is_taken_before_a_one_way_tile():
    for seed in range(40):
        dice = random.Random(seed)
        columns = {"k": dice.randrange(2), ">": dice.randint(3, 4), "o": 6, "L": 10, "G": 12}
        picture = with_tiles(
            "......#...#.. " * 5, {(x, dice.randrange(5)): mark for mark, x in columns.items()}
        )
        legend = {"o": "ledge", "k": "key", "L": "locked door"}
        assert ending(*case(ONE_WAY, picture, legend, dice.randrange(4))) == "won", f"seed {seed}"


LOCKS_BEHIND = """
types = { mat = 11, rug = 12 }
tiles = { mat = { walkable = true }, rug = { walkable = true } }
rules = [{ on = "leave", tile = "open door", becomes = "locked door" }]
"""


@pytest.mark.parametrize("row", [0, 6])
def test_both_targets_are_found_before_a_door_that_locks(row):
    """Walls do not block sight here, so the agent can find out which door is the right one."""
    said, clear = tomllib.loads(LOCKS_BEHIND), {"opaque": False}
    judged = [
        {"on": "enter", "tile": "mat", "adds": 1},
        {"on": "enter", "tile": "rug", "count": 1, "ends": "won"},
    ]
    world, agent = case(
        LOCKS_BEHIND,
        with_tiles("...#m.. .../... ...#... >..#### ...#... .../... ...#m..", {(6, row): "r"}),
        {"m": "mat", "r": "rug", "/": "open door"},
        unsaid={
            "rules": said["rules"] + judged,
            "tiles": said["tiles"] | {"wall": clear, "locked door": clear},
        },
        mission="step on the mat, then step on the rug",
    )
    assert ending(world, agent) == "won"


GEMS = """
objective = "return"
max_steps = 120
types = { gem = 11 }
tiles = { gem = { portable = true }, goal = { reward = 1 } }
rules = [{ on = "lift", tile = "gem", becomes = "empty", hand = "nothing", reward = 4 }]
"""


def test_a_prize_that_cannot_be_reached_is_skipped():
    world, agent = case(GEMS, ">..g.~g .....~~ g.....G", {"g": "gem"})
    assert sum(step.after.reward for step in episode(world, agent, 0, VIEW)) == 4 + 4 + 1


@pytest.mark.parametrize("actions", ["", 'actions = ["north", "east", "south", "west"]'])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_agent_steps_off_opaque_ground_to_see_what_is_beyond(actions, noise):
    text = f"""
objective = "return"
action_noise = {noise}
{actions}
types = {{ thicket = 11 }}
tiles = {{ thicket = {{ walkable = true, opaque = true }}, goal = {{ reward = 1 }} }}
"""
    world, agent = case(text, ">..#.. ...t.. ...#.G", {"t": "thicket"})
    assert [ending(world, agent, seed) for seed in range(5)] == ["won"] * 5
