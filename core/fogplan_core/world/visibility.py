"""Computes how many unseen cells ("fog") a pose would reveal, by MiniGrid's own rule of visibility.

That rule floods light forwards a row of the view at a time, which is done here with a word of bits for each
row.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.record import Bytes, Ints, Record, Word, Words
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import SEEN, TILE, Grid, ahead, traits_of
from fogplan_core.world.tables import DOORWAY, ENTER, IS_WALL, OPAQUE, WALKABLE, Tables
from fogplan_core.world.tiles import UNSEEN

# A wider view shows all that this one does, and two rows of this width fit in a word.
WIDEST = 31
_HIGH = 32
FOG, SOLID, _UNSEEN, _WALL_LINE, _DOORWAY, _LIT = 1, 2, 4, 8, 16, 32
# A probable wall is worth less of a look than open ground.
_WALL_SHARE = 2


class FogMask(Record):
    """Which cells of a rectangle of the map are fog, and which stop light. Its edge is taken to go on."""

    left: int  # in the map's own columns and rows
    top: int
    width: int
    height: int
    sight: int  # the width of the view, which is odd
    depth: int  # its rows, with the agent's own
    stale_before: int  # cells last seen before this step count as fog
    walls_too: bool
    shown: Annotated[Words, WIDEST + 1]  # after `gain`: the lit fog of each row that light reached
    # For each cell, FOG if it is unseen or stale, and SOLID if it stops light or probably does.
    bits: Annotated[Bytes, MAX_CELLS]
    walls: Annotated[Ints, MAX_CELLS]  # the cells of walls and doorways, as `column << 8 | row`
    near_light: Annotated[Bytes, MAX_CELLS]  # the bits of each cell and of its two neighbours in the column
    reach: Annotated[Ints, 4]  # of the view, in cells: ahead, to the right, behind and to the left
    # How many cells above and to the left of each corner are fog that touches known, clear ground.
    edges: Annotated[Ints, MAX_CELLS + 2 * MAX_MAP_SIDE]
    # For each cell, the row of a view that is centred on it: along y, and then along x. Bit b of a word's
    # low half is FOG, and of its high half SOLID, for the cell `sight // 2 - b` along.
    rows: Annotated[Words, 2 * MAX_CELLS]


@kernel
def hides_what_is_beyond(traits: Word) -> bool:
    """Whether a tile stops light, and the agent cannot stand on it to look further."""
    return traits & (OPAQUE | WALKABLE | 1 << ENTER) == OPAQUE


@kernel
def cover(mask: FogMask, grid: Grid, at: int, radius: int) -> None:
    """Set the mask's rectangle to the cells within `radius` of a cell."""
    i, j = at // grid.height, at % grid.height
    mask.left, mask.top = max(i - radius, 0), max(j - radius, 0)
    mask.width = min(i + radius + 1, grid.width) - mask.left
    mask.height = min(j + radius + 1, grid.height) - mask.top


@kernel
def fill_mask(mask: FogMask, world: Tables, grid: Grid) -> None:
    """Fill the mask from its rectangle of the map."""
    cells, bits, width, height, walls = grid.cells, mask.bits, mask.width, mask.height, 0
    stale_before, walls_too = mask.stale_before, mask.walls_too
    for i in range(width):
        column = (i + mask.left) * grid.height + mask.top
        for j in range(height):
            cell = cells[column + j]
            traits = traits_of(world, cell)
            stale = stale_before > 0 and cell >> SEEN <= stale_before and (walls_too or not traits & IS_WALL)
            in_line = traits & (IS_WALL | DOORWAY) != 0
            bits[i * height + j] = (
                (FOG | _UNSEEN) * (cell & TILE == UNSEEN)
                | FOG * stale
                | SOLID * (traits & OPAQUE != 0)
                | _WALL_LINE * in_line
                | _DOORWAY * (traits & DOORWAY != 0)
                | _LIT * ((cell & TILE != UNSEEN) & (not hides_what_is_beyond(traits)))
            )
            mask.walls[walls] = i << 8 | j
            walls += in_line & (0 < i < width - 1) & (0 < j < height - 1)
    for index in range(walls):
        _extend_wall(mask, mask.walls[index] >> 8, mask.walls[index] & 0xFF)
    for i in range(width):
        _fill_rows(mask, i * height, 1, height, 0)
    for j in range(height):
        _fill_rows(mask, j, height, width, 1)


@kernel
def _extend_wall(mask: FogMask, i: int, j: int) -> None:
    """Mark the fog in line with a straight wall as solid, since the wall probably goes on."""
    bits, height, at = mask.bits, mask.height, i * mask.height + j
    if not (bits[at - 1] | bits[at + 1] | bits[at - height] | bits[at + height]) & _UNSEEN:
        return
    for heading in range(4):
        step, aside = ahead(heading, height), ahead(heading ^ 1, height)
        if not bits[at - step] & _WALL_LINE:
            continue
        x, y, near = i + AHEAD_X[heading], j + AHEAD_Y[heading], at + step
        while 0 <= x < mask.width and 0 <= y < height and bits[near] & _UNSEEN:
            if (bits[near - aside] | bits[near + aside]) & _DOORWAY:
                break
            bits[near] |= SOLID
            x, y, near = x + AHEAD_X[heading], y + AHEAD_Y[heading], near + step


