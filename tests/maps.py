"""Maps, beliefs and views from pictures, for tests that need no environment."""

import numpy as np

from fogplan_core.belief import NEVER, Belief, BeliefMap, Pose
from fogplan_core.observation import View
from fogplan_core.world.tiles import BALL, KEY, NOTHING, UNSEEN, WALL, tile_of

TILES = {"?": UNSEEN, ".": NOTHING, "#": tile_of(WALL, 5), "o": tile_of(BALL, 0), "k": tile_of(KEY, 2)}
NORTH = 3


def tiles_of(picture):
    """Rows are separated by spaces, and the result is indexed [x, y]."""
    return np.array([[TILES[letter] for letter in row] for row in picture.split()], np.uint8).T.copy()


def map_of(picture, step=0, left=-1, top=-2):
    """The picture's first cell is (left, top), and all of it was seen at `step`."""
    tiles = np.pad(tiles_of(picture), 1)
    return BeliefMap(tiles, np.where(tiles, step, NEVER).astype(np.int32), left - 1, top - 1)


def picture_of(chart):
    letters = {tile: letter for letter, tile in TILES.items()}
    return " ".join("".join(letters[tile] for tile in row) for row in chart.tiles[1:-1, 1:-1].T)


def belief_in(picture, step=0, **fields):
    """The agent faces north from (0, 0), which is the bottom centre of a 3 x 3 picture."""
    return Belief(chart=map_of(picture, step), pose=Pose(0, 0, NORTH), step=step, **fields)


def view_of(picture, direction=NORTH, hand=NOTHING):
    """A partial view. The agent's own cell, at the bottom centre, is made unseen."""
    tiles = tiles_of(picture)
    column, row = len(tiles) // 2, len(tiles) - 1
    tiles[column, row] = UNSEEN
    return View(tiles, column, row, direction, hand)
