"""Measures how well a view agrees with the map at one pose."""

from fogplan_core.belief.view import ViewHeader, cell_in_view
from fogplan_core.kernel import kernel
from fogplan_core.record import Bytes, Record, Word
from fogplan_core.world.grid import NOWHERE, SEEN, TILE, Grid
from fogplan_core.world.tables import (
    DEADLY,
    DOORWAY,
    ENDS,
    IS_EMPTY,
    LANDMARK,
    LOCK,
    MAY_MOVE,
    MOVES,
    TRANSIENT,
    WALKABLE,
    Tables,
)
from fogplan_core.world.tiles import UNSEEN

SAME, PAINT, THING, MOVER, STRUCTURE = range(5)


class ViewFit(Record):
    """The inputs and the results of `measure_fit`. The counts are of cells that both view and map show."""

    # Inputs.
    x: int
    y: int
    heading: int
    last_step: int  # the belief's step
    seen_before: int  # cells that were seen from this step on count as unknown
    skip_front: bool  # ignore the cell ahead, whose tile the action may have revealed

    # Results.
    unchanged: bool  # the view shows exactly what the last step's did
    structure_mismatches: int  # cells that differ in walls, lava, floor or the place of a door
    object_mismatches: int  # cells that differ in an object, a goal square or a door's state
    recoloured: int  # those of either kind of mismatch that differ only in colour
    repainted: int  # cells of safe ground that differ only in colour, which is no mismatch
    movers: int  # cells that differ in something that moves by itself, or may
    unexpected_movers: int  # the tiles in those cells that were not known to move
    movers_in_plain_sight: int  # the `movers` in cells that the last step showed too
    movers_at_rest: int  # things that may move and are where they were
    landmarks: int  # doors, objects and goal squares that agree
    features: int  # all non-empty cells that agree
    overlap: int  # all cells that were compared
    odd_at: int  # the index of the last cell that differs
    odd_tile: int  # the view's tile there
    mover: int  # the tile of the last unexpected mover
    relocked_at: int  # the index of a door that has become locked, or NOWHERE


@kernel
def difference(world: Tables, was: int, now: int) -> int:
    """The kind of change from one tile to another: SAME, PAINT, THING, MOVER or STRUCTURE."""
    if was == now:
        return SAME
    old, new = world.traits[was], world.traits[now]
    if old & (MOVES | MAY_MOVE | IS_EMPTY) and new & (MOVES | MAY_MOVE | IS_EMPTY):
        return MOVER
    if (
        old & new & WALKABLE
        and not (old | new) & (DOORWAY | ENDS | DEADLY)
        and world.kind[was] == world.kind[now]
    ):
        return PAINT
    return (
        THING
        if old & new & TRANSIENT or (old & DOORWAY and world.family[was] == world.family[now])
        else STRUCTURE
    )


@kernel
def measure_fit(fit: ViewFit, world: Tables, grid: Grid, seen: ViewHeader, view: Bytes) -> None:
    """Fill in the results of `fit`, from its inputs."""
    width, height, cells = grid.width, grid.height, grid.cells
    agent_x, agent_y, heading = fit.x - grid.left, fit.y - grid.top, fit.heading
    column, row, (back_x, back_y) = seen.column, seen.row, cell_in_view(0, 0, heading, -1, 0)
    rows, skipped = seen.height, column * seen.height + row - 1 if fit.skip_front else -1
    latest, last_stamp = fit.seen_before, fit.last_step + 1
    fit.structure_mismatches = fit.object_mismatches = fit.recoloured = fit.repainted = 0
    fit.movers = fit.unexpected_movers = fit.movers_in_plain_sight = 0
    fit.odd_at, fit.odd_tile, fit.relocked_at = 0, UNSEEN, NOWHERE
    unchanged, overlap, landmarks, features, at_rest = True, 0, 0, 0, 0
    for i in range(seen.width):
        far_x, far_y = cell_in_view(agent_x, agent_y, heading, row, i - column)
        for j in range(rows):
            now, x, y = view[i * rows + j], far_x + j * back_x, far_y + j * back_y
            if now == UNSEEN or i * rows + j == skipped:
                continue
            cell = cells[x * height + y] if 0 <= x < width and 0 <= y < height else 0
            if not 0 < cell >> SEEN <= latest:
                unchanged = False
                continue
            overlap += 1
            unchanged &= cell >> SEEN == last_stamp
            if cell & TILE != now:
                unchanged = False
                _note_difference(fit, world, x * height + y, cell, now)
                continue
            traits = world.traits[now]
            landmarks += traits & LANDMARK != 0
            features += traits & IS_EMPTY == 0
            at_rest += traits & (MOVES | MAY_MOVE) != 0
    fit.unchanged, fit.overlap, fit.landmarks, fit.features = unchanged, overlap, landmarks, features
    fit.movers_at_rest = at_rest


@kernel
def _note_difference(fit: ViewFit, world: Tables, at: int, cell: Word, now: int) -> None:
    """Count one cell in which the view's tile `now` differs from the map's `cell`."""
    differs = difference(world, cell & TILE, now)
    fit.structure_mismatches += differs == STRUCTURE
    fit.object_mismatches += differs == THING
    is_same_kind = world.kind[cell & TILE] == world.kind[now]
    fit.repainted += differs == PAINT
    fit.recoloured += (
        differs in (THING, STRUCTURE) and is_same_kind and world.colour[cell & TILE] != world.colour[now]
    )
    if differs == MOVER:
        fit.movers += 1
        for tile in (cell & TILE, now):
            if world.traits[tile] & MAY_MOVE:
                fit.unexpected_movers, fit.mover = fit.unexpected_movers + 1, tile
        fit.movers_in_plain_sight += cell >> SEEN == fit.last_step + 1
    fit.odd_at, fit.odd_tile = at, now
    if differs == THING and world.traits[now] & LOCK and world.traits[now] & DOORWAY:
        fit.relocked_at = at