@kernel
def _spread_out(bits: int) -> int:
    """A cell's FOG and SOLID bits, moved to the low and high halves of a word."""
    return bits & FOG | (bits & SOLID) << _HIGH - 1


@kernel
def _fill_rows(mask: FogMask, first: int, step: int, length: int, axis: int) -> None:
    """Fill `rows` for one line of cells."""
    bits, rows, half, full = mask.bits, mask.rows, mask.sight // 2, (1 << mask.sight) - 1
    keep, row, last = full | full << _HIGH, _spread_out(bits[first]) * full, first + (length - 1) * step
    for index in range(half):
        row = row << 1 & keep | _spread_out(bits[min(first + index * step, last)])
    for index in range(length):
        at = first + index * step
        row = row << 1 & keep | _spread_out(bits[min(at + half * step, last)])
        rows[2 * at + axis] = row


@kernel
def find_edges(mask: FogMask) -> None:
    """Fill `edges`, a summed-area table of the fog that borders on clear ground."""
    bits, near, edges, width, height = mask.bits, mask.near_light, mask.edges, mask.width, mask.height
    mask.reach[0], mask.reach[2] = mask.depth - 1, 0
    mask.reach[1] = mask.reach[3] = mask.sight // 2
    count = width * height
    near[0] = near[count - 1] = 0
    # What wraps round from one column to the next can only add edges, and a whole map's ring is never lit.
    for at in range(1, count - 1):
        near[at] = bits[at - 1] | bits[at] | bits[at + 1]
    for j in range(height + 1):
        edges[j] = 0
    for i in range(width):
        row, left = (i + 1) * (height + 1), max(i - 1, 0) * height
        right, column = min(i + 1, width - 1) * height, 0
        edges[row] = 0
        for j in range(height):
            column += (
                bits[i * height + j] & (near[left + j] | near[i * height + j] | near[right + j]) // _LIT & FOG
            )
            edges[row + j + 1] = edges[row - height + j] + column


@kernel
def faces_edge(mask: FogMask, i: int, j: int, heading: int) -> bool:
    """Whether the view from the mask's column i and row j holds an edge. If not, its `gain` is 0."""
    reach, rows = mask.reach, mask.height + 1
    left, right = max(i - reach[heading ^ 2], 0) * rows, min(i + reach[heading] + 1, mask.width) * rows
    top, bottom = max(j - reach[(heading + 1) & 3], 0), min(j + reach[(heading + 3) & 3] + 1, mask.height)
    return (
        mask.edges[right + bottom] - mask.edges[left + bottom]
        > mask.edges[right + top] - mask.edges[left + top]
    )


@kernel
def gain(mask: FogMask, i: int, j: int, heading: int, through_front: bool) -> int:
    """The fog that would be seen from a pose in the map's column i and row j, if all fog were clear.

    Probable walls count for less. With `through_front`, the front cell is taken to be clear. If the result is
    above 0, at least one new cell will be seen.
    """
    i, j, sight = i - mask.left, j - mask.top, mask.sight
    full, centre, step = (1 << sight) - 1, 1 << sight // 2, 2 * ahead(heading, mask.height)
    along, span = (j, mask.height) if heading & 1 else (i, mask.width)
    further, at = along if heading & 2 else span - 1 - along, 2 * (i * mask.height + j) + (heading & 1)
    lit, count = centre, 0
    for depth in range(mask.depth):
        row = mask.rows[at + min(depth, further) * step]
        fog, clear = row & full, ~(row >> _HIGH) & full
        if depth == 0:
            fog, clear = fog & ~centre, clear | centre
        elif depth == 1 and through_front:
            clear |= centre
        lit, onward = flood_row(lit, clear, full)
        mask.shown[depth] = fog & lit
        count += _WALL_SHARE * count_ones(fog & lit & clear) + count_ones(fog & lit & ~clear)
        lit = onward
        if not lit:
            break
    return (count + _WALL_SHARE - 1) // _WALL_SHARE


@kernel
def flood_row(lit: int, clear: int, full: int) -> tuple[int, int]:
    """Spread light sideways through a row's clear cells. Returns that row's lit cells, and the next row's."""
    source, downwards = lit & clear, clear
    source |= (source + clear ^ clear) & clear  # a sum's carry runs up to the end of the clear cells
    # Doubling the distance each time covers a row without a branch.
    for shift in (1, 2, 4, 8, 16):
        if shift == 8 and full < 256:
            break
        source |= source >> shift & downwards
        downwards &= downwards >> shift
    onward = (source | source << 1 | source >> 1) & full
    return lit | onward, onward
