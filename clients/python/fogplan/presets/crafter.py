"""Reads, from the `info` of a step of Crafter, the window and the counters that its image shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput

REACH = 4, 3  # of the window from the player, in x and y
_KEYS = "semantic", "player_pos", "inventory"


def observe(info: Any) -> dict[str, Any]:
    """It has no heading, so the agent goes by its last move."""
    if not isinstance(info, Mapping) or not all(key in info for key in _KEYS):
        raise InvalidInput("observation", f"expected Crafter's `info`, with {', '.join(_KEYS)}")
    return {
        "image": window(np.asarray(info["semantic"]), *info["player_pos"])[..., None],
        "counters": {name.replace("_", " "): int(amount) for name, amount in info["inventory"].items()},
    }


def window(semantic: Any, x: int, y: int) -> Any:
    """The cells that the image shows of a map, with 0 beyond its edge."""
    cells = np.zeros((2 * REACH[0] + 1, 2 * REACH[1] + 1), np.uint8)
    left, top = int(x) - REACH[0], int(y) - REACH[1]
    shown = semantic[max(left, 0) : left + cells.shape[0], max(top, 0) : top + cells.shape[1]]
    cells[max(-left, 0) :, max(-top, 0) :][: shown.shape[0], : shown.shape[1]] = shown
    return cells
