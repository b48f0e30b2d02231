"""How far each pose of a canvas is from what is looked for."""

import math
from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.record import Bytes, Floats, Ints, Record
from fogplan_core.world.grid import NOWHERE, ahead
from fogplan_ranker.atlas.canvas import MOST_CELLS, Canvas
from fogplan_ranker.precision import single

STEP, FAR = 4, 1 << 20  # the field counts quarters of a step
_STATES, _SIDE = 4 * MOST_CELLS, 2 * MAX_MAP_SIDE
# With less than this on every cell there is no one place to head for, and no field.
_PEAK = 0.025
# Steps of detour for a cell that is surely blocked, and steps that make up for e times the chance.
_DETOUR, _STEPS_A_NAT = 7, 3
_NEVER_OPEN = 0.015


class Distances(Record):
    peak: float
    has_field: bool
    # The chance above and to the left of each corner.
    sums: Annotated[Floats, MOST_CELLS + 2 * _SIDE]
    # By column and by row: the expected distance along that axis.
    across: Annotated[Floats, _SIDE]
    down: Annotated[Floats, _SIDE]
    tolls: Annotated[Bytes, MOST_CELLS]  # for entering a cell; 0 if that cannot be done
    steps: Annotated[Ints, _STATES]
    queue: Annotated[Ints, _STATES]
    queued: Annotated[Bytes, _STATES]


@kernel
def measure(distances: Distances, canvas: Canvas, plan_header: Floats, known: int) -> None:
    """`known` is a cell that has been seen to hold what is due, or NOWHERE."""
    _sum_up(distances, canvas, plan_header)
    rows = canvas.height + 1
    _spread_along(distances.across, distances.sums, canvas.height, rows, canvas.width)
    _spread_along(distances.down, distances.sums, canvas.width * rows, 1, canvas.height)
    distances.has_field = distances.peak >= _PEAK or known != NOWHERE
    if distances.has_field:
        _relax(distances, canvas, _seed(distances, canvas, plan_header, known))


@kernel
def _sum_up(distances: Distances, canvas: Canvas, plan_header: Floats) -> None:
    sums, height, peak = distances.sums, canvas.height, single(0)
    for j in range(height + 1):
        sums[j] = 0
    for i in range(canvas.width):
        row, column = (i + 1) * (height + 1), single(0)
        sums[row] = 0
        for j in range(height):
            chance = plan_header[i * height + j]
            column, peak = column + chance, chance if chance > peak else peak
            sums[row + j + 1] = sums[row - height + j] + column
    distances.peak = peak


@kernel
def _spread_along(expected: Floats, sums: Floats, first: int, stride: int, length: int) -> None:
    total, away = sums[first + length * stride], 0.0
    for index in range(1, length):
        away += total - sums[first + index * stride]
    for index in range(length):
        expected[index] = away
        away += 2 * sums[first + (index + 1) * stride] - total


@kernel
def share_within(distances: Distances, canvas: Canvas, left: int, right: int, top: int, bottom: int) -> float:
    """Of columns `left` to `right` and rows `top` to `bottom`, ends included."""
    sums, rows = distances.sums, canvas.height + 1
    left, right = min(max(left, 0), canvas.width) * rows, min(max(right + 1, 0), canvas.width) * rows
    top, bottom = min(max(top, 0), canvas.height), min(max(bottom + 1, 0), canvas.height)
    return max(sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top], 0.0)


@kernel
def _seed(distances: Distances, canvas: Canvas, plan_header: Floats, known: int) -> int:
    count = 0
    for at in range(canvas.width * canvas.height):
        cell, steps = canvas.cells[at], FAR
        blocked = max(1 - cell.passable - cell.door, 0.0)
        toll = STEP * (1 + cell.door + _DETOUR * blocked * blocked) + 0.5
        distances.tolls[at] = int(toll) if blocked < 1 - _NEVER_OPEN else 0
        if distances.tolls[at] and (at == known or plan_header[at] >= _PEAK):
            steps = (
                0 if at == known else int(STEP * _STEPS_A_NAT * math.log(distances.peak / plan_header[at]))
            )
        for state in range(4 * at, 4 * at + 4):
            distances.steps[state], distances.queued[state], distances.queue[count] = (
                steps,
                steps < FAR,
                state,
            )
            count += steps < FAR
    return count


@kernel
def _relax(distances: Distances, canvas: Canvas, tail: int) -> None:
    """Backwards from the seeds. Tolls differ little, so a plain queue seldom takes a state twice."""
    steps, queue, queued, tolls, head = distances.steps, distances.queue, distances.queued, distances.tolls, 0
    while head != tail:
        state, head = queue[head], (head + 1) % _STATES
        at, queued[state] = state >> 2, False
        behind = at - ahead(state & 3, canvas.height)
        for before, toll in (
            (4 * behind + (state & 3), tolls[at] if tolls[behind] else FAR),
            (state & ~3 | (state + 1) & 3, STEP),
            (state & ~3 | (state - 1) & 3, STEP),
        ):
            if steps[state] + toll < steps[before]:
                steps[before], queue[tail] = steps[state] + toll, before
                tail, queued[before] = (tail + 1 - queued[before]) % _STATES, True
