"""Mechanics that have no code of their own: each is a trigger paired with primitive effects, in a file."""

import tomllib

import pytest

from fogplan import World
from random_worlds import Scenario, play
from simulator import State

TILES = """
types = { crate = 11, bridge = 12, pad = 13 }
tiles = { crate = { opaque = false }, bridge = { walkable = true }, pad = { walkable = true } }
"""
SYMBOLS = {
    "#": "wall",
    ".": "empty",
    ">": "empty",
    "G": "goal",
    "L": "locked door",
    "k": "key",
    "X": "crate",
    "=": "bridge",
    "p": "pad",
}


def played(picture, rules, view, tmp_path):
    """An episode in the independent simulator, by an agent that has read the world from a file."""
    path, rows = tmp_path / "world.toml", picture.split()
    path.write_text(f"{TILES}rules = [{rules}]")
    keys = tomllib.loads(path.read_text())
    assert World.load(path) == World(**keys)
    grid = {(x, y): SYMBOLS[rows[y][x]] for x in range(len(rows[0])) for y in range(len(rows))}
    start = next((row.index(">"), y) for y, row in enumerate(rows) if ">" in row)
    episode = play(Scenario(keys, "get to the goal", State(grid, start, 0), view))
    assert episode.learned == []
    return episode.state


@pytest.mark.parametrize("view", [7, None])
def test_a_push_by_toggle(view, tmp_path):
    push = '{ on = "toggle", tile = "crate", pushes = true }'
    state = played("###### #>.X.# ###G## ######", push, view, tmp_path)
    assert (state.ending, state.grid[4, 1]) == ("won", "crate")


@pytest.mark.parametrize("view", [7, None])
def test_a_tile_that_changes_when_it_is_left(view, tmp_path):
    # Each bridge can be crossed once, so the way back from the key is over the other.
    collapse = '{ on = "leave", tile = "bridge", becomes = "lava" }'
    state = played("######## #GL>=.k# ###.#..# ###.=..# ########", collapse, view, tmp_path)
    assert (state.ending, state.grid[4, 1], state.grid[4, 3]) == ("won", "lava", "lava")


@pytest.mark.parametrize("view", [7, None])
def test_a_jump_that_also_opens_a_door(view, tmp_path):
    jump = '{ on = "enter", tile = "pad", offset = [2, 0], every = "locked door", turns_into = "open door" }'
    state = played("######### #>pX.L.G# #########", jump, view, tmp_path)
    assert (state.ending, state.grid[5, 1]) == ("won", "open door")
