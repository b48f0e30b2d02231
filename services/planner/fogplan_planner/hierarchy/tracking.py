"""The belief update. The rules predict the step, and the view and its counters correct that."""

from fogplan_core.belief.environment import load_environment, start_counters, store_timers
from fogplan_core.belief.records import NOT_BEGUN, pose_of
from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.belief.view import cell_in_view
from fogplan_core.inputs import NOT_SHOWN
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, COMPASS, DONE, FORWARD, NO_ACTION, OWN
from fogplan_core.world.apply import apply
from fogplan_core.world.chance import NOMINAL, next_path
from fogplan_core.world.environment import Environment, finish_step
from fogplan_core.world.episode_flags import SAW_OCCLUSION
from fogplan_core.world.grid import NOWHERE, TILE, front_of, index_of
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_core.world.transition import Transition, begin_transition, undo
from fogplan_planner.hierarchy.creatures import (
    Sightings,
    creature_at,
    extract_sightings,
    match_sightings,
    remove_from_map,
    store_creatures,
)
from fogplan_planner.hierarchy.domain import STILL, Domain, is_applicable, strength
from fogplan_planner.hierarchy.growth import pause_distant_growth, show_silent_growth, update_growth
from fogplan_planner.phases import DECIDE, TRACK
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import merge
from fogplan_planner.tracking.update import apply_move, prepare_map
from fogplan_planner.workspace import Workspace


class Tracker(Record):
    """The working state of the belief update. Each thread has its own."""

    has_direction: bool  # the observation gives the agent's heading
    shown_count: int
    shown: Ints  # the observation's named counters; NOT_SHOWN for one that is hidden
    environment: Environment
    sightings: Sightings
    acted: SimState  # after the action alone, before time has passed
    edited: int  # the cell that the last action changed, or NOWHERE
    ongoing: int  # the durative operator that the agent is still in the middle of, or ANY


@kernel
def track(w: Workspace, tracker: Tracker, domain: Domain, slot: Slot) -> int:
    """Update the belief with the last action and the view. Returns DECIDE, or a slow phase."""
    memory, world, transition, environment = slot.now, slot.setting.world, w.transition, tracker.environment
    is_first = memory.state.step == NOT_BEGUN
    action = DONE if is_first or slot.seen.number == NO_ACTION else world.primitives[slot.seen.number]
    if not is_first:
        _localise(domain, slot, transition, action)
    phase = prepare_map(w, slot)
    if phase != TRACK:
        return phase
    if is_first:
        start_counters(world, memory)
    load_environment(world, memory, environment)
    struck = _apply_action(tracker, domain, slot, transition, action)
    made = transition.edits[0].at if transition.edit_count else NOWHERE
    tracker.edited = made
    product = transition.edits[0].now & TILE if transition.edit_count else UNSEEN
    if not is_first:
        pause_distant_growth(domain, memory.grid, environment.timers, transition.after.pose >> 2)
        finish_step(world, memory.grid, transition, environment, False)
    apply_move(slot, transition)

    remove_from_map(slot)
    extract_sightings(domain, slot, tracker.sightings)
    show_silent_growth(domain, slot)
    memory.state.episode_flags |= merge(slot, transition) & SAW_OCCLUSION
    has_worked = match_sightings(domain, slot, tracker.sightings, struck)
    if struck == ANY:
        has_worked = made == NOWHERE or memory.grid.cells[made] & TILE in (product, NOTHING)
    if not (has_worked and _counters_confirm(tracker, transition.before)):
        memory.state.paid = transition.before.paid
    damage_taken = _read_counters(tracker, domain, slot, transition.before)
    _follow_durative_action(tracker, domain, slot, transition.before, damage_taken)
    update_growth(domain, slot, environment.timers, made)
    store_creatures(domain, slot, tracker.sightings, damage_taken)
    store_timers(memory, environment.timers)
    slot.lists_differ = True
    return DECIDE


@kernel
def _localise(domain: Domain, slot: Slot, transition: Transition, action: int) -> None:
    """Fill in the slot's move. A step has moved the agent or not, whichever fits the view better."""
    state, move, grid = slot.now.state, slot.move, slot.now.grid
    begin_transition_from_belief(slot.now, transition)
    apply(slot.setting.world, grid, transition, action)
    undo(grid, transition)
    move.x, move.y, move.action = state.x, state.y, DONE
    move.heading = transition.after.pose & 3 if slot.seen.direction == ANY else slot.seen.direction
    assign(move.blind_run, state.blind_run)
    if action == FORWARD or COMPASS <= action < OWN:
        x, y = state.x + AHEAD_X[state.heading], state.y + AHEAD_Y[state.heading]
        is_predicted = transition.after.pose >> 2 != transition.before.pose >> 2
        is_better = (
            _mismatches(domain, slot, x, y) < _mismatches(domain, slot, state.x, state.y) + is_predicted
        )
        if is_better and index_of(grid, x, y) != NOWHERE:
            move.x, move.y = x, y


