"""The agent finishes this side of an irreversible step before it takes it."""

import pytest

from random_worlds import Scenario, play
from simulator import Simulator, State

TILES = {
    "#": "wall",
    ".": "empty",
    "@": "empty",
    "G": "goal",
    "k": "key",
    "L": "locked door",
    "1": "passage",
    "m": "moss",
    "s": "sand",
    "p": "pad",
    "g": "gem",
    "a": "axe",
    "t": "tree",
    "c": "coin",
    "b": "booth",
    "l": "lever",
    "x": "gate",
}
OWN_TILES = {
    **{name: {"walkable": True} for name in ("moss", "sand", "pad", "coin")},
    **{name: {"portable": True} for name in ("gem", "axe")},
    **{name: {"walkable": False} for name in ("tree", "booth", "lever", "gate")},
}
RULES = [
    {"on": "toggle", "tile": "tree", "holding": "axe", "becomes": "empty"},
    {"on": "enter", "tile": "coin", "becomes": "empty", "adds": 1},
    {"on": "toggle", "tile": "booth", "count": 2, "becomes": "empty"},
    {"on": "toggle", "tile": "lever", "every": "gate", "turns_into": "empty"},
]
# The ways in which a passage can lead only east: its traits, and its rule.
PASSAGES = {
    "one-sided door": ({"walkable": False, "opaque": False}, {"on": "enter", "side": "east"}),
    "belt": ({"walkable": True}, {"on": "enter", "carries": "east"}),
    "jump": ({"walkable": True}, {"on": "enter", "offset": [1, 0]}),
    "closes on leaving": ({"walkable": True}, {"on": "leave", "becomes": "wall"}),
    "crumbles": ({"walkable": True}, {"on": "leave", "becomes": "lava"}),
}
CLAUSES = {
    "get to the goal": lambda state: state.grid[state.cell] == "goal",
    "step on the moss": lambda state: state.grid[state.cell] == "moss",
    "step on the sand": lambda state: state.grid[state.cell] == "sand",
    "pick up the gem": lambda state: state.hand == "gem",
    "collect all the coins": lambda state: "coin" not in state.grid.values(),
}


class Staged(Scenario):
    """Its mission is clauses joined by ", then " or by " and "."""

    @property
    def simulator(self):
        stages = [set(stage.split(" and ")) for stage in self.mission.split(", then ")]

        def is_met(state):
            stages[0] -= {clause for clause in stages[0] if CLAUSES[clause](state)}
            if not stages[0]:
                stages.pop(0)
            return not stages

        return Simulator(self.keys, is_met)


def played(picture, mission, passage, heading, view):
    rows, (traits, rule) = picture.split(), passage
    grid = {(x, y): TILES[rows[y][x]] for x in range(len(rows[0])) for y in range(len(rows))}
    start = next((row.index("@"), y) for y, row in enumerate(rows) if "@" in row)
    tiles = OWN_TILES | {"passage": traits}
    keys = {
        "types": {name: number for number, name in enumerate(tiles, 11)},
        "tiles": tiles,
        "rules": [{"tile": "passage", **rule}, *RULES],
    }
    return play(Staged(keys, mission, State(grid, start, heading), view))


def corridor(west, east):
    """A corridor with a passage east of the agent. A 7 x 7 view from there shows neither of its ends."""
    row = f"#{west}.......@.1........{east}#"
    return f"{'#' * len(row)} {row} {'#' * len(row)}"


FORK = "######### #...1.m{}# #...##### #@..##### #...##### #...1.m{}# #########"
LAYOUTS = {
    "a key for an unseen lock": (corridor("k", "LG"), "get to the goal"),
    "a tool for an unseen obstacle": (corridor("a", "tG"), "get to the goal"),
    "coins for an unseen booth": (corridor("c.c", "bG"), "get to the goal"),
    "a second tool after the first is used": (
        "################### #.a#...############ #..Lk@.1........tG# #..#...############ ###################",
        "get to the goal",
    ),
    "the tool for the obstacle that is seen": (
        "############# #a...######## #..k.@..1.tG# #############",
        "get to the goal",
    ),
    "a lever for a gate that hides the goal": (
        "############### #l.....@.1..x.# ##########.##G# ###############",
        "get to the goal",
    ),
    "the thing that a later clause needs": (corridor("g", "m"), "step on the moss, then pick up the gem"),
    "an unseen clause of the same stage": (
        "############### #s.......@.1.m# ###############",
        "step on the moss and step on the sand",
    ),
    "all that is to be counted": ("############### #c.......@.1.c# ###############", "collect all the coins"),
    "the north branch has the later clause": (
        FORK.format("s", "."),
        "step on the moss, then step on the sand",
    ),
    "the south branch has the later clause": (
        FORK.format(".", "s"),
        "step on the moss, then step on the sand",
    ),
    "the north branch has the goal": (FORK.format("G", "."), "step on the moss, then get to the goal"),
    "the south branch has the goal": (FORK.format(".", "G"), "step on the moss, then get to the goal"),
}


@pytest.mark.parametrize("passage", PASSAGES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_nothing_that_the_mission_needs_is_left_behind(layout, passage):
    for view in (7, None):
        for heading in range(4):
            episode = played(*LAYOUTS[layout], PASSAGES[passage], heading, view)
            assert episode.state.ending == "won", (view, heading, episode.decision.reason)


def test_a_teleport_to_another_kind_of_tile_is_one_way():
    teleport = {"walkable": True}, {"on": "enter", "lands_on": "pad"}
    picture = "############ #k......@.1# ############ #p.......LG# ############"
    for heading in range(4):
        assert played(picture, "get to the goal", teleport, heading, 7).state.ending == "won"


@pytest.mark.parametrize("passage", PASSAGES)
def test_a_plan_for_the_whole_mission_goes_through_at_once(passage):
    picture = "################# #k.......@1..m.s# #################"
    episode = played(picture, "step on the moss, then step on the sand", PASSAGES[passage], 0, 7)
    assert episode.state.ending == "won" and episode.state.time <= 6
