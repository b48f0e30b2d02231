"""The map with its fog filled in by chances. It ranks candidates, and never enters the belief."""

from typing import Annotated

from fogplan_core.kernel import inside, kernel
from fogplan_core.record import Array, Bytes, Floats, Ints, Record
from fogplan_core.world.grid import Grid, ahead
from fogplan_ranker.atlas.evidence import Evidence
from fogplan_ranker.atlas.matching import Match
from fogplan_ranker.atlas.sheets import CHANCES_A_CELL, DOOR, HAZARD, WALL, WANTED_DOOR, WANTS, Book, Chances

MOST_CELLS = 1 << 15
# What a cell is taken for. Rooms are made of the first.
IN_A_ROOM, WALLED, OPENING = 0, 2, 4
# A cell of a wall that is open this often may be a way through.
_LEAST_OPENING = 0.02


class Canvas(Record):
    """Indexed as a `Grid` is. It covers the belief's map and every placing, and its ring is wall."""

    width: int
    height: int
    left: int
    top: int
    opening_count: int
    openings: Annotated[Ints, MOST_CELLS]  # seen or not
    kinds: Annotated[Bytes, MOST_CELLS]
    tiles: Annotated[Bytes, MOST_CELLS]  # of the belief
    cells: Annotated[Array[Chances], MOST_CELLS]
    as_numbers: Annotated[Floats, 1]  # lends its type to `inside`


@kernel
def cell_at(canvas: Canvas, x: int, y: int) -> int:
    return (x - canvas.left) * canvas.height + y - canvas.top


@kernel
def paint(canvas: Canvas, book: Book, found: Match, evidence: Evidence, grid: Grid) -> bool:
    """False if there is no room for it."""
    left, top, right, bottom = grid.left, grid.top, grid.left + grid.width, grid.top + grid.height
    for index in range(found.count):
        placing = found.placings[index]
        sheet = book.sheets[placing.sheet]
        left, right = min(left, -placing.i - 1), max(right, sheet.width - placing.i + 1)
        top, bottom = min(top, -placing.j - 1), max(bottom, sheet.height - placing.j + 1)
    canvas.left, canvas.top, canvas.width, canvas.height = left, top, right - left, bottom - top
    if canvas.width * canvas.height > MOST_CELLS:
        return False
    _blend(canvas, book, found)
    _add_what_is_seen(canvas, evidence)
    _list_openings(canvas)
    return True


@kernel
def _blend(canvas: Canvas, book: Book, found: Match) -> None:
    numbers, count = inside(canvas.cells, 0, canvas.as_numbers), canvas.width * canvas.height
    for index in range(count * CHANCES_A_CELL):
        numbers[index] = 0
    for index in range(found.count):
        placing = found.placings[index]
        sheet, weight = book.sheets[placing.sheet], placing.weight
        length = sheet.height * CHANCES_A_CELL
        for i in range(sheet.width):
            column = inside(numbers, cell_at(canvas, i - placing.i, -placing.j) * CHANCES_A_CELL, numbers)
            source = inside(book.chances, placing.first_cell * CHANCES_A_CELL + i * length, numbers)
            for at in range(length):
                column[at] += weight * source[at]
    kinds, tiles, cells = canvas.kinds, canvas.tiles, canvas.cells
    for at in range(count):
        # Where the level may have ended, its rooms are drawn all the same, and hold that much less.
        kinds[at], tiles[at] = WALLED * (2 * (cells[at].passable + cells[at].hazard) <= cells[at].inside), 0


@kernel
def _add_what_is_seen(canvas: Canvas, evidence: Evidence) -> None:
    canvas.opening_count = 0
    for index in range(evidence.count):
        seen = evidence.cells[index]
        at, kind = cell_at(canvas, seen.x, seen.y), seen.kind
        cell = canvas.cells[at]
        if kind == DOOR or (kind != WALL and canvas.kinds[at] == WALLED and cell.inside):
            canvas.openings[canvas.opening_count], canvas.kinds[at] = at, OPENING
            canvas.opening_count += 1
        else:
            canvas.kinds[at] = WALLED * (kind == WALL)
        cell.passable, cell.door = kind != WALL and kind != DOOR and kind != HAZARD, kind == DOOR
        cell.hazard, canvas.tiles[at] = kind == HAZARD, seen.tile
        for want in range(WANTS):
            cell.wanted[want] = 0
    for index in range(canvas.opening_count):
        _close_the_rest(canvas, canvas.openings[index])


@kernel
def _close_the_rest(canvas: Canvas, opening: int) -> None:
    """A stretch of wall seldom has two ways through, which pages of independent cells cannot say."""
    for heading in range(4):
        at = opening + ahead(heading, canvas.height)
        while canvas.kinds[at] == WALLED and (canvas.tiles[at] or _may_open(canvas.cells[at])):
            side = ahead(heading ^ 1, canvas.height)
            if canvas.kinds[at + side] == WALLED and canvas.kinds[at - side] == WALLED:
                break
            cell, at = canvas.cells[at], at + ahead(heading, canvas.height)
            cell.passable, cell.door = cell.passable / 16, cell.door / 16
            cell.wanted[WANTED_DOOR] /= 16


@kernel
def _may_open(cell: Chances) -> bool:
    return cell.passable + cell.door > _LEAST_OPENING


@kernel
def _list_openings(canvas: Canvas) -> None:
    count = canvas.opening_count
    for at in range(canvas.width * canvas.height):
        canvas.openings[count] = at
        count += (canvas.kinds[at] == WALLED) & _may_open(canvas.cells[at])
    canvas.opening_count = count
