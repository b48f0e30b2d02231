"""Scan matching: finds where a view, or a lost agent's new map, lies on a map."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import NEVER, Belief, Pose
from fogplan_core.belief.parts import BeliefMap
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.belief.view import shown_cells
from fogplan_core.belief.view_fit import PAINT, SAME, STRUCTURE, ViewFit, difference
from fogplan_core.kernel import entry
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.record import Array, Record
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import SEEN, TILE, Grid
from fogplan_core.world.tables import IS_EMPTY, LANDMARK, WALKABLE, Tables
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_monitor.diagnosis import Diagnosis

_Place = TypeVar("_Place")

_MAX_PLACEMENTS = 4096
_MAX_EFFORT = 20_000_000


class MoveHypothesis(NamedTuple):
    """An action that may have run, the pose that it leads to, and how well the view fits there."""

    pose: Pose
    action: int
    fit: ViewFit
    changes: int  # things that must have changed untouched, if this is what happened
    explained: bool = False  # it needs no further learning or judging


class Found(NamedTuple):
    """A pose that the view fits."""

    pose: Pose
    landmarks: int  # that agree with the chart from there


class _Piece(Record):
    x: int
    y: int
    tile: int


class _Placement(Record):
    x: int
    y: int
    overlap: int
    landmarks: int
    features: int
    changes: int


def relocate(diagnosis: Diagnosis, expected: Pose) -> Found | None:
    """The pose that the view fits convincingly, or None if there is none or several."""
    view, simulator = diagnosis.view, diagnosis.simulator
    found = []
    for heading in range(4) if view.direction is None else (view.direction,):
        patch = np.stack(shown_cells(view, 0, 0, heading), axis=1)
        for x, y, overlap, landmarks, features, changes in _placements(simulator, patch):
            ground = simulator.belief.chart.at(x, y)
            close = abs(x - expected.x) + abs(y - expected.y) <= TUNING.nearby
            near = close and 2 * overlap >= len(patch) and features and not changes
            whole = len(patch) >= TUNING.whole_view and overlap >= 0.9 * len(patch) and landmarks
            if (ground == UNSEEN or simulator.traits(ground) & WALKABLE) and (
                landmarks >= 2 or whole or near
            ):
                found.append((landmarks - changes, Found(Pose(x, y, heading), landmarks)))
    return _only_best(found)


def is_alignment_due(belief: Belief) -> bool:
    """Whether to call `align` on this step.

    Its cost grows with the new map, so a large one is tried less often.
    """
    return (
        belief.step % (1 + int(np.count_nonzero(belief.chart.tiles)) // TUNING.alignment_cells_per_step) == 0
    )


def align(simulator: BeliefSimulator) -> tuple[int, int] | None:
    """The shift that lays a lost agent's new map convincingly on the earlier one, if there is just one."""
    chart, shelved = simulator.belief.chart, simulator.belief.shelved
    assert shelved is not None
    i, j = np.nonzero(chart.seen_at != NEVER)
    patch = np.stack([i + chart.left, j + chart.top, chart.tiles[i, j]], axis=1)
    known = np.count_nonzero(shelved.tiles)
    earlier = BeliefSimulator(simulator.belief._replace(chart=shelved), simulator.compiled_world)
    found = [
        (landmarks - changes, (x, y))
        for x, y, overlap, landmarks, features, changes in _placements(earlier, patch)
        if landmarks >= 2 or (overlap >= 0.9 * known and features >= TUNING.walls_for_alignment)
    ]
    shift = _only_best(found)
    # The joined chart must leave room to go on exploring.
    longest = max(*shelved.tiles.shape, MAX_MAP_SIDE - 2 * TUNING.lost_margin)
    return shift if shift and _joined_side(shelved, chart, *shift) <= longest else None


def _joined_side(under: BeliefMap, over: BeliefMap, dx: int, dy: int) -> int:
    """The longer side of one chart that holds both, with `over` shifted by (dx, dy)."""
    corners = np.array([(under.left, under.top), (over.left + dx, over.top + dy)])
    return int(
        (np.add(corners, (under.tiles.shape, over.tiles.shape)).max(axis=0) - corners.min(axis=0)).max()
    )


def _only_best(scored: list[tuple[int, _Place]]) -> _Place | None:
    top = max((score for score, _ in scored), default=0)
    best = [place for score, place in scored if score == top]
    return best[0] if len(best) == 1 else None


def _placements(simulator: BeliefSimulator, patch: NDArray[np.int64]) -> list[list[int]]:
    """The result of `_place` for a patch, whose rows are (x, y, tile)."""
    # Walls and landmarks go first: they rule most places out within a few cells.
    pieces = np.ascontiguousarray(patch[np.argsort(patch[:, 2] == NOTHING, kind="stable")], np.int32)
    found = np.empty((_MAX_PLACEMENTS, 6), np.int32)
    placements: list[list[int]] = found[
        : _place(simulator.compiled_world.tables, simulator.grid, pieces, found)
    ].tolist()
    return placements


@entry
def _place(world: Tables, grid: Grid, patch: Array[_Piece], found: Array[_Placement]) -> int:
    """List each offset at which the patch contradicts no wall and few objects, and return how many there are.

    It returns 0 if `found` overflows or the search takes too long, since then no place stands out.
    """
    count, effort = 0, 0
    for x in range(-TUNING.lost_margin, grid.width + TUNING.lost_margin):
        for y in range(-TUNING.lost_margin, grid.height + TUNING.lost_margin):
            if count == len(found) or effort > _MAX_EFFORT:
                return 0
            place = found[count]
            place.x, place.y = x + grid.left, y + grid.top
            place.overlap = place.landmarks = place.features = place.changes = 0
            for index in range(len(patch)):
                i, j, now, effort = x + patch[index].x, y + patch[index].y, patch[index].tile, effort + 1
                cell = grid.cells[i * grid.height + j] if 0 <= i < grid.width and 0 <= j < grid.height else 0
                differs = difference(world, cell & TILE, now)
                if cell >> SEEN and differs == STRUCTURE:
                    place.overlap = 0
                    break
                if cell >> SEEN:
                    place.overlap, place.changes = place.overlap + 1, place.changes + (differs > PAINT)
                    place.landmarks += differs == SAME and world.traits[now] & LANDMARK != 0
                    place.features += differs == SAME and world.traits[now] & IS_EMPTY == 0
            count += place.overlap > 2 and 2 * place.changes <= place.landmarks
    return count
