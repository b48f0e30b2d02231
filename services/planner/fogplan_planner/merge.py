"""Writes views onto the chart."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.belief import NEVER, SAW_DOOR, SAW_LOCK_OR_OBJECT, SAW_OCCLUSION, Chart, Moved, Pose
from fogplan_core.errors import InvalidInput
from fogplan_core.kernel import kernel, wide
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.observation import View
from fogplan_core.tiles import (
    BALL,
    DOORS,
    GOAL,
    KEY,
    LAVA,
    LOCKED_DOOR,
    NOTHING,
    OPEN_DOOR,
    PORTABLE,
    UNSEEN,
    WALKABLE,
    Tiles,
)

# The news of a merge. Its low bits hold the signs that the view gave.
NEW_CELLS = 1 << 16
NEW_WAY = 1 << 17  # a door or a key
NEW_WANTED = 1 << 18  # something that the goal may be about
CHANGED = 1 << 19  # a known cell is not as expected
THING_MOVED = 1 << 20  # an object other than a ball, or a goal, came or went untouched
BALL_MOVED = 1 << 21
BALL_RESTED = 1 << 22  # where it was when last seen

_MOVABLE = PORTABLE | 1 << GOAL


def blank_chart() -> Chart:
    return Chart(np.zeros((3, 3), np.uint8), np.full((3, 3), NEVER, np.int32), -1, -1)


def merge(
    chart: Chart,
    view: View,
    pose: Pose,
    step: int,
    wanted: NDArray[np.bool_],
    touched: tuple[int, int, int] = (0, 0, UNSEEN),
    forget_balls: bool = False,
) -> tuple[Chart, int]:
    """The chart with the view on it, and the news. `touched` is the (x, y, tile) that the action left."""
    x, y, heading = pose
    left, top = chart.left, chart.top
    tiles, seen_at, grown_left, grown_top, news = _merge(
        chart.tiles,
        chart.seen_at,
        view.tiles,
        view.column,
        view.row,
        x - left,
        y - top,
        heading,
        step,
        wanted,
        touched[0] - left,
        touched[1] - top,
        touched[2],
        forget_balls,
    )
    if news & NEW_CELLS:
        _check_size(tiles)
    return Chart(tiles, seen_at, left - grown_left, top - grown_top, chart.moved, chart.tried_keys), news


def _check_size(tiles: Tiles) -> None:
    width, height = tiles.shape
    if width > MAX_MAP_SIDE or height > MAX_MAP_SIDE:
        raise InvalidInput(
            "observation.image", f"the map would pass its limit of {MAX_MAP_SIDE} cells a side"
        )


@kernel
def _merge(
    old_tiles: Tiles,
    old_seen_at: NDArray[np.int32],
    view: Tiles,
    column: int,
    row: int,
    x: int,
    y: int,
    heading: int,
    step: int,
    wanted: NDArray[np.bool_],
    touched_x: int,
    touched_y: int,
    touched: int,
    forget_balls: bool,
) -> tuple[Tiles, NDArray[np.int32], int, int, int]:
    dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
    old_width, old_height = old_tiles.shape
    low_x, low_y, high_x, high_y = (
        min(0, x - 1),
        min(0, y - 1),
        max(old_width - 1, x + 1),
        max(old_height - 1, y + 1),
    )
    news = 0
    for i in range(view.shape[0]):
        for j in range(view.shape[1]):
            if view[i, j] != UNSEEN:
                at_x, at_y = x + (row - j) * dx - (i - column) * dy, y + (row - j) * dy + (i - column) * dx
                low_x, high_x = min(low_x, at_x - 1), max(high_x, at_x + 1)
                low_y, high_y = min(low_y, at_y - 1), max(high_y, at_y + 1)
            elif i != column or j != row:
                news |= SAW_OCCLUSION

    tiles = np.empty((high_x - low_x + 1, high_y - low_y + 1), np.uint8)
    seen_at = np.empty(tiles.shape, np.int32)
    if tiles.shape != old_tiles.shape:
        news |= NEW_CELLS
        for i in range(tiles.shape[0]):
            for j in range(tiles.shape[1]):
                tiles[i, j], seen_at[i, j] = UNSEEN, NEVER
    for i in range(old_width):
        for j in range(old_height):
            tiles[i - low_x, j - low_y] = old_tiles[i, j]
        for j in range(old_height):
            seen_at[i - low_x, j - low_y] = old_seen_at[i, j]
    x, y, touched_x, touched_y = x - low_x, y - low_y, touched_x - low_x, touched_y - low_y
    if touched != UNSEEN:
        tiles[touched_x, touched_y] = touched

    for i in range(view.shape[0]):
        for j in range(view.shape[1]):
            tile = wide(view[i, j])
            if tile == UNSEEN:
                continue
            at_x, at_y = x + (row - j) * dx - (i - column) * dy, y + (row - j) * dy + (i - column) * dx
            was, kind = wide(tiles[at_x, at_y]), tile >> 3
            own_doing = touched != UNSEEN and at_x == touched_x and at_y == touched_y
            if was != tile:
                news |= NEW_CELLS if was == UNSEEN else CHANGED
                news |= NEW_WANTED * wanted[tile] | NEW_WAY * ((DOORS | 1 << KEY) >> kind & 1)
                news |= SAW_DOOR * (DOORS >> kind & 1) | SAW_LOCK_OR_OBJECT * (
                    (PORTABLE | 1 << LOCKED_DOOR) >> kind & 1
                )
                if was != UNSEEN and not own_doing:
                    kinds = 1 << kind | 1 << (was >> 3)
                    news |= BALL_MOVED * (kinds >> BALL & 1) | THING_MOVED * (
                        kinds & _MOVABLE & ~(1 << BALL) != 0
                    )
            elif kind == BALL and not own_doing:
                news |= BALL_RESTED
            tiles[at_x, at_y], seen_at[at_x, at_y] = tile, step

    # The view shows the hand in place of the ground, but the ground must be something one can stand on.
    ground = wide(tiles[x, y])
    if not (WALKABLE | 1 << LAVA) >> (ground >> 3) & 1:
        tiles[x, y] = OPEN_DOOR << 3 | ground & 7 if DOORS >> (ground >> 3) & 1 else NOTHING
    if seen_at[x, y] != NEVER:
        seen_at[x, y] = step
    if forget_balls:
        for i in range(tiles.shape[0]):
            for j in range(tiles.shape[1]):
                if tiles[i, j] >> 3 == BALL and seen_at[i, j] < step and not wanted[tiles[i, j]]:
                    tiles[i, j] = NOTHING
    return tiles, seen_at, -low_x, -low_y, news


def forget(chart: Chart, since: int) -> Chart:
    """The chart without the cells that were seen from the step `since` on."""
    doubted = chart.seen_at >= since
    tiles, seen_at = chart.tiles.copy(), chart.seen_at.copy()
    tiles[doubted], seen_at[doubted] = UNSEEN, NEVER
    return chart._replace(tiles=tiles, seen_at=seen_at)


def overlay(under: Chart, over: Chart, shift: tuple[int, int]) -> Chart:
    """One chart of both, in the frame of `under`, which is that of `over` plus the shift."""
    dx, dy = shift
    layers = ((under, under.left, under.top), (over, over.left + dx, over.top + dy))
    left, top = min(x for _, x, _ in layers), min(y for _, _, y in layers)
    width = max(x + chart.tiles.shape[0] for chart, x, _ in layers) - left
    height = max(y + chart.tiles.shape[1] for chart, _, y in layers) - top
    tiles, seen_at = np.zeros((width, height), np.uint8), np.full((width, height), NEVER, np.int32)
    _check_size(tiles)
    for chart, x, y in layers:
        i, j = np.nonzero(chart.seen_at != NEVER)
        tiles[i + x - left, j + y - top] = chart.tiles[i, j]
        seen_at[i + x - left, j + y - top] = chart.seen_at[i, j]

    moved = {record[:2]: record for record in under.moved}
    for x, y, origin_x, origin_y in over.moved:
        earlier = moved.pop((origin_x + dx, origin_y + dy), None)
        origin = earlier[2:] if earlier else (origin_x + dx, origin_y + dy)
        moved[x + dx, y + dy] = Moved(x + dx, y + dy, *origin)
    return Chart(tiles, seen_at, left, top, tuple(moved.values()), under.tried_keys)
