"""A tile is one byte: `kind << 3 | colour`.

Kinds up to LAVA are MiniGrid's type numbers. A door's state is folded into its kind.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

UNSEEN, EMPTY, WALL, FLOOR, OPEN_DOOR, KEY, BALL, BOX, GOAL, LAVA, SHUT_DOOR, LOCKED_DOOR, OBSTACLE = range(
    13
)
KIND_NAMES = (
    "fog",
    "empty cell",
    "wall",
    "floor",
    "door",
    "key",
    "ball",
    "box",
    "goal",
    "lava",
    "door",
    "door",
    "obstacle",
)
KIND_COUNT = len(KIND_NAMES)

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

Tiles: TypeAlias = NDArray[np.uint8]


def tile_of(kind: int, colour: int = 0) -> int:
    return kind << 3 | colour


def tile_name(tile: int) -> str:
    """For people: "yellow door", "lava"."""
    kind = tile >> 3
    if (LANDMARKS | 1 << FLOOR) >> kind & 1:
        return f"{COLOUR_NAMES[tile & 7]} {KIND_NAMES[kind]}"
    return KIND_NAMES[kind]
