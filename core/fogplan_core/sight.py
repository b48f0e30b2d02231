"""How much fog a pose would show, by MiniGrid's own flood of light, a row of the view at a time."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.kernel import kernel, wide
from fogplan_core.tiles import DOORS, OPAQUE, UNSEEN, WALL, Tiles

Outlook: TypeAlias = NDArray[np.int64]
Windows: TypeAlias = NDArray[np.int64]

# A wider view shows all that this one does, and two rows of this width fit in a word.
WIDEST = 31
_HIGH = 32
FOG, SOLID = 1, 1 << _HIGH
# A probable wall is worth less of a look than open ground.
_WALL_SHARE = 2
_WALL_LINE = DOORS | 1 << WALL


@kernel
def outlook(tiles: Tiles, seen_at: NDArray[np.int32], stale_before: int, walls_too: bool) -> Outlook:
    """For each cell, FOG if it is unseen or stale, and SOLID if it stops light or probably does."""
    bits = np.empty(tiles.shape, np.int64)
    for i in range(tiles.shape[0]):
        for j in range(tiles.shape[1]):
            kind = wide(tiles[i, j]) >> 3
            stale = stale_before > 0 and seen_at[i, j] < stale_before and (walls_too or kind != WALL)
            bits[i, j] = FOG * (kind == UNSEEN or stale) | SOLID * (OPAQUE >> kind & 1)
    _extend_walls(tiles, bits)
    return bits


@kernel
def windows(bits: Outlook, sight: int) -> Windows:
    """For each cell, the row of a view that is centred on it: [0] runs along y, and [1] along x.

    Bit b of a word's low half is FOG, and of its high half SOLID, for the cell `sight // 2 - b` along.
    Beyond the chart, its edge goes on.
    """
    width, height = bits.shape
    half, full = sight // 2, (1 << sight) - 1
    keep = full | full << _HIGH
    rows = np.empty((2, width * height), np.int64)
    for i in range(width):
        row = bits[i, 0] * full
        for j in range(height + half):
            row = row << 1 & keep | bits[i, min(j, height - 1)]
            if j >= half:
                rows[0, i * height + j - half] = row
    for j in range(height):
        row = bits[0, j] * full
        for i in range(width + half):
            row = row << 1 & keep | bits[min(i, width - 1), j]
            if i >= half:
                rows[1, (i - half) * height + j] = row
    return rows


@kernel
def _extend_walls(tiles: Tiles, bits: Outlook) -> None:
    """A straight wall that runs into fog probably goes on, and hides what is behind it."""
    width, height = tiles.shape
    for i in range(1, width - 1):
        for j in range(1, height - 1):
            if not _WALL_LINE >> (tiles[i, j] >> 3) & 1:
                continue
            for heading in range(4):
                dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
                x, y = i + dx, j + dy
                if tiles[x, y] != UNSEEN or not _WALL_LINE >> (tiles[i - dx, j - dy] >> 3) & 1:
                    continue
                while 0 <= x < width and 0 <= y < height and tiles[x, y] == UNSEEN:
                    if DOORS & (1 << (tiles[x - dy, y + dx] >> 3) | 1 << (tiles[x + dy, y - dx] >> 3)):
                        break
                    bits[x, y] |= SOLID
                    x, y = x + dx, y + dy


@kernel
def gain(
    rows: Windows, height: int, sight: int, state: int, through_front: bool, shown: NDArray[np.int64]
) -> int:
    """The fog cells lit from a state, taking fog to be clear. If any is, one at least will be seen.

    `shown[depth]` gets the lit fog of each row, up to the last that light reaches.
    """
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
        row = wide(rows[axis, at + min(depth, inside - 1) * step])
        fog, clear = row & full, ~(row >> _HIGH) & full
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
        shown[depth] = fog & lit
        if fog & lit:
            count += _WALL_SHARE * _ones(fog & lit & clear) + _ones(fog & lit & ~clear)
        lit = onward
        if not lit:
            break
    return (count + _WALL_SHARE - 1) // _WALL_SHARE


@kernel
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & bits - 1, count + 1
    return count
