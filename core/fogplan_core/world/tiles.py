"""Tiles, and the numbers of MiniGrid's own.

A tile is one byte. A stock tile is `kind << 3 | colour`: kinds up to LAVA are MiniGrid's type numbers, and a
door's state is folded into its kind. Tiles from STOCK on are whatever else the episode has met. Only the
preset and the lab know stock tiles by kind.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

UNSEEN, EMPTY, WALL, FLOOR, OPEN_DOOR, KEY, BALL, BOX, GOAL, LAVA, SHUT_DOOR, LOCKED_DOOR, OBSTACLE = range(
    13
)
KIND_NAMES = (
    "unseen", "empty", "wall", "floor", "door", "key", "ball", "box", "goal", "lava",
    "door", "door", "obstacle",
)  # fmt: skip
KIND_COUNT = len(KIND_NAMES)
DOOR_STATES = {OPEN_DOOR: "open", SHUT_DOOR: "closed", LOCKED_DOOR: "locked"}

COLOUR_NAMES = ("red", "green", "blue", "purple", "yellow", "grey")
COLOUR_COUNT = len(COLOUR_NAMES)

# Sets of kinds, as bit masks: test with `DOORS >> kind & 1`.
DOORS = 1 << OPEN_DOOR | 1 << SHUT_DOOR | 1 << LOCKED_DOOR
PORTABLE = 1 << KEY | 1 << BALL | 1 << BOX
OPAQUE = 1 << WALL | 1 << SHUT_DOOR | 1 << LOCKED_DOOR | 1 << OBSTACLE
WALKABLE = 1 << EMPTY | 1 << FLOOR | 1 << OPEN_DOOR | 1 << GOAL
LANDMARKS = DOORS | PORTABLE | 1 << GOAL

# An empty cell, and an empty hand.
NOTHING = EMPTY << 3
STOCK, TILE_COUNT = KIND_COUNT << 3, 256

Tiles: TypeAlias = NDArray[np.uint8]


class Tile(NamedTuple):
    """A tile by name. As a class of tiles, a blank part stands for any."""

    kind: str = ""
    colour: str = ""
    state: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.state, self.colour, self.kind))) or "anything"


def tile_of(kind: int, colour: int = 0) -> int:
    return kind << 3 | colour


STOCK_TILES = {UNSEEN: Tile("unseen"), NOTHING: Tile("empty")} | {
    tile_of(kind, colour): Tile(KIND_NAMES[kind], COLOUR_NAMES[colour], DOOR_STATES.get(kind, ""))
    for kind in range(WALL, KIND_COUNT)
    for colour in range(COLOUR_COUNT)
}
