"""Converts the counters that an observation shows to the bytes that follow its image in a step's input."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import NOT_SHOWN
from fogplan_core.limits import MAX_AMOUNT
from fogplan_core.world.model import World
from fogplan_core.world.names import nearest, plain

_FIELD = "observation.counters"


def pack_counters(given: Any, world: World) -> bytes:
    """A number for each of the world's counters, or no bytes. `given` is as for `shown_counters`."""
    if not (shown := shown_counters(given, world)):
        return b""
    values = [shown.get(counter.name, NOT_SHOWN) for counter in world.declared.counters]
    return struct.pack(f"{len(values)}i", *values)


def shown_counters(given: Any, world: World) -> dict[str, int]:
    """`given` has some of the world's counters by name, or all of them in order. Raises InvalidInput.

    A world without counters ignores it.
    """
    names = [counter.name for counter in world.declared.counters]
    if given is None or not names:
        return {}
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise InvalidInput(_FIELD, f"expected a value for each of {', '.join(names)}, or a dict by name")
        given = dict(zip(names, given, strict=True))
    values = dict.fromkeys(names, NOT_SHOWN)
    for key, value in given.items():
        name = key if key in values else plain(str(key))
        if name not in values:
            raise InvalidInput(_FIELD, f"{key!r} is not among the world's counters{nearest(name, names)}")
        values[name] = _amount(name, value)
    return {name: value for name, value in values.items() if value != NOT_SHOWN}


def _amount(name: str, given: Any) -> int:
    if type(given) is int and 0 <= given <= MAX_AMOUNT:
        return given
    number = np.asarray(given)
    if number.size != 1 or number.dtype.kind not in "biuf" or not 0 <= number <= MAX_AMOUNT or number % 1:
        raise InvalidInput(
            f"{_FIELD}.{name}", f"expected a whole number from 0 to {MAX_AMOUNT}, not {given!r}"
        )
    return int(number.item())
