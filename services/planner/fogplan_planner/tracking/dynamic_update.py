"""The belief update in a dynamic world. It adds timers, entities and counters to that of `update.py`."""

from fogplan_core.belief.environment import load_environment, start_counters, store_timers
from fogplan_core.belief.records import NOT_BEGUN, pose_of
from fogplan_core.belief.sim_state import begin_transition_from_belief, store_counters
from fogplan_core.engine.slot import mark_dirty
from fogplan_core.inputs import NOT_SHOWN
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ENTITIES, MAX_STEP
from fogplan_core.record import Record
from fogplan_core.world.apply import NO_RULE, apply, trigger
from fogplan_core.world.environment import Environment, finish_step
from fogplan_core.world.episode_flags import SAW_CUE
from fogplan_core.world.grid import NOWHERE, SEEN, TILE, index_of, place_of
from fogplan_core.world.tables import DEADLY, MOVES, SEE
from fogplan_core.world.timers import set_timers
from fogplan_core.world.transition import Transition
from fogplan_planner.phases import DECIDE, TRACK
from fogplan_planner.search.problem import load_problem
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entities import EntityTracker, predict_entities, update_entities
from fogplan_planner.tracking.forecast import Forecast, is_plan_safe, make_forecast
from fogplan_planner.tracking.merge import CHANGED, NEW_CELLS
from fogplan_planner.tracking.outcomes import Evidence
from fogplan_planner.tracking.reading import TOO_MANY_ENTITIES, refuse
from fogplan_planner.tracking.update import apply_move, close_step, merge_view, prepare_map
from fogplan_planner.workspace import Workspace


class DynamicTracker(Record):
    """The scratch memory of one thread."""

    evidence: Evidence
    environment: Environment
    entities: EntityTracker
    forecast: Forecast
    sightings: Transition  # of the `see` rules


@kernel
def track_dynamics(w: Workspace, tracker: DynamicTracker, slot: Slot) -> int:
    """Update the belief with the outcome that `explain_step` chose, and the view. Returns the next phase."""
    memory, world, transition, environment = slot.now, slot.setting.world, w.transition, tracker.environment
    if world.has_movers and _entities_in_view(slot) > MAX_ENTITIES:
        return refuse(slot, TOO_MANY_ENTITIES)
    is_first, phase = memory.state.step == NOT_BEGUN, prepare_map(w, slot)
    if phase != TRACK:
        return phase
    if is_first:
        start_counters(world, memory)
    load_environment(world, memory, environment)
    begin_transition_from_belief(memory, transition)
    transition.draws.path = slot.step_state.path
    # A move cannot hold an action of the world's own, since the monitor knows of none.
    own_action = 0 if is_first else slot.step_state.own_action
    apply(world, memory.grid, transition, own_action or slot.move.action)
    if not is_first:
        finish_step(world, memory.grid, transition, environment, False)
    apply_move(slot, transition)
    predict_entities(slot, tracker.entities, transition)
    merge_view(slot, transition)
    update_entities(slot, tracker.entities)
    if world.dynamics.has_cues:
        _fire_see_rules(slot, tracker.sightings, environment)
    _read_counters(slot, tracker.evidence)
    store_timers(memory, environment.timers)
    slot.lists_differ = True
    if is_first or slot.step_state.merge_flags & NEW_CELLS:
        _update_map_key(slot)
    close_step(w, slot)
    if memory.state.plan_header.length > 1 and _has_deadly_entity(slot):
        load_problem(w.problem, slot)
        environment.entity_count = 0
        make_forecast(tracker.forecast, w.problem, slot, environment)
        slot.step_state.merge_flags |= 0 if is_plan_safe(tracker.forecast, w.problem, slot) else CHANGED
    return DECIDE


@kernel
def _has_deadly_entity(slot: Slot) -> bool:
    found = False
    for index in range(slot.now.state.entities_count):
        found |= slot.setting.world.traits[slot.now.entities[index].tile] & DEADLY != 0
    return found


@kernel
def _entities_in_view(slot: Slot) -> int:
    count = 0
    for index in range(slot.seen.width * slot.seen.height):
        count += slot.setting.world.traits[slot.tiles[index]] & MOVES != 0
    return count


@kernel
def _fire_see_rules(slot: Slot, transition: Transition, environment: Environment) -> None:
    """Trigger `see` on each cell that shows a tile which it did not show in the last view."""
    memory, world, last = slot.now, slot.setting.world, slot.before.grid
    grid, step = memory.grid, memory.state.step
    begin_transition_from_belief(memory, transition)
    for at in range(slot.first_differing, min(slot.last_differing, grid.width * grid.height)):
        if grid.cells[at] >> SEEN == step + 1:
            x, y = place_of(grid, at)
            was_at = index_of(last, x, y) if step else NOWHERE
            is_new = (
                was_at == NOWHERE
                or last.cells[was_at] >> SEEN != step
                or (last.cells[was_at] ^ grid.cells[at]) & TILE
            )
            if is_new and trigger(world, grid, transition, SEE, at, memory.state.heading) != NO_RULE:
                memory.state.episode_flags |= SAW_CUE
                slot.step_state.merge_flags |= CHANGED
    for index in range(transition.edit_count):
        mark_dirty(slot, transition.edits[index].at, transition.edits[index].at + 1)
    store_counters(memory, transition.after)
    set_timers(world, transition, environment.timers)


@kernel
def _read_counters(slot: Slot, evidence: Evidence) -> None:
    """Take the values of the counters that the observation shows."""
    for index in range(evidence.counter_count):
        value = min(evidence.counters[index], slot.setting.world.dynamics.counter_max[index + 1])
        if value > NOT_SHOWN and value != slot.now.counter_values[index]:
            slot.now.counter_values[index] = value
            slot.step_state.merge_flags |= CHANGED


@kernel
def _update_map_key(slot: Slot) -> None:
    """Hash the map and the pose. A collision is harmless, since a cached solution checks its states."""
    grid, key = slot.now.grid, pose_of(slot.now)
    for at in range(grid.width * grid.height):
        key = (key * 257 + (grid.cells[at] & TILE)) % MAX_STEP
    slot.now.state.map_key = key
