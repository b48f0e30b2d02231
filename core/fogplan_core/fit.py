"""How well a view fits the chart at one pose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import NEVER, Belief, Pose
from fogplan_core.kernel import kernel, wide
from fogplan_core.limits import MAX_STEP
from fogplan_core.observation import View
from fogplan_core.tiles import BALL, DOORS, EMPTY, GOAL, LANDMARKS, LOCKED_DOOR, PORTABLE, UNSEEN, Tiles

SAME, THING, BALLS, STRUCTURE = range(4)
_LOOSE = PORTABLE | 1 << EMPTY | 1 << GOAL


class Fit(NamedTuple):
    """Counts of cells that both the view and the chart show, by how they differ."""

    structure: int  # walls, lava, floor and where doors are: these rarely change
    things: int  # keys, boxes, goals and the state of doors
    balls: int
    balls_in_plain_sight: int  # of those, in cells that the step before showed too
    balls_at_rest: int
    landmarks: int  # doors, objects and goals that agree
    features: int  # the same, with walls and lava
    overlap: int
    unchanged: bool  # the view shows what the step before did, and no more
    i: int  # the last cell of the chart's arrays that differs
    j: int
    tile: int  # what the view has there
    relocked_at: int  # the flat index of a door that is locked and was not, or -1


def fit_at(
    belief: Belief, view: View, pose: Pose, skip_front: bool = False, seen_before: int = MAX_STEP + 1
) -> Fit:
    """With `seen_before`, cells that were seen from that step on are taken to be unknown."""
    chart = belief.chart
    x, y, heading = pose
    counts = _fit(
        chart.tiles,
        chart.seen_at,
        view.tiles,
        view.column,
        view.row,
        x - chart.left,
        y - chart.top,
        heading,
        belief.step,
        skip_front,
        seen_before,
    )
    return tuple.__new__(Fit, counts)


def is_blind(belief: Belief, view: View) -> bool:
    """Whether the view is the one from the step before, so that a step forward may not have happened."""
    return fit_at(belief, view, belief.pose).unchanged


@kernel
def difference(was: int, now: int) -> int:
    if was == now:
        return SAME
    kinds = 1 << (was >> 3) | 1 << (now >> 3)
    if not kinds & ~(1 << BALL | 1 << EMPTY):
        return BALLS
    if not kinds & ~_LOOSE or (not kinds & ~DOORS and was & 7 == now & 7):
        return THING
    return STRUCTURE


@kernel
def _fit(
    tiles: Tiles,
    seen_at: NDArray[np.int32],
    view: Tiles,
    column: int,
    row: int,
    x: int,
    y: int,
    heading: int,
    last_step: int,
    skip_front: bool,
    seen_before: int,
) -> tuple[int, int, int, int, int, int, int, int, bool, int, int, int, int]:
    dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
    structure, things, balls, in_sight, at_rest, landmarks, features, overlap = 0, 0, 0, 0, 0, 0, 0, 0
    unchanged, odd_x, odd_y, odd, relocked = True, 0, 0, UNSEEN, -1
    for i in range(view.shape[0]):
        for j in range(view.shape[1]):
            now = wide(view[i, j])
            if now == UNSEEN or (skip_front and i == column and j == row - 1):
                continue
            at_x, at_y = x + (row - j) * dx - (i - column) * dy, y + (row - j) * dy + (i - column) * dx
            if (
                not (0 <= at_x < tiles.shape[0] and 0 <= at_y < tiles.shape[1])
                or not NEVER < seen_at[at_x, at_y] < seen_before
            ):
                unchanged = False
                continue
            overlap += 1
            just_seen = seen_at[at_x, at_y] == last_step
            differs = difference(wide(tiles[at_x, at_y]), now)
            unchanged &= just_seen and differs == SAME
            if differs == SAME:
                landmarks += LANDMARKS >> (now >> 3) & 1
                features += now >> 3 != EMPTY
                at_rest += now >> 3 == BALL
                continue
            structure += differs == STRUCTURE
            things += differs == THING
            balls += differs == BALLS
            in_sight += differs == BALLS and just_seen
            odd_x, odd_y, odd = at_x, at_y, now
            if differs == THING and now >> 3 == LOCKED_DOOR:
                relocked = at_x * tiles.shape[1] + at_y
    return (
        structure,
        things,
        balls,
        in_sight,
        at_rest,
        landmarks,
        features,
        overlap,
        unchanged,
        odd_x,
        odd_y,
        odd,
        relocked,
    )
