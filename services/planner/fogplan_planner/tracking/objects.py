"""Tracks the identity of the objects that the agent moves, and records the keys and events it has tried."""

from fogplan_core.belief.records import ProvenanceRecord, pose_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_FOLLOWED
from fogplan_core.record import Array
from fogplan_core.world.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.episode_flags import KNOWS_HAND, SURVIVED_LIFT, SURVIVED_TOGGLE
from fogplan_core.world.grid import NOWHERE, TILE, ahead, front_of, index_of, place_of, traits_of
from fogplan_core.world.tables import (
    BUMP,
    CONTAINER,
    DOORWAY,
    DROP_ON,
    DROPS,
    ENTER,
    LIFT,
    LIFTS,
    LOCK,
    MEET,
    NEAR,
    PORTABLE,
    PUSHES,
    TOGGLE_IT,
    TOOL,
)
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition
from fogplan_planner.explore.experiments import record_tried_event
from fogplan_planner.explore.visiting import was_tried
from fogplan_planner.search.problem import origin_of
from fogplan_planner.search.solving import ALL_SIDES
from fogplan_planner.slot import Slot


@kernel
def track_objects(slot: Slot, transition: Transition) -> None:
    """After an action that edited the map, update the objects' origins and the episode's flags."""
    memory, state, faced = slot.now, slot.now.state, transition.faced & TILE
    front = front_of(transition.before.pose, memory.grid.height)
    x, y = place_of(memory.grid, front)
    origin_x, origin_y = origin_of(memory, x, y)
    if transition.flags & LIFTS:
        state.hand_origin_x, state.hand_origin_y = origin_x, origin_y
    elif transition.flags & DROPS:
        _record_move(slot, x, y, state.hand_origin_x, state.hand_origin_y)
    elif transition.flags & PUSHES:
        to_x, to_y = place_of(memory.grid, front + ahead(transition.before.pose & 3, memory.grid.height))
        _record_move(slot, to_x, to_y, origin_x, origin_y)
    traits = slot.setting.world.traits[faced]
    state.episode_flags |= KNOWS_HAND * (transition.flags & LIFTS != 0)
    if not slot.setting.task.fit[faced]:
        state.episode_flags |= SURVIVED_LIFT * (transition.action == PICKUP) | SURVIVED_TOGGLE * (
            traits & DOORWAY != 0
        )
    elif transition.action == TOGGLE and traits & CONTAINER:
        state.destroyed = faced


@kernel
def _record_move(slot: Slot, x: int, y: int, origin_x: int, origin_y: int) -> None:
    state = slot.now.state
    state.moved_count = _append(slot, slot.now.moved, state.moved_count, x, y, origin_x, origin_y)


@kernel
def _append(
    slot: Slot, rows: Array[ProvenanceRecord], count: int, x: int, y: int, origin_x: int, origin_y: int
) -> int:
    """Append a row, dropping the oldest if the list is full. Returns the new count."""
    if count == MAX_FOLLOWED:
        for index in range(count - 1):
            assign(rows[index], rows[index + 1])
    row, slot.lists_differ = rows[min(count, MAX_FOLLOWED - 1)], True
    row.x, row.y, row.origin_x, row.origin_y = x, y, origin_x, origin_y
    return min(count + 1, MAX_FOLLOWED)


@kernel
def drop_stale_records(slot: Slot) -> None:
    """Forget the origin of each thing that is no longer where it was put."""
    memory, kept = slot.now, 0
    for index in range(memory.state.moved_count):
        at = index_of(memory.grid, memory.moved[index].x, memory.moved[index].y)
        if at != NOWHERE and traits_of(slot.setting.world, memory.grid.cells[at]) & (PORTABLE | 1 << BUMP):
            assign(memory.moved[kept], memory.moved[index])
            kept += 1
    slot.lists_differ |= kept != memory.state.moved_count
    memory.state.moved_count = kept


@kernel
def record_tried_tool(slot: Slot, held: int) -> None:
    """After a toggle, record the tool in hand as tried if the cell ahead is still locked."""
    memory, state, world = slot.now, slot.now.state, slot.setting.world
    front = front_of(pose_of(memory), memory.grid.height)
    x, y = place_of(memory.grid, front)
    is_lock = traits_of(world, memory.grid.cells[front]) & LOCK and traits_of(world, held) & TOOL
    if is_lock and not was_tried(memory, x, y, state.hand_origin_x, state.hand_origin_y):
        state.tried_keys_count = _append(
            slot, memory.tried_keys, state.tried_keys_count, x, y, state.hand_origin_x, state.hand_origin_y
        )


@kernel
def record_tried_events(slot: Slot, transition: Transition, action: int) -> None:
    """Record the events that an action has caused. The map must be as it was before the action."""
    memory, faced, held, height = (
        slot.now,
        transition.faced & TILE,
        transition.before.hand & TILE,
        slot.now.grid.height,
    )
    if action == FORWARD:
        entered = slot.setting.world.experiment_mask[faced] >> ENTER & 1
        _record_if_of_interest(
            slot, ENTER if entered else BUMP, faced, NOTHING if entered else held, ALL_SIDES
        )
        for side in range(4):
            near = (pose_of(memory) >> 2) + ahead(side, height)
            _record_if_of_interest(slot, NEAR, memory.grid.cells[near] & TILE, NOTHING, 1 << side)
    elif action == TOGGLE or (action == PICKUP and held == NOTHING):
        _record_if_of_interest(slot, TOGGLE_IT if action == TOGGLE else LIFT, faced, held, ALL_SIDES)
    elif action == DROP and held != NOTHING:
        _record_if_of_interest(slot, DROP_ON, faced, held, ALL_SIDES)
        if faced == NOTHING:
            for side in range(4):
                near = front_of(transition.before.pose, height) + ahead(side, height)
                _record_if_of_interest(slot, MEET, memory.grid.cells[near] & TILE, held, 1 << (side ^ 2))


@kernel
def _record_if_of_interest(slot: Slot, event: int, tile: int, other: int, sides: int) -> None:
    """Record the event, if the world lists it as one to experiment with on this tile."""
    if slot.setting.world.experiment_mask[tile] >> event & 1:
        record_tried_event(slot, event, tile, other, sides)
