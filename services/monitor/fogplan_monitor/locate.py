"""Finds where a view, or a lost agent's chart, belongs on a chart."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import NEVER, Belief, Chart, Pose
from fogplan_core.kernel import kernel, wide
from fogplan_core.observation import View
from fogplan_core.tiles import LANDMARKS, LAVA, UNSEEN, WALKABLE, Tiles
from fogplan_monitor.fit import SAME, STRUCTURE, difference

# Columns of a placement.
_X, _Y, _OVERLAP, _LANDMARKS, _CHANGES = range(5)
_NEARBY = 2
_TELLING_PATCH = 20
_MOST_PLACEMENTS = 4096
_MOST_EFFORT = 20_000_000
# How far outside the chart the agent may have been when it was lost.
_MARGIN = 16


def relocate(belief: Belief, view: View, expected: Pose) -> tuple[Pose, int] | None:
    """The one pose that the view fits convincingly, and how many landmarks agree there."""
    i, j = np.nonzero(view.tiles)
    forward, right = view.row - j, i - view.column
    run = belief.ledger.blind_run
    reach = _NEARBY + (run.length if run else 0)
    found = []
    for heading in range(4) if view.direction is None else (view.direction,):
        dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
        patch = np.stack([forward * dx - right * dy, forward * dy + right * dx, view.tiles[i, j]], axis=1)
        for x, y, overlap, landmarks, changes in _placements(belief.chart, patch):
            standing = belief.chart.at(x, y) >> 3
            near = (
                abs(x - expected.x) + abs(y - expected.y) <= reach
                and 2 * overlap >= len(patch)
                and not changes
            )
            whole = len(patch) >= _TELLING_PATCH and overlap >= 0.9 * len(patch) and landmarks
            if (WALKABLE | 1 << LAVA | 1 << UNSEEN) >> standing & 1 and (landmarks >= 2 or whole or near):
                found.append((landmarks - changes, landmarks, Pose(x, y, heading)))
    best = _only_best(found)
    return None if best is None else (found[best][2], found[best][1])


def align(shelved: Chart, chart: Chart) -> tuple[int, int] | None:
    """The one shift that lays a lost agent's chart convincingly on the shelved one."""
    i, j = np.nonzero(chart.seen_at != NEVER)
    patch = np.stack([i + chart.left, j + chart.top, chart.tiles[i, j]], axis=1)
    smaller = min(len(patch), int(np.count_nonzero(shelved.tiles)))
    found = [
        (landmarks - changes, x, y)
        for x, y, overlap, landmarks, changes in _placements(shelved, patch)
        if landmarks >= 2 or (overlap >= 0.9 * smaller and smaller >= _TELLING_PATCH)
    ]
    best = _only_best(found)
    return None if best is None else found[best][1:]


def _only_best(found: list[tuple[int, int, Pose]] | list[tuple[int, int, int]]) -> int | None:
    scores = [score for score, _, _ in found]
    return scores.index(max(scores)) if scores and scores.count(max(scores)) == 1 else None


def _placements(chart: Chart, patch: NDArray[np.int64]) -> list[list[int]]:
    # Walls and landmarks go first: they rule most places out within a few cells.
    patch = np.ascontiguousarray(patch[np.argsort(patch[:, 2] >> 3 == 1, kind="stable")], np.int64)
    found = np.empty((_MOST_PLACEMENTS, _CHANGES + 1), np.int64)
    count = _place(chart.tiles, chart.seen_at, chart.left, chart.top, patch, found)
    placements: list[list[int]] = found[:count].tolist()
    return placements


@kernel
def _place(
    tiles: Tiles,
    seen_at: NDArray[np.int32],
    left: int,
    top: int,
    patch: NDArray[np.int64],
    found: NDArray[np.int64],
) -> int:
    """Each offset at which the patch's (x, y, tile) rows break no structure and change few things.

    None, if there are more than `found` holds or it takes too long: then nothing sets any place apart.
    """
    width, height = tiles.shape
    count, effort = 0, 0
    for x in range(-_MARGIN, width + _MARGIN):
        for y in range(-_MARGIN, height + _MARGIN):
            overlap, landmarks, changes = 0, 0, 0
            for row in range(len(patch)):
                i, j, now = x + patch[row, 0], y + patch[row, 1], wide(patch[row, 2])
                effort += 1
                if not (0 <= i < width and 0 <= j < height) or seen_at[i, j] == NEVER:
                    continue
                differs = difference(wide(tiles[i, j]), now)
                if differs == STRUCTURE:
                    overlap = 0
                    break
                overlap += 1
                landmarks += differs == SAME and LANDMARKS >> (now >> 3) & 1 != 0
                changes += differs != SAME
            if count == len(found) or effort > _MOST_EFFORT:
                return 0
            if overlap > 2 and 2 * changes <= landmarks:
                found[count, _X], found[count, _Y], found[count, _OVERLAP] = x + left, y + top, overlap
                found[count, _LANDMARKS], found[count, _CHANGES] = landmarks, changes
                count += 1
    return count
