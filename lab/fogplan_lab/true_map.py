"""A level's whole grid, as tiles."""

from typing import Any

from fogplan.true_grid import decoded
from fogplan_core.world.tiles import Tiles


def true_tiles(env: Any) -> Tiles:
    """The whole grid of a level that has MiniGrid's own tiles alone, [width, height]."""
    return decoded(env.grid.encode())[0]
