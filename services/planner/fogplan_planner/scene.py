"""The belief as kernels search it: flat cells, tagged with the descriptions that they fit.

A cell's index is `i * height + j`, and a state is `cell * 4 + heading`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import LOOKED_AGAIN, Belief, Pose
from fogplan_core.goal import Side
from fogplan_core.kernel import kernel, wide
from fogplan_core.tiles import DOORS, FLOOR, LANDMARKS, OBSTACLE, UNSEEN, WALL, Tiles
from fogplan_planner.clauses import (
    ANY_COLOUR,
    BESIDE,
    COLOUR,
    FIRST_ROOM,
    KINDS,
    MATCH,
    PLACES,
    SAME,
    SUBJECT,
    VERB,
    Cells,
    ClauseTable,
)
from fogplan_planner.cue import tag_match

_LEFT, _RIGHT, _FRONT, _BEHIND = (int(side) for side in Side)
_ROOM_ENDS = 1 << UNSEEN | 1 << WALL | 1 << OBSTACLE
_NAMEABLE = LANDMARKS | 1 << FLOOR
_START_ROOM = 1
_NONE_MOVED = np.empty((0, 4), np.int64)


class Scene(NamedTuple):
    cells: Cells
    height: int
    state: int
    hand: int
    left: int
    top: int

    def cell(self, x: int, y: int) -> int:
        return (x - self.left) * self.height + y - self.top

    def pose(self, state: int) -> Pose:
        i, j = divmod(state >> 2, self.height)
        return Pose(i + self.left, j + self.top, state & 3)


def scene_of(belief: Belief, table: ClauseTable) -> Scene:
    chart, (x, y, heading) = belief.chart, belief.pose
    left, top, height = chart.left, chart.top, chart.tiles.shape[1]
    cells, hand = _tag(
        chart.tiles,
        np.array(chart.moved, np.int64) if chart.moved else _NONE_MOVED,
        left,
        top,
        belief.hand,
        belief.hand_origin,
        (*belief.referent, belief.start_heading),
        belief.shelved is None,
        belief.signs & LOOKED_AGAIN != 0,
        table,
    )
    return Scene(cells, height, ((x - left) * height + y - top) * 4 + heading, hand, left, top)


@kernel
def ahead(heading: int, height: int) -> int:
    """From a cell's index to that of the next one along the heading."""
    step = 1 if heading & 1 else height
    return -step if heading & 2 else step


@kernel
def front_of(state: int, height: int) -> int:
    return (state >> 2) + ahead(state & 3, height)


@kernel
def _tag(
    tiles: Tiles,
    moved: NDArray[np.int64],
    left: int,
    top: int,
    hand: int,
    hand_origin: tuple[int, int],
    bearings: tuple[int, int, int],
    anchored: bool,
    all_seen: bool,
    table: ClauseTable,
) -> tuple[Cells, int]:
    """`bearings` are the referent's origin and the start heading."""
    width, height = tiles.shape
    flat = tiles.reshape(width * height)
    places = 0
    for clause in range(len(table)):
        places |= table[clause, SUBJECT + PLACES] | table[clause, BESIDE + PLACES]
    rooms = np.zeros((width, height) if places else (0, 0), np.int64)
    if places and anchored and 0 < -left < width - 1 and 0 < -top < height - 1:
        _flood_room(flat, height, -left * height - top, _START_ROOM, rooms.reshape(width * height))
    if places >= FIRST_ROOM:
        _name_rooms(flat, height, rooms.reshape(width * height))

    cells = np.empty(width * height, np.int64)
    for at in range(width * height):
        cell = wide(flat[at])
        if _NAMEABLE >> (cell >> 3) & 1:
            x, y = at // height + left, at % height + top
            for row in range(len(moved) if places else 0):
                if moved[row, 0] == x and moved[row, 1] == y:
                    x, y = moved[row, 2], moved[row, 3]
                    break
            cell |= _tags(table, cell, _places(rooms, left, top, (x, y), bearings))
        cells[at] = cell
    for clause in range(len(table)):
        if table[clause, VERB] == MATCH:
            tag_match(cells, height, table[clause, SUBJECT], all_seen)
    return cells, hand | _tags(table, hand, _places(rooms, left, top, hand_origin, bearings))


@kernel
def _flood_room(tiles: Tiles, height: int, start: int, mark: int, rooms: Cells) -> None:
    """Mark what is known of the room around `start`, with the doors in its walls."""
    stack = np.empty(len(tiles), np.int64)
    stack[0], size = start, 1
    rooms[start] |= mark
    while size:
        size -= 1
        at = stack[size]
        for heading in range(4):
            near = at + ahead(heading, height)
            kind = wide(tiles[near]) >> 3
            if not rooms[near] & mark and not _ROOM_ENDS >> kind & 1:
                rooms[near] |= mark
                if not DOORS >> kind & 1:
                    stack[size] = near
                    size += 1


@kernel
def _name_rooms(tiles: Tiles, height: int, rooms: Cells) -> None:
    """A room other than the start room has the colour of each of its doors."""
    for door in range(len(tiles)):
        for heading in range(4 if DOORS >> (tiles[door] >> 3) & 1 else 0):
            at, mark = door + ahead(heading, height), FIRST_ROOM << (wide(tiles[door]) & 7)
            if not (_ROOM_ENDS | DOORS) >> (tiles[at] >> 3) & 1 and not rooms[at] & (mark | _START_ROOM):
                _flood_room(tiles, height, at, mark, rooms)


@kernel
def _places(
    rooms: Cells, left: int, top: int, origin: tuple[int, int], bearings: tuple[int, int, int]
) -> int:
    """The bits of PLACES that a thing has. Sides count in the start room alone."""
    (x, y), (same_x, same_y, heading) = origin, bearings
    i, j = x - left, y - top
    places = SAME * (x == same_x and y == same_y)
    if 0 <= i < rooms.shape[0] and 0 <= j < rooms.shape[1]:
        places |= rooms[i, j]
    if not places & _START_ROOM:
        return places
    forward = x * AHEAD_X[heading] + y * AHEAD_Y[heading]
    right = y * AHEAD_X[heading] - x * AHEAD_Y[heading]
    sides = (right < 0) << _LEFT | (right > 0) << _RIGHT | (forward > 0) << _FRONT | (forward < 0) << _BEHIND
    return places | sides


@kernel
def _tags(table: ClauseTable, tile: int, places: int) -> int:
    tags = 0
    for clause in range(len(table)):
        for tag in (SUBJECT, BESIDE):
            if (
                table[clause, VERB] != MATCH
                and table[clause, tag + KINDS] >> (tile >> 3) & 1
                and table[clause, tag + COLOUR] in (ANY_COLOUR, tile & 7)
                and not table[clause, tag + PLACES] & ~places
            ):
                tags |= table[clause, tag]
    return tags
