"""Puzzles in which things are pushed onto places, under several descriptions."""

import pytest

from random_worlds import play
from simulator import HEADINGS
from sokoban import sokoban

# Most pushes here lead to a dead end, or away from the targets.
OPEN_ROOM = """
############
#          #
# $  ##  . #
#    ##  . #
#  $       #
#     $ #  #
# $@    # .#
#        . #
############
"""
FEW_NODES = 300_000


@pytest.mark.parametrize("actions", [None, list(HEADINGS)])
def test_an_open_room_is_solved_with_few_nodes(actions):
    scenario = sokoban(OPEN_ROOM)
    scenario.keys["actions"] = actions
    assert play(scenario, node_budget=FEW_NODES).state.ending == "won"


def test_the_heuristic_follows_other_rules_such_as_crates_that_fill_holes():
    scenario = sokoban(OPEN_ROOM)
    push = {"on": "bump", "tile": "crate", "pushes": True}
    fill = {**push, "beside": "target", "beside_becomes": "empty", "adds": 1}
    scenario.keys["tiles"]["target"] = {"walkable": False}
    scenario.keys["rules"] = [{**fill, "count": 3, "ends": "won"}, fill, {**push, "beside": "empty"}]
    assert play(scenario).state.ending == "won"


def test_a_spare_crate_may_be_pushed_into_a_corner():
    scenario = sokoban("#######\n#@$  ##\n### $.#\n#######")
    scenario.keys["rules"][0]["count"] = 0
    played = play(scenario)
    assert played.state.ending == "won" and played.state.grid[4, 1] == "crate"


def test_a_corner_is_no_dead_end_for_a_crate_that_can_be_carried():
    scenario = sokoban("#######\n#$    #\n# @  .#\n#######")
    scenario.keys["tiles"]["crate"] = {"portable": True}
    assert play(scenario).state.ending == "won"
