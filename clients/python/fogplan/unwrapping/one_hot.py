"""Reads the images of `OneHotPartialObsWrapper`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import IMAGE_FIELD, ONE_HOT_CHANNELS
from fogplan_core.errors import InvalidInput


def is_one_hot(image: NDArray[Any]) -> bool:
    return bool(image.shape[2] >= ONE_HOT_CHANNELS and image.max() == 1)


def group_sizes() -> tuple[int, int, int]:
    """The channels for the type, the colour and the state, with any names that the user has registered."""
    # Imported here, so that only such observations load the simulator.
    from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

    return len(OBJECT_TO_IDX), len(COLOR_TO_IDX), len(STATE_TO_IDX)


def read_one_hot(image: NDArray[Any]) -> NDArray[np.uint8]:
    types, colours, states = sizes = group_sizes()
    # MiniGrid's tables are global, so they may have grown since this image's wrapper was made.
    if image.shape[2] == ONE_HOT_CHANNELS:
        types, colours, states = sizes = 11, 6, 3
    groups = np.split(image, (types, types + colours), axis=2)
    cells = image.shape[0] * image.shape[1]
    is_valid = image.shape[2] == sum(sizes) and np.count_nonzero(image) == 3 * cells
    if not (is_valid and all((group.max(axis=2) == 1).all() for group in groups)):
        raise InvalidInput(
            IMAGE_FIELD,
            f"it is one-hot, but not with one of {types} types, {colours} colours and {states} states in "
            "each cell, as OneHotPartialObsWrapper's is; declare an encoding, or pass observe=",
        )
    return np.stack([group.argmax(axis=2) for group in groups], axis=2).astype(np.uint8)
