"""The upper level's heuristic: steps still to go, from cell distances that ignore headings and obstacles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import RuleTable, can_enter, keys_for, kind_of
from fogplan_core.tiles import KEY, LOCKED_DOOR, NOTHING
from fogplan_planner.clauses import (
    BESIDE,
    FACE,
    HOLD,
    IN_THE_WAY,
    LOOKOUTS,
    MATCH,
    PLACE,
    STOW,
    SUBJECT,
    TRY_KEY,
    VERB,
    Cells,
    ClauseTable,
)
from fogplan_planner.fields import FAR, STEPS, Field
from fogplan_planner.scene import ahead

_SOURCES = 32
_CUT_OFF = 1 << 12
_CLEARING = 2


class Distances(NamedTuple):
    """Distances from up to `_SOURCES` cells, worked out when first asked for."""

    rows: NDArray[np.int32]  # [_SOURCES + 3, cells]; the last three rows are named below
    used: NDArray[np.int64]  # [1]
    height: int


_PASSABLE, _SLOT, _QUEUE = _SOURCES, _SOURCES + 1, _SOURCES + 2


@kernel
def new_distances(relaxed: Field, height: int) -> Distances:
    rows = np.empty((_SOURCES + 3, relaxed.shape[1] // 4), np.int32)
    for at in range(rows.shape[1]):
        reached = False
        for heading in range(4):
            reached |= relaxed[STEPS, at * 4 + heading] < FAR
        rows[_PASSABLE, at], rows[_SLOT, at] = reached, -1
    return Distances(rows, np.zeros(1, np.int64), height)


@kernel
def _between(distances: Distances, source: int, at: int) -> int:
    rows, height = distances.rows, distances.height
    slot = wide(rows[_SLOT, source])
    if slot < 0 and distances.used[0] < _SOURCES:
        slot = rows[_SLOT, source] = distances.used[0]
        distances.used[0] += 1
        for cell in range(rows.shape[1]):
            rows[slot, cell] = _CUT_OFF
        rows[slot, source], rows[_QUEUE, 0] = 0, source
        taken, queued = 0, 1
        while taken < queued:
            cell = wide(rows[_QUEUE, taken])
            taken += 1
            for heading in range(4):
                near = cell + ahead(heading, height)
                if rows[slot, near] == _CUT_OFF and rows[slot, cell] + 1 < _CUT_OFF:
                    rows[slot, near] = rows[slot, cell] + 1
                    if rows[_PASSABLE, near]:
                        rows[_QUEUE, queued] = near
                        queued += 1
    if slot >= 0 and rows[slot, at] < _CUT_OFF:
        return wide(rows[slot, at])
    return abs(source // height - at // height) + abs(source % height - at % height) + _CUT_OFF * (slot >= 0)


@kernel
def _to_clauses(
    distances: Distances,
    cells: Cells,
    notable: NDArray[np.int64],
    table: ClauseTable,
    unmet: int,
    at: int,
    hand: int,
) -> int:
    """The steps to the furthest unmet clause, and one for each other."""
    furthest, clauses = 0, 0
    for clause in range(len(table)):
        if not unmet >> clause & 1:
            continue
        verb, subject, beside = table[clause, VERB], table[clause, SUBJECT], table[clause, BESIDE]
        carries = verb in (PLACE, TRY_KEY)
        best = _CUT_OFF
        for index in range(-1, len(notable)):
            place = at if index < 0 else wide(notable[index])
            if not (hand & subject if index < 0 else cells[place] & (subject | LOOKOUTS)):
                continue
            steps = 0 if carries else 2
            if index >= 0:
                steps = _between(distances, place, at) - (verb in (FACE, MATCH))
                steps += hand != NOTHING and (carries or verb in (HOLD, STOW))
                steps += 2 * (verb == STOW)
            if carries and steps < best:
                onward = 3 if hand & beside and index >= 0 else _CUT_OFF
                for other in notable:
                    if cells[other] & beside and other != place:
                        onward = min(onward, max(_between(distances, other, place) - 2, 1))
                steps += onward
            best = min(best, steps)
        furthest, clauses = max(furthest, best), clauses + 1
    return furthest + clauses - 1


@kernel
def estimate(
    rules: RuleTable,
    distances: Distances,
    cells: Cells,
    notable: NDArray[np.int64],
    table: ClauseTable,
    unmet: int,
    at: int,
    hand: int,
) -> int:
    """`notable` lists every cell that has a tag or a mark. Not admissible: it trusts the relaxed route."""
    steps, clearing = _to_clauses(distances, cells, notable, table, unmet, at, hand), 0
    for place in notable:
        cell = wide(cells[place])
        if not cell & IN_THE_WAY or can_enter(rules, cell):
            continue
        clearing += _CLEARING
        if kind_of(cell) != LOCKED_DOOR:
            continue
        colours = keys_for(rules, cell)
        if kind_of(hand) == KEY and colours >> (hand & 7) & 1:
            to_lock = _between(distances, place, at)
        else:
            to_lock = _CUT_OFF
            for key in notable:
                if kind_of(cells[key]) == KEY and colours >> (cells[key] & 7) & 1:
                    to_lock = min(to_lock, _between(distances, key, at) + _between(distances, place, key))
            to_lock += hand != NOTHING
        steps = max(steps, to_lock - 2 + _to_clauses(distances, cells, notable, table, unmet, place, hand))
    return max(steps + clearing, 1)
