"""Merges a view into the map."""

from fogplan_core.belief.records import Memory, pose_of
from fogplan_core.belief.view import cell_in_view
from fogplan_core.engine.slot import Setting, mark_dirty
from fogplan_core.engine.storage import sync_grid
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import copy
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.record import Words
from fogplan_core.world.episode_flags import SAW_DOORWAY, SAW_LOCK_OR_OBJECT, SAW_OCCLUSION
from fogplan_core.world.grid import HANDLED, SEEN, TILE
from fogplan_core.world.tables import (
    DOORWAY,
    IS_EMPTY,
    LOCK,
    MAY_MOVE,
    MOVES,
    PORTABLE,
    THING,
    TOOL,
    TRANSIENT,
    USEFUL,
)
from fogplan_core.world.tiles import UNSEEN
from fogplan_core.world.transition import Transition
from fogplan_planner.slot import Slot

# Merge flags: what a view added to the map. The bits below these are episode flags that it sets.
NEW_CELLS = 1 << 16
NEW_WAY = 1 << 17  # a door, a tool or another tile that may open a route
NEW_WANTED = 1 << 18  # a tile that the goal may be about
CHANGED = 1 << 19  # a known cell is not as expected
THING_MOVED = 1 << 20  # something that is not thought to move appeared or vanished, untouched by the agent
MOVER_MOVED = 1 << 21  # the same, for something that moves or may move
MOVER_RESTED = 1 << 22  # such a thing is where it was last seen
SURPRISE_MOVED = 1 << 23  # the one that moved was only suspected of moving

FITS, TOO_LARGE = 0, -1  # results of `grow_map`


@kernel
def grow_map(slot: Slot, scratch: Words) -> int:
    """Grow the map until the view from the move's pose lies inside its outer ring.

    Returns FITS, TOO_LARGE, or the capacity in cells that the slot needs first.
    """
    seen, state, move = slot.seen, slot.now.state, slot.move
    low_i, high_i, low_j, high_j = seen.column, seen.column, seen.row, seen.row
    for i in range(seen.width):
        for j in range(seen.height):
            if slot.tiles[i * seen.height + j] != UNSEEN:
                low_i, high_i, low_j, high_j = min(low_i, i), max(high_i, i), min(low_j, j), max(high_j, j)
    one_x, one_y = cell_in_view(move.x, move.y, move.heading, seen.row - low_j, low_i - seen.column)
    other_x, other_y = cell_in_view(move.x, move.y, move.heading, seen.row - high_j, high_i - seen.column)
    left, top = min(state.left, one_x - 1, other_x - 1), min(state.top, one_y - 1, other_y - 1)
    width = max(state.left + state.width, one_x + 2, other_x + 2) - left
    height = max(state.top + state.height, one_y + 2, other_y + 2) - top
    if max(width, height) > MAX_MAP_SIDE:
        return TOO_LARGE
    if width * height > len(slot.now.grid.cells):
        return width * height
    if width != state.width or height != state.height:
        _regrow(slot.now, scratch, left, top, width, height)
        mark_dirty(slot, 0, MAX_CELLS)
        slot.step_state.merge_flags |= NEW_CELLS
    return FITS


@kernel
def _regrow(memory: Memory, scratch: Words, left: int, top: int, width: int, height: int) -> None:
    """Move the map's cells into a larger rectangle."""
    state, cells = memory.state, memory.grid.cells
    copy(scratch, cells, 0, state.width * state.height)
    for at in range(width * height):
        cells[at] = UNSEEN
    old_height, shift = state.height, (state.left - left) * height + state.top - top
    for i in range(state.width):
        for j in range(old_height):
            cells[shift + i * height + j] = scratch[i * old_height + j]
    state.left, state.top, state.width, state.height = left, top, width, height
    sync_grid(memory)


