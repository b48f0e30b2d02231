"""Finds what each channel of an image may hold, from the numbers in it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from fogplan_core.limits import MAX_CHANNELS
from fogplan_core.world.model import World
from fogplan_core.world.names import named_type
from fogplan_core.world.tiles import DOOR_STATES, KIND_NAMES

Channels = tuple[str, ...]

_PARTS = "type", "colour", "state"
# What a single spare channel may hold. If there are several, all are taken as "other".
_EXTRAS = "other", "agent", "heading", "wall"
_MOST_ORDERED = 5  # the most channels that are permuted


def has_wrong_order(world: World, cells: NDArray[np.uint8]) -> bool:
    """Whether some cells are invalid tiles, and another order of the channels makes all of them valid."""
    own = world.parts.encoding.channels
    return (
        _is_plain(own, cells)
        and _count_odd_cells(world, own, cells) > 0
        and any(_count_odd_cells(world, order, cells) == 0 for order in _orders(cells))
    )


def likely_channels(world: World, cells: NDArray[np.uint8]) -> list[Channels]:
    """The values of `channels` that are worth a test. `cells` is [cell, channel]."""
    own = world.parts.encoding.channels
    if not set(own) <= {*_PARTS, "other"}:
        return [own]
    orders = [own] * _is_plain(own, cells) + list(_orders(cells))
    counts = {order: _count_odd_cells(world, order, cells) for order in orders}
    best = [order for order, count in counts.items() if count == min(counts.values())]
    extended = [
        tuple(extra if name == "other" else name for name in order)
        for order in best
        if order.count("other") == 1
        for extra in _EXTRAS
    ]
    return list(dict.fromkeys(best + extended)) or [own]


def _is_plain(channels: Channels, cells: NDArray[np.uint8]) -> bool:
    """Whether the image has these channels, and they hold nothing but a type, a colour and a state."""
    return len(channels) <= cells.shape[1] and set(channels) <= {*_PARTS, "other"}


def _orders(cells: NDArray[np.uint8]) -> Iterator[Channels]:
    count = min(cells.shape[1], MAX_CHANNELS)
    if count <= _MOST_ORDERED:
        yield from dict.fromkeys(permutations((*_PARTS, *["other"] * count)[:count]))


def _count_odd_cells(world: World, channels: Channels, cells: NDArray[np.uint8]) -> int:
    """Count the cells with an unnamed type or colour, or with a colour or a state that their type lacks."""
    most_colour, most_state = _highest_numbers(world)
    kinds, colours, states = (cells[:, channels.index(part)] if part in channels else 0 for part in _PARTS)
    return int(np.count_nonzero((colours > most_colour[kinds]) | (states > most_state[kinds])))


@lru_cache(16)
def _highest_numbers(world: World) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """By type, the highest valid colour and state. An unnamed type has no valid colour."""
    most_colour, most_state = np.full(256, -1), np.zeros(256, np.int64)
    for number, name in world.parts.types:
        kind, _, state = named_type(name)
        is_free = kind in ("empty", "agent") or kind not in KIND_NAMES or bool(state)
        most_colour[number] = 255 if is_free else 0 if kind == "unseen" else max(world.parts.colours)[0]
        most_state[number] = 255 if is_free else len(DOOR_STATES) - 1 if kind == "door" else 0
    return most_colour, most_state
