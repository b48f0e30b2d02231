"""Reads the pictures of `RGBImgPartialObsWrapper` and `RGBImgObsWrapper`. Each tile must match exactly."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import IMAGE_FIELD, UINT8, as_bytes
from fogplan.unwrapping.symbolic import AGENT
from fogplan_core.errors import InvalidInput
from fogplan_core.world.tiles import COLOUR_COUNT, COLOUR_NAMES, EMPTY, KIND_NAMES, UNSEEN

if TYPE_CHECKING:
    from fogplan.unwrapping.atlas import Atlas

SMALLEST_TILE = 8
_NORTH = 3
_LEAST_AGENT_SHARE = 0.1  # a lower bound on the share of a tile that the agent's triangle covers
_LEAST_REDNESS = 30  # of the triangle's pixels, as red - max(green, blue); it allows for JPEG
_ADVICE = "pass the observation from before the RGBImg wrapper, or use ExpertWrapper or observe="
# By a picture's shape, the tile size that last fitted one. It is only tried first.
_last_sizes: dict[tuple[int, ...], int] = {}


def is_picture(image: NDArray[Any]) -> bool:
    """Whether it is RGB: along half its left edge, the third channel is too large for a symbol.

    In a picture, that edge is a grey grid line or a wall.
    """
    if len(image) < 12 or image.shape[2] != 3:
        return False
    return 2 * int(np.count_nonzero(image[:, 0, 2] >= COLOUR_COUNT)) >= len(image)


def is_channels_first(image: NDArray[Any]) -> bool:
    """Whether it is a picture stored as [colour, row, column], which is PyTorch's order."""
    return len(image) == 3 and image.shape[2] >= 3 * SMALLEST_TILE and is_picture(image.transpose(1, 2, 0))


def read_picture(given: NDArray[Any]) -> NDArray[np.uint8]:
    """The symbolic image: MiniGrid's own for a partial view, and `FullyObsWrapper`'s for a full one."""
    atlas, rows, agent = _match(given if given.dtype is UINT8 else as_bytes(given))
    if rows.min() < 0:
        raise _refusal(rows < 0, "is none of MiniGrid's own")
    image, is_lit, is_ambiguous = atlas.codes[rows], atlas.is_lit[rows], atlas.is_ambiguous[rows]
    side, heading = len(rows), atlas.headings[rows[agent]]
    if rows.shape == (side, side) and side % 2 and agent == (side // 2, side - 1) and heading == _NORTH:
        if not is_lit[agent]:
            raise InvalidInput(
                IMAGE_FIELD, f"without the highlight, unseen cells look like empty ones; {_ADVICE}"
            )
        is_partial = (image[~is_lit, 0] == EMPTY).all()
    else:
        is_partial = False
    if is_partial:
        image[~is_lit] = UNSEEN
    else:
        image[agent], is_ambiguous[agent] = (AGENT, 0, heading), False
    if is_ambiguous.any():
        codes = atlas.meanings[rows[is_ambiguous][0]]
        names = (f"a {COLOUR_NAMES[colour]} {KIND_NAMES[kind]}" for kind, colour, _ in codes)
        raise _refusal(is_ambiguous, "is ambiguous: it may be " + " or ".join(names))
    return image


def tile_sizes(picture: NDArray[np.uint8]) -> list[int]:
    """The sizes that divide the picture, and at which it has enough red pixels for the agent."""
    red = np.count_nonzero(picture[..., 0].astype(np.int16) - picture[..., 1:].max(axis=2) > _LEAST_REDNESS)
    largest = min(min(picture.shape[:2]) // 3, int(math.sqrt(red / _LEAST_AGENT_SHARE)))
    return [size for size in range(SMALLEST_TILE, largest + 1) if not math.gcd(*picture.shape[:2]) % size]


def split_tiles(picture: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """The tiles, as [x, y, the tile's bytes]."""
    height, width = picture.shape[0] // size, picture.shape[1] // size
    tiles = picture.reshape(height, size, width, size * 3).transpose(2, 0, 1, 3)
    return np.ascontiguousarray(tiles).reshape(width, height, -1)


def _match(picture: NDArray[np.uint8]) -> tuple["Atlas", NDArray[np.intp], tuple[int, int]]:
    """Find a tile size that gives one agent. Returns its atlas, each cell's row, and the agent's cell."""
    if (size := _last_sizes.get(picture.shape)) and (found := _match_at(picture, size)):
        return found
    for size in tile_sizes(picture):
        if found := _match_at(picture, size):
            _last_sizes[picture.shape] = size
            return found
    raise InvalidInput(
        IMAGE_FIELD,
        f"it holds pixels, but not one agent on MiniGrid's own tiles of {SMALLEST_TILE} pixels or more. "
        f"Resizing or JPEG compression changes them; {_ADVICE}",
    )


def _match_at(
    picture: NDArray[np.uint8], size: int
) -> tuple["Atlas", NDArray[np.intp], tuple[int, int]] | None:
    # Imported here, so that only a picture loads the simulator.
    from fogplan.unwrapping.atlas import NO_AGENT, atlas_of

    atlas = atlas_of(size)
    rows = atlas.find(split_tiles(picture, size))
    xs, ys = ((atlas.headings[rows] != NO_AGENT) & (rows >= 0)).nonzero()
    return (atlas, rows, (xs.item(), ys.item())) if len(xs) == 1 else None


def _refusal(cells: NDArray[np.bool_], problem: str) -> InvalidInput:
    column, row = np.argwhere(cells)[0]
    return InvalidInput(IMAGE_FIELD, f"the picture's tile in column {column}, row {row} {problem}; {_ADVICE}")
