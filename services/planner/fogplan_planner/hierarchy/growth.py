"""Keeps a timer for each tile in view that grows into another."""

from fogplan_core.belief.view import cell_in_view
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_TIMERS
from fogplan_core.world.grid import TILE, Grid, index_of, manhattan
from fogplan_core.world.tables import ANY
from fogplan_core.world.timers import RESTORES, Timers
from fogplan_planner.hierarchy.domain import Domain
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot


@kernel
def pause_distant_growth(domain: Domain, grid: Grid, timers: Timers, agent: int) -> None:
    """Add a step to the timer of each tile that grows only with the agent nearer."""
    for index in range(timers.count):
        timer = timers.pending[index]
        within = domain.kinds[timer.changed_to].within
        timer.steps += 0 < within < manhattan(grid.height, timer.at, agent)


@kernel
def show_silent_growth(domain: Domain, slot: Slot) -> None:
    """Put into the view each tile that the map says has grown, and that an observation cannot show."""
    grid, seen, state = slot.now.grid, slot.seen, slot.now.state
    for index in range(seen.width * seen.height):
        kind = domain.kinds[slot.tiles[index]]
        if kind.silently:
            ahead, right = seen.row - index % seen.height, index // seen.height - seen.column
            x, y = cell_in_view(state.x, state.y, state.heading, ahead, right)
            if grid.cells[index_of(grid, x, y)] & TILE == kind.grows:
                slot.tiles[index] = kind.grows


@kernel
def update_growth(domain: Domain, slot: Slot, timers: Timers, made: int) -> None:
    """Drop the timers of tiles that are gone, and start those that the view lacks.

    `made` is the cell that the agent has just changed. Any other tile is of unknown age.
    """
    grid, seen, state, kept = slot.now.grid, slot.seen, slot.now.state, 0
    for index in range(timers.count):
        if grid.cells[timers.pending[index].at] & TILE == timers.pending[index].changed_to:
            assign(timers.pending[kept], timers.pending[index])
            kept += 1
    timers.count = kept
    for index in range(seen.width * seen.height):
        tile = slot.tiles[index]
        kind = domain.kinds[tile]
        if kind.grows == ANY:
            continue
        ahead, right = seen.row - index % seen.height, index // seen.height - seen.column
        x, y = cell_in_view(state.x, state.y, state.heading, ahead, right)
        at = index_of(grid, x, y)
        if timers.count < MAX_TIMERS and not _has_timer(timers, at):
            timer = timers.pending[timers.count]
            timer.steps = kind.after if at == made else min(kind.after, TUNING.regrowth_check)
            timer.at, timer.rule, timer.side, timer.tile, timer.changed_to = at, RESTORES, 0, kind.grows, tile
            timers.count += 1


@kernel
def _has_timer(timers: Timers, at: int) -> bool:
    found = False
    for index in range(timers.count):
        found |= timers.pending[index].at == at
    return found
