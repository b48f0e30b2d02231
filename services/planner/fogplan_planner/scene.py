"""The belief as kernels search it: flat cells, tagged with the descriptions that they fit.

A cell's index is `i * height + j`, and a state is `cell * 4 + heading`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import Belief, Pose
from fogplan_core.goal import Side
from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import AVOID, kind_of
from fogplan_core.tiles import DOORS, LANDMARKS, OBSTACLE, PORTABLE, UNSEEN, WALL, Tiles
from fogplan_planner.clauses import (
    ANY_COLOUR,
    BESIDE,
    COLOUR,
    KINDS,
    MATCH,
    SIDE,
    SUBJECT,
    VERB,
    Cells,
    ClauseTable,
)

_LEFT, _RIGHT, _FRONT, _BEHIND = (int(side) for side in Side)
_ROOM_ENDS = 1 << UNSEEN | 1 << WALL | 1 << OBSTACLE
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
        *belief.hand_origin,
        belief.start_heading,
        belief.shelved is None,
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
    hand_x: int,
    hand_y: int,
    start_heading: int,
    anchored: bool,
    table: ClauseTable,
) -> tuple[Cells, int]:
    width, height = tiles.shape
    flat = tiles.reshape(width * height)
    has_sides = False
    for clause in range(len(table)):
        has_sides |= table[clause, SUBJECT + SIDE] + table[clause, BESIDE + SIDE] != 0
    room = np.zeros((width, height) if has_sides and anchored else (0, 0), np.uint8)
    if 0 < -left < room.shape[0] - 1 and 0 < -top < room.shape[1] - 1:
        _flood_room(flat, height, -left * height - top, room.reshape(width * height))

    cells = np.empty(width * height, np.int64)
    for at in range(width * height):
        cell = wide(flat[at])
        if LANDMARKS >> (cell >> 3) & 1:
            x, y = at // height + left, at % height + top
            for row in range(len(moved) if has_sides else 0):
                if moved[row, 0] == x and moved[row, 1] == y:
                    x, y = moved[row, 2], moved[row, 3]
                    break
            cell |= _tags(table, cell, _sides(room, left, top, x, y, start_heading))
        cells[at] = cell
    for clause in range(len(table)):
        if table[clause, VERB] == MATCH:
            _tag_match(cells, height, start_heading, table[clause, SUBJECT])
    return cells, hand | _tags(table, hand, _sides(room, left, top, hand_x, hand_y, start_heading))


@kernel
def _flood_room(tiles: Tiles, height: int, start: int, room: Tiles) -> None:
    """Mark what is known of the room around `start`, with the doors in its walls."""
    stack = np.empty(len(tiles), np.int64)
    stack[0], size = start, 1
    room[start] = 1
    while size:
        size -= 1
        at = stack[size]
        for heading in range(4):
            near = at + ahead(heading, height)
            kind = wide(tiles[near]) >> 3
            if not room[near] and not _ROOM_ENDS >> kind & 1:
                room[near] = 1
                if not DOORS >> kind & 1:
                    stack[size] = near
                    size += 1


@kernel
def _sides(room: Tiles, left: int, top: int, x: int, y: int, heading: int) -> int:
    """The sides of the start pose that (x, y) is on, a bit each; none outside the start room."""
    i, j = x - left, y - top
    if not (0 <= i < room.shape[0] and 0 <= j < room.shape[1] and room[i, j]):
        return 0
    forward = x * AHEAD_X[heading] + y * AHEAD_Y[heading]
    right = y * AHEAD_X[heading] - x * AHEAD_Y[heading]
    return (right < 0) << _LEFT | (right > 0) << _RIGHT | (forward > 0) << _FRONT | (forward < 0) << _BEHIND


@kernel
def _tags(table: ClauseTable, tile: int, sides: int) -> int:
    tags = 0
    for clause in range(len(table)):
        for tag in (SUBJECT, BESIDE):
            colour, side = table[clause, tag + COLOUR], table[clause, tag + SIDE]
            if (
                table[clause, VERB] != MATCH
                and table[clause, tag + KINDS] >> (tile >> 3) & 1
                and colour in (ANY_COLOUR, tile & 7)
                and (side == 0 or sides >> side & 1)
            ):
                tags |= table[clause, tag]
    return tags


@kernel
def _tag_match(cells: Cells, height: int, heading: int, tag: int) -> None:
    """Tag what has the type of the cue. Stepping next to any other object may be a wrong answer.

    The cue is the rearmost object along the start heading, once another has been seen ahead of it.
    """
    cue, cue_depth, level, objects = 0, 1 << 30, 0, 0
    for at in range(len(cells)):
        if PORTABLE >> kind_of(cells[at]) & 1:
            depth = at // height * AHEAD_X[heading] + at % height * AHEAD_Y[heading]
            objects += 1
            if depth < cue_depth:
                cue, cue_depth, level = at, depth, 0
            level += depth == cue_depth
    known = level == 1 and objects > 1
    for at in range(len(cells)):
        if not PORTABLE >> kind_of(cells[at]) & 1 or (known and at == cue):
            continue
        if known and kind_of(cells[at]) == kind_of(cells[cue]):
            cells[at] |= tag
        else:
            for side in range(4):
                cells[at + ahead(side, height)] |= AVOID
