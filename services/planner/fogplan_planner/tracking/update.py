"""The belief update: applies the last action, merges the view, and advances the goal."""

from fogplan_core.belief.parts import Boundary
from fogplan_core.belief.records import NOT_BEGUN, pose_of
from fogplan_core.belief.sight import narrow_sight
from fogplan_core.belief.sim_state import begin_transition_from_belief, store_counters
from fogplan_core.engine.phases import CHECKED, SCREEN
from fogplan_core.engine.slot import mark_dirty
from fogplan_core.engine.storage import set_defaults
from fogplan_core.goal.purpose import TO_GIVE_UP
from fogplan_core.goal.task import CLAUSE_BITS, SAYS_DONE
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_CELLS
from fogplan_core.world.actions import DONE, DROP, LEFT, NO_ACTION, PICKUP, RIGHT, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.episode_flags import (
    ALL_EPISODE_FLAGS,
    KNOWS_HAND,
    MOVED_BLIND,
    SAW_AGAIN,
    SAW_AT_REST,
)
from fogplan_core.world.grid import HANDLED, TILE, place_of
from fogplan_core.world.tables import ANY, LOSES, WINS
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_core.world.transition import ENDED, INTO_FOG, Transition, undo
from fogplan_planner.phases import DECIDE, NEEDS_CAPACITY, TRACK
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import (
    CHANGED,
    FITS,
    MOVER_MOVED,
    MOVER_RESTED,
    SURPRISE_MOVED,
    THING_MOVED,
    TOO_LARGE,
    grow_map,
    merge,
)
from fogplan_planner.tracking.objects import (
    drop_stale_records,
    record_tried_events,
    record_tried_tool,
    track_objects,
)
from fogplan_planner.tracking.progress import progress_after, track_goal
from fogplan_planner.tracking.reading import MAP_TOO_LARGE, refuse
from fogplan_planner.workspace import Workspace

_SURELY = int(Boundary.SURELY)


@kernel
def predict(slot: Slot, transition: Transition, action: int) -> None:
    """Apply an action to the map, from the belief's pose."""
    memory = slot.now
    begin_transition_from_belief(memory, transition)
    apply(slot.setting.world, memory.grid, transition, action)


@kernel
def hand_to_monitor(slot: Slot, transition: Transition) -> int:
    """Leave the slot's move for the monitor to fill in, if there is one. Returns the next phase."""
    slot.step_state.was_checked = slot.step_state.has_monitor
    if slot.step_state.has_monitor:
        return SCREEN
    dead_reckon(slot, transition)
    return CHECKED


@kernel
def dead_reckon(slot: Slot, transition: Transition) -> None:
    """Fill in the slot's move without a monitor, by assuming that the last action went as predicted."""
    seen, move, action = slot.seen, slot.move, slot.seen.sent
    if action == NO_ACTION:
        action = (
            LEFT
            if seen.direction == ANY
            else (DONE, RIGHT, DONE, LEFT)[(seen.direction - slot.now.state.heading) & 3]
        )
    predict(slot, transition, action)
    undo(slot.now.grid, transition)
    x, y = place_of(slot.now.grid, transition.after.pose >> 2)
    move.x, move.y, move.action = x + transition.beyond_x, y + transition.beyond_y, action
    move.heading = transition.after.pose & 3 if seen.direction == ANY else seen.direction
    assign(move.blind_run, slot.now.state.blind_run)


@kernel
def may_have_ended(w: Workspace, slot: Slot) -> bool:
    """Whether the last action, or an earlier one, should have ended the episode."""
    state, task, sent, transition = slot.now.state, slot.setting.task, slot.seen.sent, w.transition
    if (
        state.boundary
        or (sent == DONE and task.flags & SAYS_DONE)
        or state.progress & CLAUSE_BITS == task.all_clauses != 0
    ):
        return True
    if sent == NO_ACTION or not task.all_clauses:
        return False
    predict(slot, transition, sent)
    origin = state.hand_origin_x, state.hand_origin_y
    if transition.action == PICKUP:
        state.hand_origin_x, state.hand_origin_y = (
            place_of(slot.now.grid, transition.edits[0].at) if transition.edit_count else origin
        )
    progress = progress_after(w.problem, slot, transition)
    state.hand_origin_x, state.hand_origin_y = origin
    restore(slot, transition)
    return transition.flags & (ENDED | LOSES | WINS) != 0 or progress & CLAUSE_BITS == task.all_clauses


@kernel
def restore(slot: Slot, transition: Transition) -> None:
    """Undo the effect's edits, without the marks that `progress_after` may have added to them."""
    for index in range(transition.edit_count - 1, -1, -1):
        edit, cells = transition.edits[index], slot.now.grid.cells
        cells[edit.at] = cells[edit.at] & ~0xFFFFFFFF | edit.was & (HANDLED | TILE)


@kernel
def _begin(slot: Slot) -> None:
    """Reset the belief for an episode's first view. Without a compass, the first heading is called east."""
    memory, state, move, tests = slot.now, slot.now.state, slot.move, slot.now.state.tests_count
    set_defaults(memory)
    state.step, state.boundary, state.tests_count = NOT_BEGUN, slot.step_state.ended, tests
    state.heading = state.start_heading = move.heading = max(slot.seen.direction, 0)
    move.x, move.y, move.action, memory.known = 0, 0, DONE, 0
    assign(move.blind_run, state.blind_run)
    for at in range(9):
        memory.grid.cells[at] = UNSEEN
    mark_dirty(slot, 0, MAX_CELLS)


