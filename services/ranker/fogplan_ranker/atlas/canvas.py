"""The predicted map: the belief's map, with probabilities for its unseen cells.

It never enters the belief.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import inside
from fogplan_core.record import Array, Bytes, Floats, Ints, Record
from fogplan_core.world.grid import Grid, ahead
from fogplan_ranker.atlas.evidence import Evidence
from fogplan_ranker.atlas.matching import Match
from fogplan_ranker.atlas.mixture import (
    CHANCES_A_CELL,
    DOOR,
    HAZARD,
    WALL,
    WANTED_DOOR,
    WANTS,
    Chances,
    Mixture,
)

MAX_CANVAS_CELLS = 1 << 15
# The likeliest role of a cell. Rooms are connected regions of IN_A_ROOM.
IN_A_ROOM, WALLED, OPENING = 0, 2, 4
# A wall cell that is open with at least this probability is a possible opening.
_LEAST_OPENING = 0.02


class Canvas(Record):
    """The predicted map, indexed as a `Grid` is.

    It covers the belief and every alignment, in a ring of wall.
    """

    width: int
    height: int
    left: int
    top: int
    opening_count: int
    openings: Annotated[Ints, MAX_CANVAS_CELLS]  # seen or not
    kinds: Annotated[Bytes, MAX_CANVAS_CELLS]
    tiles: Annotated[Bytes, MAX_CANVAS_CELLS]  # of the belief
    cells: Annotated[Array[Chances], MAX_CANVAS_CELLS]
    as_numbers: Annotated[Floats, 1]  # the type to which `inside` casts `cells`


@kernel
def cell_at(canvas: Canvas, x: int, y: int) -> int:
    return (x - canvas.left) * canvas.height + y - canvas.top


@kernel
def paint(canvas: Canvas, mixture: Mixture, found: Match, evidence: Evidence, grid: Grid) -> bool:
    """Fill the canvas with the alignments' weighted mean and the seen cells. False if they do not fit."""
    left, top, right, bottom = grid.left, grid.top, grid.left + grid.width, grid.top + grid.height
    for index in range(found.count):
        alignment = found.alignments[index]
        layout_class = mixture.layout_classes[alignment.layout_class]
        left, right = min(left, -alignment.i - 1), max(right, layout_class.width - alignment.i + 1)
        top, bottom = min(top, -alignment.j - 1), max(bottom, layout_class.height - alignment.j + 1)
    canvas.left, canvas.top, canvas.width, canvas.height = left, top, right - left, bottom - top
    if canvas.width * canvas.height > MAX_CANVAS_CELLS:
        return False
    _blend(canvas, mixture, found)
    _add_what_is_seen(canvas, evidence)
    _list_openings(canvas)
    return True


@kernel
def _blend(canvas: Canvas, mixture: Mixture, found: Match) -> None:
    numbers, count = inside(canvas.cells, 0, canvas.as_numbers), canvas.width * canvas.height
    for index in range(count * CHANCES_A_CELL):
        numbers[index] = 0
    for index in range(found.count):
        alignment = found.alignments[index]
        layout_class, weight = mixture.layout_classes[alignment.layout_class], alignment.weight
        length = layout_class.height * CHANCES_A_CELL
        for i in range(layout_class.width):
            column = inside(numbers, cell_at(canvas, i - alignment.i, -alignment.j) * CHANCES_A_CELL, numbers)
            source = inside(mixture.chances, alignment.first_cell * CHANCES_A_CELL + i * length, numbers)
            for at in range(length):
                column[at] += weight * source[at]
    kinds, tiles, cells = canvas.kinds, canvas.tiles, canvas.cells
    for at in range(count):
        # Judge walls given that the cell is within the level, so that rooms beyond a possible edge remain.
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
        _discount_other_openings(canvas, canvas.openings[index])


@kernel
def _discount_other_openings(canvas: Canvas, opening: int) -> None:
    """Make further openings in the same stretch of wall less likely, which independent cells cannot model."""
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
