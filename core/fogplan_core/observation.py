"""What the agent sees: as the client sends it, and as the services read it."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.world.tiles import Tiles


class Observation(NamedTuple):
    """MiniGrid's observation. `image` is uint8 [width, height, channels]; a full view shows the agent."""

    image: NDArray[np.uint8]
    direction: int | None
    mission: str
    counters: Mapping[str, int] | None = None  # those of the world's counters that the environment shows


class Footing(IntEnum):
    """How a tile type that MiniGrid does not define behaves when the agent steps at it."""

    SOLID = 1
    WALKABLE = 2
    DEADLY = 3


class View(NamedTuple):
    """A checked observation, turned so that the agent at [column, row] faces row 0.

    Tile [i, j] lies `row - j` ahead and `i - column` to the right. The one ahead of the agent is always
    inside the array. The agent's own is UNSEEN, unless the view shows the ground in place of the hand.
    """

    tiles: Tiles
    column: int
    row: int
    direction: int | None  # the agent's heading; None if the observation has none
    hand: int | None  # None if the view hides it

    @property
    def front(self) -> int:
        return self.tiles.item(self.column, self.row - 1)
