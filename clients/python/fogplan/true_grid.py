"""Decodes the simulator's own grid to the tiles that a belief is made of. No decision uses it."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.decoding import tile_for
from fogplan_core.world.legend import Legend
from fogplan_core.world.model import USUAL_WORLD
from fogplan_core.world.tiles import Tiles

_CHANNEL_WEIGHTS = np.array([1, 1 << 8, 1 << 16])
_BLANK = Belief()


def decoded(codes: NDArray[np.uint8], belief: Belief = _BLANK) -> tuple[Tiles, Belief]:
    """From MiniGrid's [..., 3] numbers. The belief comes back with any new tiles in its palette."""
    compiled_world = compiled_world_of(belief)
    legend, naming = Legend(belief.world, (), compiled_world.legend.palette), belief
    # A world with a numbering of its own describes what some wrapper makes of these numbers.
    if belief.world.declared.base != "minigrid":
        naming = Belief(world=USUAL_WORLD.with_registered_names())
    masks = compiled_world_of(naming).tables.decoder.masks
    found, places = np.unique(codes @ _CHANNEL_WEIGHTS, return_inverse=True)
    numbers = [legend.number(tile_for(naming.world, code & masks[code & 0xFF])) for code in found.tolist()]
    tiles = np.array(numbers, np.uint8)[places].reshape(codes.shape[:-1])
    return tiles, belief._replace(palette=legend.palette)
