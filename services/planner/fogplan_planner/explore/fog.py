"""Whether unseen cells may hold more of what the goal asks for."""

from fogplan_core.goal.algebra import ALL
from fogplan_core.kernel import kernel
from fogplan_core.world.grid import TILE, Grid, ahead, traits_of
from fogplan_core.world.tables import INERT, Tables
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.slot import Slot


@kernel
def may_hide_more(world: Tables, grid: Grid) -> bool:
    """Whether the world may have cells that were never seen, whether or not they can be reached.

    It has none if all that was seen is enclosed by walls, and no unseen cell lies amid it.
    """
    height = grid.height
    left, right, top, bottom = grid.width, 0, height, 0
    for at in range(grid.width * height):
        if not traits_of(world, grid.cells[at]) & INERT:
            if borders_on_fog(grid, at):
                return True
            i, j = at // height, at % height
            left, right, top, bottom = min(left, i), max(right, i), min(top, j), max(bottom, j)
    for i in range(left, right + 1):
        for j in range(top, bottom + 1):
            if grid.cells[i * height + j] & TILE == UNSEEN:
                return True
    return False


@kernel
def borders_on_fog(grid: Grid, at: int) -> bool:
    """Whether one of a known cell's four neighbours is unseen."""
    found = False
    for heading in range(4):
        found |= grid.cells[at + ahead(heading, grid.height)] & TILE == UNSEEN
    return found


@kernel
def doubts_all_were_found(slot: Slot) -> bool:
    """Whether the goal is about all things of some kind, and unseen cells may hold another."""
    task, asks_for_all = slot.setting.task, False
    for index in range(task.clause_count):
        asks_for_all |= task.clauses[index].count == ALL
    return asks_for_all and (
        slot.setting.shelved_cells > 0 or may_hide_more(slot.setting.world, slot.now.grid)
    )
