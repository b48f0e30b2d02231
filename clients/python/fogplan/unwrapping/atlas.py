"""A tile atlas: every picture that MiniGrid's renderer draws for one cell, with the tiles that give it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj
from minigrid.utils.rendering import downsample, highlight_img
from numpy.typing import NDArray

from fogplan.unwrapping.symbolic import USUAL_COLOURS
from fogplan_core.world.tiles import BALL, BOX, COLOUR_NAMES, EMPTY, FLOOR, GOAL, KEY, LAVA, OPEN_DOOR, WALL

Code = tuple[int, int, int]  # type, colour and state
NO_AGENT = UNKNOWN = -1
_SUPERSAMPLING = 3  # the factor that `Grid.render_tile` uses
_LEAST_SAMPLE = 32  # the fewest bytes in a sample; see `Atlas.stride`
_NORTH = 3


class Atlas(NamedTuple):
    """The distinct pictures of one tile size. The arrays and `meanings` have a row for each."""

    pictures: list[bytes]
    stride: int  # `picture[::stride]` is a sample that differs between all the pictures, and is quick to hash
    rows: dict[bytes, int]  # from a picture's sample to its row
    meanings: list[list[Code]]  # the tiles that look like it
    codes: NDArray[np.uint8]  # the first of those
    is_ambiguous: NDArray[np.bool_]
    is_lit: NDArray[np.bool_]  # it is highlighted, as being in the agent's view
    headings: NDArray[np.int8]  # of the agent that is drawn over it, or NO_AGENT

    def find(self, tiles: NDArray[np.uint8]) -> NDArray[np.intp]:
        """The row of each tile in a contiguous [x, y, bytes] array; UNKNOWN if it equals no picture."""
        pictures, rows, stride = self.pictures, self.rows, self.stride
        found = [
            row if pictures[row := rows.get(tile[::stride], 0)] == tile else UNKNOWN
            for tile in tiles.view(f"V{tiles.shape[2]}").ravel().tolist()
        ]
        return np.array(found, np.intp).reshape(tiles.shape[:2])


@lru_cache(maxsize=16)
def atlas_of(size: int) -> Atlas:
    """The atlas of tiles that are `size` pixels wide."""
    found: dict[bytes, tuple[list[Code], bool, int]] = {}
    for code, is_lit, heading, picture in _pictures(size):
        found.setdefault(picture.tobytes(), ([], is_lit, heading))[0].append(code)
    alike, lit, headings = zip(*found.values(), strict=True)
    # A wall and a goal of one colour look the same, so each is taken to have its usual colour.
    meanings = [[code for code in codes if _has_usual_colour(code)] or codes for codes in alike]
    strides = range(3 * size * size // _LEAST_SAMPLE, 0, -1)
    stride = next(each for each in strides if len({picture[::each] for picture in found}) == len(found))
    return Atlas(
        list(found),
        stride,
        {picture[::stride]: row for row, picture in enumerate(found)},
        meanings,
        np.array([codes[0] for codes in meanings], np.uint8),
        np.array([len(codes) > 1 for codes in meanings]),
        np.array(lit),
        np.array(headings, np.int8),
    )


def _has_usual_colour(code: Code) -> bool:
    return USUAL_COLOURS.get(code[0]) == COLOUR_NAMES[code[1]]


def _pictures(size: int) -> Iterator[tuple[Code, bool, int, NDArray[np.uint8]]]:
    """Each tile, with and without the highlight and the agent.

    `Grid.render_tile` draws pixel by pixel, so each layer is drawn once and they are combined here.
    """

    class Painter(Grid):  # type: ignore[misc]
        tile_cache: dict[Any, Any] = {}  # noqa: RUF012 (MiniGrid's own cache is left alone)

    def layer(thing: Any, heading: int | None) -> Any:
        return Painter.render_tile(thing, heading, False, size * _SUPERSAMPLING, 1).astype(np.uint8)

    agents, empty = {heading: layer(None, heading) for heading in range(4)}, layer(None, None)
    for code in _codes():
        thing = WorldObj.decode(*code)
        if thing:
            thing.color = COLOUR_NAMES[code[1]]  # `decode` may give a goal its default colour
        # The agent is drawn over the ground in a full view, and over what it holds in a partial one.
        headings = range(4) if not thing or thing.can_overlap() else [_NORTH] * thing.can_pickup()
        for heading, is_lit in product((NO_AGENT, *headings), (False, True)):
            picture = layer(thing, None)
            if heading != NO_AGENT:
                covered = (agents[heading] != empty).any(axis=2)
                picture[covered] = agents[heading][covered]
            if is_lit:
                highlight_img(picture)
            yield code, is_lit, heading, downsample(picture, _SUPERSAMPLING).astype(np.uint8)


def _codes() -> Iterator[Code]:
    yield from ((EMPTY, 0, 0), (LAVA, 0, 0))
    for colour in range(len(COLOUR_NAMES)):
        yield from ((kind, colour, 0) for kind in (WALL, FLOOR, KEY, BALL, BOX, GOAL))
        yield from ((OPEN_DOOR, colour, state) for state in range(3))
