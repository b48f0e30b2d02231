"""The places worth a look: poses that show fog, doors with fog behind them, and boxes."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import LOOKED_AT_WALLS, Belief
from fogplan_core.frontier import frontier_score
from fogplan_core.kernel import kernel, wide
from fogplan_core.ports import (
    CANDIDATE_COLUMNS,
    DISTANCE,
    KIND,
    LOOK,
    OPEN_BOX_AHEAD,
    OPEN_DOOR_AHEAD,
    Candidates,
)
from fogplan_core.rules import NO_TOGGLE, kind_of
from fogplan_core.sight import WIDEST, gain, outlook, windows
from fogplan_core.tiles import BOX, GOAL, LOCKED_DOOR, SHUT_DOOR, Tiles
from fogplan_planner.clauses import Cells
from fogplan_planner.fields import CAME, ORDER, STEPS, Field
from fogplan_planner.scene import Scene

_MOST = 32
# Poses this much further than the nearest that shows anything are not looked at. Doors always are.
_HORIZON = 20
_BOX_GAIN = 10


def find_candidates(belief: Belief, scene: Scene, field: Field, reached: int, boxes: bool) -> Candidates:
    """At most `_MOST`, nearest first. Of more, doors and boxes stay, then the best by the frontier score."""
    chart = belief.chart
    sight = min(belief.sight, WIDEST)
    return _find(
        chart.tiles,
        chart.seen_at,
        _staleness(belief),
        sight,
        scene.cells,
        field,
        reached,
        boxes,
        chart.left,
        chart.top,
    )


def _staleness(belief: Belief) -> tuple[int, bool]:
    return belief.stale_before, belief.signs & LOOKED_AT_WALLS != 0


@kernel
def _find(
    tiles: Tiles,
    seen_at: NDArray[np.int32],
    stale: tuple[int, bool],
    sight: int,
    cells: Cells,
    field: Field,
    reached: int,
    boxes: bool,
    left: int,
    top: int,
) -> Candidates:
    height = tiles.shape[1]
    rows, lit = windows(outlook(tiles, seen_at, stale[0], stale[1]), sight), np.empty(sight, np.int64)
    gains, on_the_way = np.empty(field.shape[1], np.int32), np.empty(field.shape[1], np.int32)
    found = np.empty((reached, CANDIDATE_COLUMNS), np.int32)
    start = wide(field[ORDER, 0])
    gains[start], on_the_way[start] = 0, 0
    count, horizon = 0, 1 << 30
    for index in range(1, reached):
        state = wide(field[ORDER, index])
        before, steps, cell = wide(field[CAME, state]), wide(field[STEPS, state]), wide(cells[state >> 2])
        # Of equally short routes, take the one that shows most as it goes.
        for turned in (state & ~3 | (state - 1) & 3, state & ~3 | (state + 1) & 3):
            if field[STEPS, turned] == steps - 1 and on_the_way[turned] > on_the_way[before]:
                before = field[CAME, state] = turned
        kind, entered = kind_of(cell), before >> 2 != state >> 2
        gains[state], on_the_way[state] = 0, on_the_way[before]
        if kind in (SHUT_DOOR, LOCKED_DOOR):
            if not entered:
                continue
            state, what, steps, shown = (
                before,
                OPEN_DOOR_AHEAD,
                steps - 1,
                gain(rows, height, sight, before, True, lit),
            )
            # What shows with the door shut is the pose's own gain.
            if shown == gain(rows, height, sight, before, False, lit):
                continue
        elif kind == BOX and boxes and entered and not cell & NO_TOGGLE:
            state, what, steps, shown = before, OPEN_BOX_AHEAD, field[STEPS, before] + 1, _BOX_GAIN
        elif steps <= horizon and (kind != GOAL or state >> 2 == start >> 2):
            what, shown = LOOK, gain(rows, height, sight, state, False, lit)
            gains[state] = shown
            on_the_way[state] += shown
            if shown <= gains[before]:
                continue
            horizon = min(horizon, steps + _HORIZON)
        else:
            continue
        at = count
        while at and found[at - 1, DISTANCE] > steps:
            for column in range(CANDIDATE_COLUMNS):
                found[at, column] = found[at - 1, column]
            at -= 1
        row = ((state >> 2) // height + left, (state >> 2) % height + top, state & 3, what, steps, shown)
        for column in range(CANDIDATE_COLUMNS):
            found[at, column] = row[column]
        count += 1
    return _best(found, count) if count > _MOST else found[:count]


@kernel
def _best(found: Candidates, count: int) -> Candidates:
    worth, top = np.empty(count), np.empty(_MOST)
    for index in range(count):
        worth[index] = frontier_score(found, index) + 8 * (found[index, KIND] != LOOK)
        at = min(index, _MOST)
        while at and top[at - 1] < worth[index]:
            if at < _MOST:
                top[at] = top[at - 1]
            at -= 1
        if at < _MOST:
            top[at] = worth[index]
    ties = 0
    for index in range(_MOST):
        ties += top[index] == top[_MOST - 1]
    kept = 0
    for index in range(count):
        if worth[index] > top[_MOST - 1] or (worth[index] == top[_MOST - 1] and ties):
            ties -= worth[index] == top[_MOST - 1]
            for column in range(CANDIDATE_COLUMNS):
                found[kept, column] = found[index, column]
            kept += 1
    return found[:kept]


def gain_left(belief: Belief) -> int:
    """What the pose at the end of the belief's plan has still to show."""
    chart, (x, y, heading) = belief.chart, belief.plan.end
    i, j, (width, height) = x - chart.left, y - chart.top, chart.tiles.shape
    if not (0 < i < width - 1 and 0 < j < height - 1):
        return 0
    state = (i * height + j) * 4 + heading
    return _gain_at(chart.tiles, chart.seen_at, _staleness(belief), min(belief.sight, WIDEST), state)


@kernel
def _gain_at(
    tiles: Tiles, seen_at: NDArray[np.int32], stale: tuple[int, bool], sight: int, state: int
) -> int:
    rows = windows(outlook(tiles, seen_at, stale[0], stale[1]), sight)
    return gain(rows, tiles.shape[1], sight, state, False, np.empty(sight, np.int64))
