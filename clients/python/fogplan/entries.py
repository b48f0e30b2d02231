"""Applies `encoding.shape` to a flat image, and `encoding.counters` to an observation's other entries."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.world.names import nearest, plain
from fogplan_core.world.rows import Encoding


def read_entries(obs: Any, encoding: Encoding) -> dict[str, Any]:
    """The observation with its image in the encoding's `shape`, and with its `counters` by name."""
    fields = dict(obs) if isinstance(obs, Mapping) else {"image": obs}
    entries = {plain(str(key)): value for key, value in fields.items()}
    if encoding.shape:
        flat, size = np.ravel(entries.get("image", ())), math.prod(encoding.shape)
        expected = size + len(dict(encoding.counters).get("image", ()))
        if flat.size != expected:
            raise InvalidInput("observation.image", f"{flat.size} numbers, but the `encoding` has {expected}")
        fields["image"], entries["image"] = flat[:size].reshape(encoding.shape), flat[size:]
    counters: dict[str, Any] = {}
    for entry, names in encoding.counters:
        if entry not in entries:
            raise InvalidInput(
                "observation", f"it has no {entry!r} for `encoding.counters`{nearest(entry, entries)}"
            )
        if len(values := np.ravel(entries[entry])) != len(names):
            raise InvalidInput(
                f"observation.{entry}", f"{len(values)} numbers, but the `encoding` names {len(names)}"
            )
        counters |= {name: value for name, value in zip(names, values, strict=True) if name != "other"}
    return fields | {"counters": counters} if encoding.counters else fields
