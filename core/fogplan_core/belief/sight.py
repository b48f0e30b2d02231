"""The sensor model, or sight: the agent sees a rectangle in front of it, except for occluded cells."""

from fogplan_core.belief.records import State
from fogplan_core.kernel import kernel
from fogplan_core.world.episode_flags import LOOKED_AT_WALLS
from fogplan_core.world.grid import Grid, index_of, traits_of
from fogplan_core.world.tables import OPAQUE, Tables
from fogplan_core.world.visibility import WIDEST, FogMask, cover, fill_mask, gain


@kernel
def set_sight(mask: FogMask, state: State, widest: int) -> None:
    """Copy the sight's width and depth to the mask, each capped at `widest`."""
    mask.sight = min(state.sight, widest)
    mask.depth = min(state.sight_ahead + 1 if state.sight_ahead else state.sight, widest)


@kernel
def fill_fog_mask(mask: FogMask, world: Tables, grid: Grid, state: State, at: int, radius: int) -> None:
    """Fill the mask with the part of the map within `radius` of a cell."""
    set_sight(mask, state, WIDEST)
    mask.stale_before, mask.walls_too = state.stale_before, state.episode_flags & LOOKED_AT_WALLS != 0
    cover(mask, grid, at, radius)
    fill_mask(mask, world, grid)


@kernel
def gain_at(mask: FogMask, world: Tables, grid: Grid, state: State, x: int, y: int, heading: int) -> int:
    """The fog that one pose on the map would reveal."""
    set_sight(mask, state, WIDEST)
    fill_fog_mask(mask, world, grid, state, index_of(grid, x, y), max(mask.sight, mask.depth) + 2)
    return gain(mask, x - grid.left, y - grid.top, heading, False)


@kernel
def narrow_sight(mask: FogMask, world: Tables, grid: Grid, state: State) -> None:
    """Shrink the sight until it predicts no cell that is still unseen. Call it after merging a view.

    This fits one model to any window and any occlusion rule. The front cell always stays in the sight.
    """
    if traits_of(world, grid.cells[index_of(grid, state.x, state.y)]) & OPAQUE:
        return
    while gain_at(mask, world, grid, state, state.x, state.y, state.heading):
        aside, ahead = mask.sight // 2, mask.depth - 1
        if ahead > max(aside, 1):
            state.sight_ahead = ahead - 1
        elif aside:
            state.sight, state.sight_ahead = mask.sight - 2, ahead
        else:
            return
