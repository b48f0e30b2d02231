"""The probability of each cell on which each entity may be, and how one step changes it."""

from typing import Annotated

from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_core.belief.records import Memory
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_CELLS, MAX_ENTITY_POSITIONS
from fogplan_core.record import Array, Double, Record, Shorts
from fogplan_core.world.chance import NOMINAL, Draws, next_path
from fogplan_core.world.entities import Entity, next_cell
from fogplan_core.world.grid import CARRIED, NOWHERE, TILE, Grid, index_of
from fogplan_core.world.tables import MOVES, Tables
from fogplan_core.world.tiles import NOTHING, UNSEEN

CERTAIN = 0.999  # a probability that is taken for 1
_MOST_POSITIONS = 5 * MAX_ENTITY_POSITIONS  # an entity has at most five moves


class Position(Record):
    """The kernels' form of an `EntityPosition`."""

    state: Entity
    entity: int
    probability: float
    is_on_map: bool
    is_identified: bool  # during an update: its entity has been matched with one in view


class Positions(Record):
    count: int
    rows: Annotated[Array[Position], _MOST_POSITIONS]


class EntityMotion(Record):
    """The scratch memory of `propagate`."""

    draws: Draws
    moved: Entity
    row_at: Annotated[Shorts, MAX_CELLS]  # by cell, the last row that was added there; it is never cleared


@kernel
def load_positions(world: Tables, memory: Memory, positions: Positions) -> None:
    """Rows that do not fit the map are left out."""
    positions.count = 0
    for index in range(memory.state.entities_count):
        stored, row = memory.entities[index], positions.rows[positions.count]
        at = index_of(memory.grid, stored.x, stored.y)
        row.state.at, row.state.tile, row.state.headings = at, stored.tile, stored.headings
        row.entity, row.is_on_map = stored.entity, stored.is_on_map
        row.probability = stored.probability / PROBABILITY_SCALE
        is_known = at != NOWHERE and memory.grid.cells[at] & TILE != UNSEEN
        positions.count += is_known and world.traits[stored.tile] & MOVES != 0


@kernel
def propagate(
    world: Tables, grid: Grid, motion: EntityMotion, before: Positions, after: Positions, agent: int
) -> None:
    """Move every entity one step. The grid must show none, and is left so.

    Meanwhile, each entity whose cell is certain is put on the grid, where it blocks the others.
    """
    draws, moved, first_row, after.count = motion.draws, motion.moved, 0, 0
    for index in range(before.count):
        if before.rows[index].probability > CERTAIN:
            replace_tile(grid, before.rows[index].state.at, NOTHING, before.rows[index].state.tile)
    for index in range(before.count):
        row, path = before.rows[index], NOMINAL
        first_row = first_row if index and before.rows[index - 1].entity == row.entity else after.count
        while True:
            assign(moved, row.state)
            draws.path, draws.count, draws.probability = path, 0, 1
            moved.at = next_cell(world, grid, draws, moved, agent)
            _add(motion, after, first_row, row.entity, row.probability * draws.probability)
            path = next_path(draws)
            if path == NOMINAL:
                break
        if row.probability > CERTAIN:
            replace_tile(grid, row.state.at, row.state.tile, NOTHING)
            replace_tile(grid, moved.at, NOTHING, NOTHING if draws.count else moved.tile)
    for index in range(after.count):
        replace_tile(grid, after.rows[index].state.at, after.rows[index].state.tile, NOTHING)
    for index in range(before.count):
        replace_tile(grid, before.rows[index].state.at, before.rows[index].state.tile, NOTHING)


@kernel
def _add(
    motion: EntityMotion, positions: Positions, first_row: int, entity: int, probability: Double
) -> None:
    """Add `motion.moved` to an entity's rows, which begin at `first_row`."""
    moved, index = motion.moved, motion.row_at[motion.moved.at]
    if first_row <= index < positions.count and positions.rows[index].state.at == moved.at:
        positions.rows[index].probability += probability
        positions.rows[index].state.headings |= moved.headings
    elif positions.count < _MOST_POSITIONS:
        row, motion.row_at[moved.at] = positions.rows[positions.count], positions.count
        assign(row.state, moved)
        row.entity, row.probability, row.is_identified = entity, probability, False
        positions.count += 1


@kernel
def keep_row(positions: Positions, index: int, kept: int) -> int:
    """While rows are being filtered, move one that is kept up behind the others. Returns their new count."""
    if kept < index:
        assign(positions.rows[kept], positions.rows[index])
    return kept + 1


@kernel
def replace_tile(grid: Grid, at: int, was: int, tile: int) -> None:
    """Put a tile on a cell if that holds `was`."""
    if grid.cells[at] & TILE == was:
        grid.cells[at] = grid.cells[at] & ~CARRIED | tile
