"""Finds where a view, or a lost agent's chart, belongs on a chart."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import NEVER, Belief, Chart, Pose
from fogplan_core.fit import SAME, STRUCTURE, difference
from fogplan_core.kernel import kernel, wide
from fogplan_core.observation import View
from fogplan_core.tiles import EMPTY, LANDMARKS, LAVA, UNSEEN, WALKABLE, Tiles

_Place = TypeVar("_Place")

# Columns of a placement.
_X, _Y, _OVERLAP, _LANDMARKS, _FEATURES, _CHANGES = range(6)
_NEARBY = 2
_TELLING_PATCH = 20
_TELLING_WALL = 8
_MOST_PLACEMENTS = 4096
_MOST_EFFORT = 20_000_000
# How far outside the chart the agent may have been when it was lost.
_MARGIN = 16


class Sighting(NamedTuple):
    pose: Pose
    landmarks: int  # that agree with the chart from there


def relocate(belief: Belief, view: View, expected: Pose) -> Sighting | None:
    """The one pose that the view fits convincingly."""
    i, j = np.nonzero(view.tiles)
    forward, right = view.row - j, i - view.column
    found = []
    for heading in range(4) if view.direction is None else (view.direction,):
        dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
        patch = np.stack([forward * dx - right * dy, forward * dy + right * dx, view.tiles[i, j]], axis=1)
        for x, y, overlap, landmarks, features, changes in _placements(belief.chart, patch):
            standing = belief.chart.at(x, y) >> 3
            near = (
                abs(x - expected.x) + abs(y - expected.y) <= _NEARBY
                and 2 * overlap >= len(patch)
                and features
                and not changes
            )
            whole = len(patch) >= _TELLING_PATCH and overlap >= 0.9 * len(patch) and landmarks
            if (WALKABLE | 1 << LAVA | 1 << UNSEEN) >> standing & 1 and (landmarks >= 2 or whole or near):
                found.append((landmarks - changes, Sighting(Pose(x, y, heading), landmarks)))
    return _only_best(found)


def align(shelved: Chart, chart: Chart) -> tuple[int, int] | None:
    """The one shift that lays a lost agent's chart convincingly on the shelved one."""
    i, j = np.nonzero(chart.seen_at != NEVER)
    patch = np.stack([i + chart.left, j + chart.top, chart.tiles[i, j]], axis=1)
    known = np.count_nonzero(shelved.tiles)
    found = [
        (landmarks - changes, (x, y))
        for x, y, overlap, landmarks, features, changes in _placements(shelved, patch)
        if landmarks >= 2 or (overlap >= 0.9 * known and features >= _TELLING_WALL)
    ]
    return _only_best(found)


def _only_best(scored: list[tuple[int, _Place]]) -> _Place | None:
    top = max((score for score, _ in scored), default=0)
    best = [place for score, place in scored if score == top]
    return best[0] if len(best) == 1 else None


def _placements(chart: Chart, patch: NDArray[np.int64]) -> list[list[int]]:
    # Walls and landmarks go first: they rule most places out within a few cells.
    patch = np.ascontiguousarray(patch[np.argsort(patch[:, 2] >> 3 == EMPTY, kind="stable")], np.int64)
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
            overlap, landmarks, features, changes = 0, 0, 0, 0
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
                features += differs == SAME and now >> 3 != EMPTY
                changes += differs != SAME
            if count == len(found) or effort > _MOST_EFFORT:
                return 0
            if overlap > 2 and 2 * changes <= landmarks:
                found[count, _X], found[count, _Y], found[count, _OVERLAP] = x + left, y + top, overlap
                found[count, _LANDMARKS], found[count, _FEATURES], found[count, _CHANGES] = (
                    landmarks,
                    features,
                    changes,
                )
                count += 1
    return count
