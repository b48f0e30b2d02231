"""How much fog a pose would show, by MiniGrid's own flood of light, a row of the view at a time."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.kernel import kernel, wide
from fogplan_core.tiles import OPAQUE, UNSEEN, WALL, Tiles

Windows: TypeAlias = NDArray[np.int64]

# A wider view shows all that this one does, and two rows of this width fit in a word.
WIDEST = 31
_SOLID = 32


@kernel
def windows(tiles: Tiles, seen_at: NDArray[np.int32], stale_before: int, sight: int) -> Windows:
    """For each cell, the row of a view that is centred on it: [0] runs along y, and [1] along x.

    The low half of a word has a bit for each cell of fog, and the high half for each that stops light.
    """
    width, height = tiles.shape
    half, full = sight // 2, (1 << sight) - 1
    keep = full | full << _SOLID
    bits = np.ones((width + half, height + half), np.int64)
    for i in range(width):
        for j in range(height):
            kind = wide(tiles[i, j]) >> 3
            stale = stale_before > 0 and seen_at[i, j] < stale_before and kind != WALL
            bits[i, j] = wide(kind == UNSEEN or stale) | (OPAQUE >> kind & 1) << _SOLID
    rows = np.empty((2, width * height), np.int64)
    for i in range(width):
        row = full
        for j in range(height + half):
            row = row << 1 & keep | bits[i, j]
            if j >= half:
                rows[0, i * height + j - half] = row
    for j in range(height):
        row = full
        for i in range(width + half):
            row = row << 1 & keep | bits[i, j]
            if i >= half:
                rows[1, (i - half) * height + j] = row
    return rows


@kernel
def gain(rows: Windows, height: int, sight: int, state: int, through_front: bool) -> int:
    """The fog cells lit from a state, taking fog to be clear. If any is, one at least will be seen."""
    at, heading = state >> 2, state & 3
    axis, full, centre = heading & 1, (1 << sight) - 1, 1 << sight // 2
    if axis:
        step, inside = (-1, at % height + 1) if heading & 2 else (1, height - at % height)
    else:
        step, inside = (
            (-height, at // height + 1) if heading & 2 else (height, (rows.shape[1] - 1 - at) // height + 1)
        )
    lit, count = centre, 0
    for depth in range(sight):
        row = wide(rows[axis, at + depth * step]) if depth < inside else full
        fog, clear = row & full, ~(row >> _SOLID) & full
        if depth == 0:
            fog, clear = fog & ~centre, clear | centre
        elif depth == 1 and through_front:
            clear |= centre
        while True:
            onward = lit & clear
            onward = (onward | onward << 1 | onward >> 1) & full
            if not onward & ~lit:
                break
            lit |= onward
        fog &= lit
        while fog:
            fog, count = fog & fog - 1, count + 1
        lit = onward
        if not lit:
            break
    return count
