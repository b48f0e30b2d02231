"""Reads the vectors of `FlatObsWrapper`: a flattened image, and then the mission's one-hot characters."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import IMAGE_FIELD, as_bytes
from fogplan.unwrapping.one_hot import group_sizes
from fogplan.unwrapping.pixels import is_picture
from fogplan.unwrapping.symbolic import AGENT
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.world.tiles import UNSEEN, WALL

_CHARACTERS = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz ,", np.uint8)
_USUAL_LENGTH = 96  # the wrapper's `maxStrLen`


def split_flat(vector: NDArray[Any]) -> tuple[NDArray[np.uint8], str]:
    """The image and the mission. Raises InvalidInput unless exactly one split of the vector fits."""
    data = as_bytes(vector)
    found = list(_readings(data, _USUAL_LENGTH))
    if not found:
        found = [each for length in range(MAX_MISSION_LENGTH + 1) for each in _readings(data, length)]
        # A split with an empty mission may have taken the mission's characters for cells.
        found = [(image, mission) for image, mission in found if mission] or found
    if len(found) != 1:
        shapes = " or ".join(str(image.shape) for image, _ in found)
        problem = f"its image may be {shapes}" if found else "no image of a known shape begins it"
        raise InvalidInput(IMAGE_FIELD, f"it is flat, and {problem}; declare an encoding, or pass observe=")
    return found[0]


def _readings(data: NDArray[np.uint8], length: int) -> Iterator[tuple[NDArray[np.uint8], str]]:
    """Each split of the data into an image and a mission that is padded to `length` characters."""
    size = len(data) - length * len(_CHARACTERS)
    if size <= 0 or not (images := list(_images(data[:size]))):
        return
    rows, codes = np.divmod(np.flatnonzero(data[size:] != 0), len(_CHARACTERS))
    if np.array_equal(rows, np.arange(len(rows))) and data[size:].max(initial=0) <= 1:
        yield from ((image, _CHARACTERS[codes].tobytes().decode()) for image in images)


def _images(data: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """Each valid reshaping: a square picture, a full view enclosed by walls, or an odd partial view."""
    for channels in (3, sum(group_sizes())):
        cells, rest = divmod(len(data), channels)
        if rest or cells < 9:
            continue
        side = math.isqrt(cells)
        square = data.reshape(side, side, channels) if side * side == cells else None
        if square is not None and is_picture(square):
            yield square
        elif channels == 3 and np.count_nonzero(data[::3] == AGENT) == 1:
            shaped = (data.reshape(width, -1, 3) for width in range(3, cells // 3 + 1) if not cells % width)
            yield from filter(_is_enclosed, shaped)
        elif square is not None and side % 2 and _is_partial_view(square):
            yield square


def _is_partial_view(image: NDArray[np.uint8]) -> bool:
    """Whether the cell at the bottom centre is a seen tile, as the agent's own always is."""
    own = image[len(image) // 2, -1]
    return bool(own[0] != UNSEEN if len(own) == 3 else np.count_nonzero(own) == own.sum() == 3)


def _is_enclosed(image: NDArray[np.uint8]) -> bool:
    return bool((image[[0, -1], :, 0] == WALL).all() and (image[:, [0, -1], 0] == WALL).all())