@kernel
def _mismatches(domain: Domain, slot: Slot, x: int, y: int) -> int:
    """The cells in which the view from (x, y) contradicts the map. Entities and their ground do not count."""
    seen, grid, count = slot.seen, slot.now.grid, 0
    for i in range(seen.width):
        for j in range(seen.height):
            cell_x, cell_y = cell_in_view(x, y, slot.move.heading, seen.row - j, i - seen.column)
            at, shown = index_of(grid, cell_x, cell_y), slot.tiles[i * seen.height + j]
            known = UNSEEN if at == NOWHERE else grid.cells[at] & TILE
            if known != shown and UNSEEN not in (known, shown):
                is_fixed = domain.kinds[known].movement == STILL and domain.kinds[shown].movement == STILL
                count += is_fixed and (known != NOTHING or domain.kinds[shown].is_cover)
    return count


@kernel
def _apply_action(tracker: Tracker, domain: Domain, slot: Slot, transition: Transition, action: int) -> int:
    """Run the action's likeliest outcome on the map. Returns the creature that it should defeat, or ANY."""
    memory, world, grid = slot.now, slot.setting.world, slot.now.grid
    struck = creature_at(slot, front_of(pose_of(memory), grid.height))
    path, best, fewest = NOMINAL, NOMINAL, domain.counter_count + 1
    while True:
        _run(slot, transition, action, path)
        undo(grid, transition)
        wrong = _wrong_counters(tracker, transition.after)
        if wrong < fewest:
            best, fewest = path, wrong
        path = next_path(transition.draws)
        if path == NOMINAL:
            break
    _run(slot, transition, action, best)
    tracker.ongoing, has_effects = ANY, True
    if struck != ANY and transition.rule_count and _is_about_tile(domain, action, transition.faced & TILE):
        row = memory.creatures[struck]
        row.health = max(row.health - strength(domain, transition.before.counters), 0)
        has_effects = row.health == 0
    else:
        struck = ANY
    for index in range(len(domain.operators) if transition.rule_count else 0):
        operator = domain.operators[index]
        if operator.until != ANY and operator.action == action:
            tracker.ongoing = index
            has_effects = (memory.state.step + 1) % operator.period == 0
    if not has_effects:
        undo(grid, transition)
        begin_transition(grid, transition, transition.before, pose_of(memory))
    assign(tracker.acted, transition.after)
    return struck if has_effects and world.has_movers else ANY


@kernel
def _run(slot: Slot, transition: Transition, action: int, path: int) -> None:
    begin_transition_from_belief(slot.now, transition)
    transition.draws.path = path
    apply(slot.setting.world, slot.now.grid, transition, action)


@kernel
def _is_about_tile(domain: Domain, action: int, tile: int) -> bool:
    found = False
    for index in range(len(domain.operators)):
        found |= domain.operators[index].action == action and domain.operators[index].tile == tile
    return found


@kernel
def _wrong_counters(tracker: Tracker, predicted: SimState) -> int:
    wrong = 0
    for index in range(tracker.shown_count):
        wrong += tracker.shown[index] not in (NOT_SHOWN, predicted.counters[index + 1])
    return wrong


@kernel
def _counters_confirm(tracker: Tracker, before: SimState) -> bool:
    """Whether no counter that the action should have changed is shown as it was."""
    for index in range(tracker.shown_count):
        if tracker.shown[index] == before.counters[index + 1] != tracker.acted.counters[index + 1]:
            return False
    return True


@kernel
def _read_counters(tracker: Tracker, domain: Domain, slot: Slot, before: SimState) -> int:
    """Take the counters that the observation shows. Returns the fall in the vital one."""
    values = slot.now.counter_values
    for index in range(tracker.shown_count):
        if tracker.shown[index] > NOT_SHOWN:
            values[index] = min(tracker.shown[index], domain.maximum[index + 1])
    return max(before.counters[domain.vital] - values[domain.vital - 1], 0) if domain.vital > 0 else 0


@kernel
def _follow_durative_action(
    tracker: Tracker, domain: Domain, slot: Slot, before: SimState, damage_taken: int
) -> None:
    """Mark a durative action as paid once it is complete. End it then, or when damage interrupts it."""
    if tracker.ongoing == ANY:
        return
    operator, state = domain.operators[tracker.ongoing], slot.now.state
    is_complete = slot.now.counter_values[operator.until - 1] >= operator.until_amount
    state.paid = before.paid | operator.once * is_complete
    if is_complete or damage_taken or not is_applicable(domain, operator, before.counters):
        tracker.ongoing = ANY