@kernel
def merge(slot: Slot, transition: Transition) -> int:
    """Write the view onto the map at the belief's pose, and return the merge flags.

    The map must be large enough. `transition` is the last action's, so its edits are not taken for changes
    that something else made.
    """
    memory, seen, view, world = slot.now, slot.seen, slot.tiles, slot.setting.world
    cells, height, heading = memory.grid.cells, memory.grid.height, memory.state.heading
    here = pose_of(memory) >> 2
    stamp = memory.state.step + 1 << SEEN
    column, row, rows = seen.column, seen.row, seen.height
    own, back = column * rows + row, _offset(heading, -1, 0, height)
    merge_flags, lowest, highest = 0, here, here
    for i in range(seen.width):
        far = here + _offset(heading, row, i - column, height)
        for j in range(rows):
            tile, at = view[i * rows + j], far + j * back
            if tile == UNSEEN:
                merge_flags |= SAW_OCCLUSION * (i * rows + j != own)
                continue
            was, lowest, highest = cells[at], min(lowest, at), max(highest, at)
            if was & TILE != tile:
                merge_flags |= _merge_flags_for(slot, was & TILE, tile, _is_edited(transition, at))
                was &= HANDLED * (world.family[was & TILE] == world.family[tile])
            elif world.traits[tile] & (MOVES | MAY_MOVE) and not _is_edited(transition, at):
                merge_flags |= MOVER_RESTED
            cells[at] = stamp | was & HANDLED | tile
    mark_dirty(slot, lowest, highest + 1)
    # The view hides the agent's own cell. One that it has just entered is walkable, unless a rule changed it.
    ground, tile = cells[here], cells[here] & TILE
    memory.known += tile == UNSEEN
    if tile == UNSEEN or (here != transition.before.pose >> 2 and not _is_edited(transition, here)):
        tile = world.underfoot[tile]
    cells[here] = (stamp if ground >> SEEN else 0) | ground & HANDLED | tile
    return merge_flags


@kernel
def _offset(heading: int, ahead: int, right: int, height: int) -> int:
    """The index of a cell in view less that of the agent's own, on a map of this height."""
    dx, dy = cell_in_view(0, 0, heading, ahead, right)
    return dx * height + dy


@kernel
def _is_edited(transition: Transition, at: int) -> bool:
    """Whether the action changed this cell."""
    edited = False
    for index in range(transition.edit_count):
        edited |= transition.edits[index].at == at
    return edited


@kernel
def experiments_come_first(setting: Setting) -> bool:
    """Whether to experiment before pursuing the goal, since there is none or a tile type is undescribed."""
    return setting.experiment and (setting.world.has_undescribed_tiles or not setting.task.all_clauses)


@kernel
def _merge_flags_for(slot: Slot, was: int, tile: int, by_agent: bool) -> int:
    """The flags for one cell that changes from `was` to `tile`. It also counts a newly seen cell."""
    world = slot.setting.world
    old, new = world.traits[was], world.traits[tile]
    merge_flags = NEW_CELLS if was == UNSEEN else CHANGED
    slot.now.known += was == UNSEEN
    if new & MOVES:
        return merge_flags & NEW_CELLS  # `entities.py` tells whether it matters
    merge_flags |= NEW_WANTED * (slot.setting.task.fit[tile] != 0)
    to_be_tried = experiments_come_first(slot.setting) and world.experiment_mask[tile] != 0
    # In a dynamic world, any thing may pay or be a hazard.
    matters = THING if world.is_dynamic else DOORWAY | TOOL | USEFUL
    merge_flags |= NEW_WAY * (new & matters != 0 or to_be_tried)
    merge_flags |= SAW_DOORWAY * (new & DOORWAY != 0) | SAW_LOCK_OR_OBJECT * (new & (PORTABLE | LOCK) != 0)
    for traits in (old, new):
        if was != UNSEEN and not by_agent and traits & (TRANSIENT | IS_EMPTY) == TRANSIENT:
            merge_flags |= (
                MOVER_MOVED | SURPRISE_MOVED * (traits & MOVES == 0)
                if traits & (MOVES | MAY_MOVE)
                else THING_MOVED
            )
    return merge_flags
