"""Reads the observation of `Craftax-Classic-Symbolic-v1`."""

from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput

_WINDOW = 7, 9, 21  # rows, columns, and a mask for each of 17 blocks and then 4 creatures
_COUNTERS, _HEADING, SIZE = slice(1323, 1339), slice(1339, 1343), 1345
_TOOLS = (f"{material} {tool}" for tool in ("pickaxe", "sword") for material in ("wood", "stone", "iron"))
_NAMES = "wood", "stone", "coal", "iron", "diamond", "sapling", *_TOOLS, "health", "food", "drink", "energy"
_TYPES = np.arange(_WINDOW[2], dtype=np.float32)


def observe(obs: Any) -> dict[str, Any]:
    """A cell's type is the number of its last mask that is set, so a creature hides its ground."""
    vector = np.asarray(obs)
    if vector.shape != (SIZE,) or vector.dtype.kind != "f":
        found = f"shape {list(vector.shape)}" if vector.dtype.kind == "f" else type(obs).__name__
        raise InvalidInput("observation", f"expected Craftax-Classic's {SIZE} floats, not {found}")
    masks = vector[: _COUNTERS.start].reshape(_WINDOW)
    return {
        "image": (masks * _TYPES).argmax(axis=2).astype(np.uint8)[..., None],
        "direction": int(vector[_HEADING].argmax()),
        "counters": dict(zip(_NAMES, np.rint(vector[_COUNTERS] * 10).astype(int).tolist(), strict=True)),
    }
