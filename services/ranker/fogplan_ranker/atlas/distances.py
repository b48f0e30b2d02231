"""Expected distances from each pose of the predicted map to the target."""

import math
from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.record import Bytes, Floats, Ints, Record
from fogplan_core.world.grid import NOWHERE, ahead
from fogplan_ranker.atlas.canvas import MAX_CANVAS_CELLS, Canvas
from fogplan_ranker.precision import single

STEP, FAR = 4, 1 << 20  # the field counts quarters of a step
_STATES, _SIDE = 4 * MAX_CANVAS_CELLS, 2 * MAX_MAP_SIDE
# If no cell's probability reaches this, no distance field is computed.
_PEAK = 0.025
# In steps: the penalty for entering a surely blocked cell, and for each nat of lower probability.
_DETOUR, _STEPS_A_NAT = 7, 3
_NEVER_OPEN = 0.015


class Distances(Record):
    peak: float
    has_field: bool
    # A summed-area table of the target's probability.
    sums: Annotated[Floats, MAX_CANVAS_CELLS + 2 * _SIDE]
    # By column and by row: the expected distance along that axis.
    across: Annotated[Floats, _SIDE]
    down: Annotated[Floats, _SIDE]
    entry_costs: Annotated[Bytes, MAX_CANVAS_CELLS]  # for entering a cell; 0 if that cannot be done
    steps: Annotated[Ints, _STATES]
    queue: Annotated[Ints, _STATES]
    queued: Annotated[Bytes, _STATES]


@kernel
def measure(distances: Distances, canvas: Canvas, plan_header: Floats, known: int) -> None:
    """Fill `distances` from the target's distribution. `known` is a cell seen to hold it, or NOWHERE."""
    _fill_summed_area(distances, canvas, plan_header)
    rows = canvas.height + 1
    _expected_distances(distances.across, distances.sums, canvas.height, rows, canvas.width)
    _expected_distances(distances.down, distances.sums, canvas.width * rows, 1, canvas.height)
    distances.has_field = distances.peak >= _PEAK or known != NOWHERE
    if distances.has_field:
        _relax(distances, canvas, _seed(distances, canvas, plan_header, known))


@kernel
def _fill_summed_area(distances: Distances, canvas: Canvas, plan_header: Floats) -> None:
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
def _expected_distances(expected: Floats, sums: Floats, first: int, stride: int, length: int) -> None:
    total, away = sums[first + length * stride], 0.0
    for index in range(1, length):
        away += total - sums[first + index * stride]
    for index in range(length):
        expected[index] = away
        away += 2 * sums[first + (index + 1) * stride] - total


@kernel
def share_within(distances: Distances, canvas: Canvas, left: int, right: int, top: int, bottom: int) -> float:
    """The target's probability in columns `left` to `right` and rows `top` to `bottom`, ends included."""
    sums, rows = distances.sums, canvas.height + 1
    left, right = min(max(left, 0), canvas.width) * rows, min(max(right + 1, 0), canvas.width) * rows
    top, bottom = min(max(top, 0), canvas.height), min(max(bottom + 1, 0), canvas.height)
    return max(sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top], 0.0)


@kernel
def _seed(distances: Distances, canvas: Canvas, plan_header: Floats, known: int) -> int:
    """Set the entry costs, and queue the states where the target is likely. Returns the queue's length."""
    count = 0
    for at in range(canvas.width * canvas.height):
        cell, steps = canvas.cells[at], FAR
        blocked = max(1 - cell.passable - cell.door, 0.0)
        cost = STEP * (1 + cell.door + _DETOUR * blocked * blocked) + 0.5
        distances.entry_costs[at] = int(cost) if blocked < 1 - _NEVER_OPEN else 0
        if distances.entry_costs[at] and (at == known or plan_header[at] >= _PEAK):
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
    """Label-correcting search backwards from the seeds.

    Costs differ little, so a FIFO queue seldom repeats.
    """
    steps, queue, queued, entry_costs, head = (
        distances.steps,
        distances.queue,
        distances.queued,
        distances.entry_costs,
        0,
    )
    while head != tail:
        state, head = queue[head], (head + 1) % _STATES
        at, queued[state] = state >> 2, False
        behind = at - ahead(state & 3, canvas.height)
        for before, cost in (
            (4 * behind + (state & 3), entry_costs[at] if entry_costs[behind] else FAR),
            (state & ~3 | (state + 1) & 3, STEP),
            (state & ~3 | (state - 1) & 3, STEP),
        ):
            if steps[state] + cost < steps[before]:
                steps[before], queue[tail] = steps[state] + cost, before
                tail, queued[before] = (tail + 1 - queued[before]) % _STATES, True
