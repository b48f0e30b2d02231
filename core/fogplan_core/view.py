"""Checks an observation and turns it into a view."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fogplan_core.errors import InvalidInput
from fogplan_core.kernel import kernel, wide
from fogplan_core.limits import MAX_VIEW_SIDE
from fogplan_core.observation import Footing, Observation, View
from fogplan_core.tiles import (
    COLOUR_COUNT,
    EMPTY,
    FLOOR,
    LAVA,
    LOCKED_DOOR,
    OBSTACLE,
    OPEN_DOOR,
    PORTABLE,
    SHUT_DOOR,
    UNSEEN,
    WALL,
    Tiles,
    tile_name,
    tile_of,
)

_AGENT_TYPE = 10
_DOOR_KINDS = (OPEN_DOOR, SHUT_DOOR, LOCKED_DOOR)
_FOOTING_KINDS = {Footing.SOLID: OBSTACLE, Footing.WALKABLE: FLOOR, Footing.DEADLY: LAVA}
_HAND_KINDS = PORTABLE | 1 << EMPTY | 1 << OBSTACLE
_BEYOND_THE_GRID = tile_of(WALL, 5)
_IMAGE = "observation.image"

_PARTIAL, _FULL, _BAD_COLOUR, _BAD_STATE, _TWO_AGENTS = range(5)


def read_view(observation: Observation, tile_types: tuple[tuple[int, Footing], ...] = ()) -> View:
    """Raises InvalidInput, naming the field, for anything that MiniGrid could not have produced."""
    image, direction, _ = observation
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InvalidInput(
            _IMAGE, f"expected uint8 [width, height, 3], got {image.dtype} {list(image.shape)}"
        )
    width, height, _ = image.shape
    if not (3 <= width <= MAX_VIEW_SIDE and 3 <= height <= MAX_VIEW_SIDE):
        raise InvalidInput(_IMAGE, f"{width} x {height}, but a side must be from 3 to {MAX_VIEW_SIDE}")
    if direction is not None and not 0 <= direction <= 3:
        raise InvalidInput("observation.direction", f"{direction} is not from 0 to 3")
    if not image.flags.carray:
        image = image.copy()

    tiles = np.empty((width, height), np.uint8)
    found, i, j = _encode(image, _kinds_by_type(tile_types), tiles)
    if found == _PARTIAL:
        return _partial_view(tiles, direction)
    if found == _FULL:
        return _full_view(tiles, i, j, image.item(i, j, 2), direction)
    problem = {
        _BAD_COLOUR: f"colour {image[i, j, 1]} at [{i}, {j}] is not from 0 to {COLOUR_COUNT - 1}",
        _BAD_STATE: f"door state {image[i, j, 2]} at [{i}, {j}] is not from 0 to 2",
        _TWO_AGENTS: f"a second agent at [{i}, {j}]",
    }
    raise InvalidInput(_IMAGE, problem[found])


def _partial_view(tiles: Tiles, direction: int | None) -> View:
    width, height = tiles.shape
    if width != height or width % 2 == 0:
        raise InvalidInput(_IMAGE, f"{width} x {height} and no agent in it: a partial view is an odd square")
    column, row = width // 2, height - 1
    hand = tiles.item(column, row)
    if not _HAND_KINDS >> (hand >> 3) & 1:
        raise InvalidInput(_IMAGE, f"[{column}, {row}] shows what the agent holds, not {tile_name(hand)}")
    tiles[column, row] = UNSEEN
    return View(tiles, column, row, direction, hand)


def _full_view(tiles: Tiles, x: int, y: int, heading: int, direction: int | None) -> View:
    if heading > 3:
        raise InvalidInput(_IMAGE, f"the agent's direction {heading} at [{x}, {y}] is not from 0 to 3")
    if direction not in (None, heading):
        raise InvalidInput("observation.direction", f"{direction}, but the agent's tile says {heading}")
    tiles = np.pad(tiles, 1, constant_values=_BEYOND_THE_GRID)
    x, y = x + 1, y + 1
    for _ in range((heading + 1) % 4):
        x, y = y, tiles.shape[0] - 1 - x
        tiles = tiles[::-1].T
    return View(tiles.copy(), x, y, heading, None)


@lru_cache(maxsize=64)
def _kinds_by_type(tile_types: tuple[tuple[int, Footing], ...]) -> Tiles:
    kinds = np.full(256, OBSTACLE, np.uint8)
    kinds[:_AGENT_TYPE] = range(_AGENT_TYPE)
    for number, footing in tile_types:
        if not _AGENT_TYPE < number < 256:
            raise InvalidInput("tile_types", f"type {number} is not from {_AGENT_TYPE + 1} to 255")
        kinds[number] = _FOOTING_KINDS[footing]
    return kinds


@kernel
def _encode(image: NDArray[np.uint8], kinds: Tiles, tiles: Tiles) -> tuple[int, int, int]:
    found, agent_i, agent_j = _PARTIAL, 0, 0
    for i in range(image.shape[0]):
        for j in range(image.shape[1]):
            kind, colour = wide(kinds[image[i, j, 0]]), wide(image[i, j, 1])
            if colour >= COLOUR_COUNT:
                return _BAD_COLOUR, i, j
            if image[i, j, 0] == _AGENT_TYPE:
                if found == _FULL:
                    return _TWO_AGENTS, i, j
                found, agent_i, agent_j, kind = _FULL, i, j, UNSEEN
            elif kind == OPEN_DOOR:
                if image[i, j, 2] >= len(_DOOR_KINDS):
                    return _BAD_STATE, i, j
                kind = _DOOR_KINDS[image[i, j, 2]]
            tiles[i, j] = kind << 3 | (colour if kind > EMPTY else 0)
    return found, agent_i, agent_j
