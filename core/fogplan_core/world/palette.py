"""Finds the tiles of an image that an episode's palette lacks."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.errors import InvalidInput
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.decoding import code_slot, image_codes, tile_for
from fogplan_core.world.tiles import STOCK, TILE_COUNT, Tile

_IMAGE = "observation.image"
DESCRIBE = "; if it is laid out otherwise, describe that in a World's encoding"


def new_tiles(compiled_world: CompiledWorld, image: NDArray[np.uint8]) -> tuple[Tile, ...]:
    """The image's tiles that the palette lacks. Raises InvalidInput for one that cannot be, or too many."""
    decoder = compiled_world.tables.decoder
    codes = image_codes(decoder, image)
    found: dict[Tile, None] = {}
    for code in np.unique(codes).tolist():
        if not decoder.codes[code_slot(decoder, code)]:
            try:
                found[tile_for(compiled_world.world, code)] = None
            except ValueError as error:
                raise InvalidInput(
                    _IMAGE, f"{error} at {np.argwhere(codes == code)[0].tolist()} is not from 0 to 2"
                ) from None
        if STOCK + len(compiled_world.legend.palette) + len(found) > TILE_COUNT:
            raise InvalidInput(
                _IMAGE,
                f"the episode has shown more than {TILE_COUNT - STOCK} kinds of tile "
                f"that MiniGrid lacks{DESCRIBE}",
            )
    if found.keys() & set(compiled_world.legend.tiles.values()):
        raise InvalidInput(_IMAGE, "it has a number whose name in the world belongs to another")
    return tuple(found)
