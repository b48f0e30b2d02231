"""Reads the images of `SymbolicObsWrapper`: the whole grid as (x, y, type), without colours or states."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import IMAGE_FIELD, as_bytes, whole_number
from fogplan_core.errors import InvalidInput
from fogplan_core.world.tiles import COLOUR_NAMES, EMPTY, GOAL, LAVA, OPEN_DOOR, WALL

AGENT = 10  # MiniGrid's type number
# The colours that MiniGrid gives these types by default. Any other type gets a number that no colour has.
USUAL_COLOURS = {WALL: "grey", GOAL: "green", LAVA: "red"}
_NO_COLOUR = 255
_COLOURS = np.full(256, _NO_COLOUR, np.uint8)
_COLOURS[[EMPTY, AGENT, *USUAL_COLOURS]] = 0, 0, *map(COLOUR_NAMES.index, USUAL_COLOURS.values())
_COLOUR_WORD = re.compile(rf"\b(?!green goal)({'|'.join(COLOUR_NAMES)}|gray|violet)\b", re.IGNORECASE)
_ADVICE = "use FullyObsWrapper in its place, or ExpertWrapper"


def is_symbolic(image: NDArray[Any]) -> bool:
    width, height, channels = image.shape
    if channels != 3 or image[-1, -1, :2].tolist() != [width - 1, height - 1]:
        return False
    return np.array_equal(image[..., :2], np.indices((width, height)).transpose(1, 2, 0))


def read_symbolic(image: NDArray[Any], direction: Any, task: str) -> NDArray[np.uint8]:
    """The image as `FullyObsWrapper`'s. Raises InvalidInput if the task may need what it leaves out."""
    types = as_bytes(np.where(image[..., 2] == -1, EMPTY, image[..., 2]))
    colours = _COLOURS[types]
    if direction is None:
        raise InvalidInput("observation.direction", "SymbolicObsWrapper's image does not show the heading")
    if (types == OPEN_DOOR).any():
        raise InvalidInput(
            IMAGE_FIELD, f"SymbolicObsWrapper does not show whether a door is open or locked; {_ADVICE}"
        )
    if (word := _COLOUR_WORD.search(task)) and (colours == _NO_COLOUR).any():
        raise InvalidInput(
            IMAGE_FIELD, f"SymbolicObsWrapper does not show which things are {word[1]}; {_ADVICE}"
        )
    heading = np.uint8(whole_number("observation.direction", direction, 0, 3))
    return np.stack([types, colours, (types == AGENT) * heading], axis=2)
