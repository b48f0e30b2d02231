"""Tells whether an object that is dropped on a cell would block a route."""

from fogplan_core.kernel import kernel
from fogplan_core.world.grid import TILE, Grid, traits_of
from fogplan_core.world.tables import DEADLY, DOORWAY, PORTABLE, WALKABLE, Tables
from fogplan_core.world.tiles import UNSEEN


@kernel
def is_chokepoint(world: Tables, grid: Grid, at: int) -> bool:
    """Whether an object on this cell would disconnect its neighbours, now or once other objects go."""
    height = grid.height
    ring = (-1, height - 1, height, height + 1, 1, 1 - height, -height, -1 - height)
    now, later = 0, 0
    for index in range(8):
        cell = grid.cells[at + ring[index]]
        traits = traits_of(world, cell)
        if cell & TILE == UNSEEN or (traits & (WALKABLE | DOORWAY) and not traits & DEADLY):
            now |= 0x101 << index
        elif traits & PORTABLE:
            later |= 0x101 << index
    return _is_disconnected(now) or _is_disconnected(now | later)


@kernel
def _is_disconnected(passable: int) -> bool:
    """Whether the passable ones of eight surrounding cells form several groups. The bits are given twice."""
    groups = 0
    for side in range(0, 8, 2):
        groups += passable >> side & 1 != 0 and passable >> side & 7 != 7
    return groups > 1
