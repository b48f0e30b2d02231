"""A rectangle of cells, and the bits of a cell.

A cell's index is `i * height + j`, and a pose is `cell * 4 + heading`. The outermost ring is always unseen,
so the neighbours of a known cell need no bounds check.
"""

from fogplan_core.kernel import kernel
from fogplan_core.record import Record, Word, Words
from fogplan_core.world.tables import BUMP, LIFT, TOGGLE_IT, Tables

# A cell is a tile with marks in its higher bits. These belong to the thing, and go where it is carried.
TILE = 0xFF
HANDLED = 1 << 8  # it has met a clause that counts things
BARRED = 8  # shift of a bit for each event that the search may not cause
NO_BUMP, NO_LIFT, NO_TOGGLE = (1 << BARRED + event for event in (BUMP, LIFT, TOGGLE_IT))
RELEVANT = 1 << 12  # the narrow search may touch it
AUXILIARY_SUBJECT, PARTNER = 1 << 13, 1 << 14  # the subject of an auxiliary goal, and its second thing
EXCLUDED = 16  # shift of a bit for each description that it fits by appearance but not by place
NO_ENTRY = 1 << 15  # this one belongs to the ground
CARRIED = 0xFFFFFFFF & ~NO_ENTRY

# The rest belong to the ground. In a belief's map they hold the step that last showed it, plus one.
SEEN = 32
NO_DROP = 1 << 32
AVOID = 1 << 33  # can be entered, but must not be
RELOCKS = 1 << 34  # it can be relied on only with its tool in hand
FAILED_TOOL = 1 << 35  # the ledger names a tool that does not work here
IN_THE_WAY = 1 << 36  # on the relaxed route, and has to be cleared
VIEWPOINT = 1 << 37  # first of four bits: worth standing on, by heading
VIEWPOINTS = 15 * VIEWPOINT

NOWHERE = -1


class Grid(Record):
    """A map. Its cell (x, y) is in column `x - left` and row `y - top`."""

    width: int
    height: int
    left: int
    top: int
    cells: Words


@kernel
def traits_of(world: Tables, cell: Word) -> int:
    return world.traits[cell & TILE]


@kernel
def ahead(heading: int, height: int) -> int:
    """What to add to a cell's index to get the next cell along a heading."""
    step = 1 if heading & 1 else height
    return -step if heading & 2 else step


@kernel
def front_of(state: int, height: int) -> int:
    """The cell that a pose faces."""
    return (state >> 2) + ahead(state & 3, height)


@kernel
def index_of(grid: Grid, x: int, y: int) -> int:
    """The cell at (x, y), or NOWHERE if that is not inside the ring."""
    i, j = x - grid.left, y - grid.top
    return i * grid.height + j if 0 < i < grid.width - 1 and 0 < j < grid.height - 1 else NOWHERE


@kernel
def place_of(grid: Grid, at: int) -> tuple[int, int]:
    """A cell's (x, y)."""
    i = at // grid.height
    return i + grid.left, at - i * grid.height + grid.top


@kernel
def manhattan(height: int, one: int, other: int) -> int:
    """The Manhattan distance between two cells."""
    columns = one // height - other // height
    return abs(columns) + abs(one - other - columns * height)