@kernel
def track(w: Workspace, slot: Slot) -> int:
    """Update the belief with the slot's move and view. The plan is left as it is. Returns the next phase."""
    phase = prepare_map(w, slot)
    if phase != TRACK:
        return phase
    predict(slot, w.transition, slot.move.action)
    apply_move(slot, w.transition)
    merge_view(slot, w.transition)
    close_step(w, slot)
    return DECIDE


@kernel
def prepare_map(w: Workspace, slot: Slot) -> int:
    """Make room on the map for the view. Returns TRACK, or the slow phase that must come first."""
    state, step_state = slot.now.state, slot.step_state
    if state.step == NOT_BEGUN:
        _begin(slot)
    w.problem.loaded_slot, needed = 0, grow_map(slot, w.old_map)
    if needed == TOO_LARGE:
        return refuse(slot, MAP_TOO_LARGE)
    if needed != FITS:
        step_state.needed_cells, step_state.resume_phase = needed, TRACK
        return NEEDS_CAPACITY
    step_state.from_x, step_state.from_y, step_state.from_heading = state.x, state.y, state.heading
    return TRACK


@kernel
def merge_view(slot: Slot, transition: Transition) -> None:
    """Merge the view, once the move has been applied."""
    slot.step_state.merge_flags |= merge(slot, transition)
    _apply_merge_flags(slot, slot.now.state.step == 0)


@kernel
def close_step(w: Workspace, slot: Slot) -> None:
    """Record how far the agent sees and what it has tried and achieved, once the view has been merged."""
    seen, transition, first = slot.seen, w.transition, slot.now.state.step == 0
    if slot.step_state.reading.is_usual:
        slot.now.state.sight = seen.width
    elif not slot.step_state.reading.is_complete:
        narrow_sight(w.explorer.mask, slot.setting.world, slot.now.grid, slot.now.state)
    if first and slot.setting.world.numbers[DONE] != ANY:
        return
    if seen.sent == TOGGLE and transition.after.pose == transition.before.pose:
        record_tried_tool(slot, transition.before.hand)
    if transition.after.pose != pose_of(slot.now) or not transition.edit_count:
        transition.after.pose, transition.entered = (
            pose_of(slot.now),
            slot.now.grid.cells[pose_of(slot.now) >> 2],
        )
    track_goal(w.problem, slot, transition)
    if not first:
        _note_reasons_to_replan(slot)


@kernel
def apply_move(slot: Slot, transition: Transition) -> None:
    """Set the pose to the move's, and keep the changes of its transition, which has been run on the map."""
    memory, state, move, seen = slot.now, slot.now.state, slot.move, slot.seen
    state.x, state.y, state.heading, state.step = move.x, move.y, move.heading, state.step + 1
    assign(state.blind_run, move.blind_run)
    # The monitor reports a bump that changed nothing as DONE, but it still counts as an experiment.
    tested = seen.sent if move.action == DONE and transition.faced & TILE != NOTHING else move.action
    if slot.setting.world.has_experiments and tested != DONE:
        undo(memory.grid, transition)
        record_tried_events(slot, transition, tested)
    for index in range(transition.edit_count):
        edit = transition.edits[index]
        memory.grid.cells[edit.at] = edit.now
        mark_dirty(slot, edit.at, edit.at + 1)
    if transition.edit_count:
        track_objects(slot, transition)
        drop_stale_records(slot)
    state.hand = transition.after.hand
    store_counters(memory, transition.after)
    if transition.flags & INTO_FOG and not slot.setting.has_learned and not transition.draws.count:
        state.episode_flags |= MOVED_BLIND
    state.episode_flags |= KNOWS_HAND * (seen.sent == DROP and transition.faced & TILE == NOTHING)
    if seen.hand != ANY and seen.hand != state.hand & TILE:
        state.hand, slot.step_state.merge_flags = seen.hand, slot.step_state.merge_flags | CHANGED


@kernel
def _apply_merge_flags(slot: Slot, first: bool) -> None:
    """Update the belief with what the merge found."""
    state, merge_flags = slot.now.state, slot.step_state.merge_flags
    if merge_flags & CHANGED:
        drop_stale_records(slot)
    state.episode_flags |= merge_flags & ALL_EPISODE_FLAGS
    if merge_flags & MOVER_RESTED and not merge_flags & MOVER_MOVED:
        state.episode_flags |= SAW_AT_REST if state.episode_flags & SAW_AGAIN else SAW_AGAIN
    if merge_flags & (THING_MOVED | SURPRISE_MOVED):
        state.changed_at = state.step
    if first:
        slot.step_state.merge_flags = 0


@kernel
def _note_reasons_to_replan(slot: Slot) -> None:
    """Record an announced end, and set CHANGED if the step gives another reason to search again."""
    state, step_state, action = slot.now.state, slot.step_state, slot.move.action
    state.boundary = _SURELY if step_state.ended else 0
    if state.plan_header.purpose == TO_GIVE_UP:
        moved = state.x != step_state.from_x or state.y != step_state.from_y
        step_state.merge_flags |= CHANGED * (
            moved or (PICKUP <= action < DONE and slot.seen.sent != NO_ACTION)
        )
    elif action != slot.seen.sent:
        # Something that moves, or a stiff door, may stop an action without contradicting any rule.
        step_state.merge_flags |= CHANGED
