"""One step of the belief: the action applied, the view merged, and the goal advanced."""

from fogplan_core.belief.purpose import TO_GIVE_UP
from fogplan_core.belief.signs import ALL_SIGNS, KNOWS_HAND, MOVED_BLIND, SAW_AGAIN, SAW_AT_REST
from fogplan_core.belief.slot import DECIDE, NEEDS_ROOM, NOT_BEGUN, TRACK, Slot, state_of, touch
from fogplan_core.belief.storage import frame
from fogplan_core.goal.task import CLAUSE_BITS, SAYS_DONE
from fogplan_core.kernel import assign, kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.world.actions import DONE, DROP, LEFT, NO_ACTION, PICKUP, RIGHT, TOGGLE
from fogplan_core.world.apply import ENDED, INTO_FOG, Effect, apply, stand, undo
from fogplan_core.world.grid import TILE, place_of
from fogplan_core.world.tables import ANY, LOSES, WINS
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.policy.watchdog import after_step, forgive
from fogplan_planner.search.workspace import Workspace
from fogplan_planner.tracking.following import drop_stale_records, follow, note_tests, note_tried_tool
from fogplan_planner.tracking.merge import (
    CHANGED,
    FITS,
    MOVER_MOVED,
    MOVER_RESTED,
    SURPRISE_MOVED,
    THING_MOVED,
    TOO_LARGE,
    make_fit,
    merge,
)
from fogplan_planner.tracking.progress import progress_after, track_goal
from fogplan_planner.tracking.reading import MAP_TOO_LARGE, refuse

_USUAL_SIGHT = 7


@kernel
def predict(slot: Slot, effect: Effect, action: int) -> None:
    """Apply an action to the map, from the belief's pose."""
    memory = slot.now
    stand(memory.grid, effect, state_of(memory), memory.state.hand, memory.state.tally)
    apply(slot.setting.world, memory.grid, effect, action)


@kernel
def dead_reckon(slot: Slot, effect: Effect) -> None:
    """Without a monitor, the last action is taken on trust."""
    seen, move, action = slot.seen, slot.move, slot.seen.sent
    if action == NO_ACTION:
        action = (
            LEFT
            if seen.direction == ANY
            else (DONE, RIGHT, DONE, LEFT)[(seen.direction - slot.now.state.heading) & 3]
        )
    predict(slot, effect, action)
    undo(slot.now.grid, effect)
    x, y = place_of(slot.now.grid, effect.state >> 2)
    move.x, move.y, move.action = x + effect.beyond_x, y + effect.beyond_y, action
    move.heading = effect.state & 3 if seen.direction == ANY else seen.direction
    assign(move.run, slot.now.state.run)


@kernel
def may_be_over(w: Workspace, slot: Slot) -> bool:
    """Whether the last action, or an earlier one, should have ended the episode."""
    state, task, sent, effect = slot.now.state, slot.setting.task, slot.seen.sent, w.effect
    if (
        state.boundary
        or (sent == DONE and task.flags & SAYS_DONE)
        or state.progress & CLAUSE_BITS == task.complete != 0
    ):
        return True
    if sent == NO_ACTION or not task.complete:
        return False
    predict(slot, effect, sent)
    origin = state.hand_x, state.hand_y
    if effect.action == PICKUP:
        state.hand_x, state.hand_y = (
            place_of(slot.now.grid, effect.edits[0].at) if effect.edit_count else origin
        )
    progress = progress_after(w, slot, effect)
    state.hand_x, state.hand_y = origin
    restore(slot, effect)
    return effect.flags & (ENDED | LOSES | WINS) != 0 or progress & CLAUSE_BITS == task.complete


@kernel
def restore(slot: Slot, effect: Effect) -> None:
    """Undo edits that may since have been given the marks of a posed problem."""
    for index in range(effect.edit_count - 1, -1, -1):
        edit, cells = effect.edits[index], slot.now.grid.cells
        cells[edit.at] = cells[edit.at] & ~0xFFFFFFFF | edit.was & 0x1FF


@kernel
def _begin(w: Workspace, slot: Slot) -> None:
    """Without a compass, the way that the agent first faces is called east."""
    memory, state, move, tests = slot.now, slot.now.state, slot.move, slot.now.state.test_count
    assign(state, w.blank_state)
    assign(move.run, state.run)
    state.heading = state.start_heading = move.heading = max(slot.seen.direction, 0)
    state.width, state.height, state.left = 3, 3, -1
    state.top, state.hand, state.test_count = -1, NOTHING, tests
    state.step, state.boundary, move.x = NOT_BEGUN, slot.turn.ended, 0
    move.y, move.action, memory.known = 0, DONE, 0
    forgive(state.watch)
    frame(memory)
    for at in range(9):
        memory.grid.cells[at] = UNSEEN
    touch(slot, 0, MAX_CELLS)


@kernel
def track(w: Workspace, slot: Slot) -> int:
    """Carry the belief through the slot's move. The old plan stays in it. Returns the next phase."""
    state, turn, seen, effect = slot.now.state, slot.turn, slot.seen, w.effect
    first = state.step == NOT_BEGUN
    if first:
        _begin(w, slot)
    w.surveyed, room = 0, make_fit(slot, w.cells)
    if room != FITS:
        turn.detail, turn.resume_at = room, TRACK
        return refuse(slot, MAP_TOO_LARGE, 0) if room == TOO_LARGE else NEEDS_ROOM
    turn.from_x, turn.from_y, turn.from_heading = state.x, state.y, state.heading
    _act(slot, effect)
    state.sight = seen.width if seen.row == seen.height - 1 else _USUAL_SIGHT
    turn.news |= merge(slot, effect)
    _digest_news(slot, first)
    if first and slot.setting.world.numbers[DONE] != ANY:
        return DECIDE
    if seen.sent == TOGGLE and effect.state == effect.start:
        note_tried_tool(slot, effect.held)
    if effect.state != state_of(slot.now) or not effect.edit_count:
        effect.state, effect.entered = state_of(slot.now), slot.now.grid.cells[state_of(slot.now) >> 2]
    track_goal(w, slot, effect)
    if not first:
        _close_step(slot)
    return DECIDE


@kernel
def _act(slot: Slot, effect: Effect) -> None:
    memory, state, move, seen = slot.now, slot.now.state, slot.move, slot.seen
    predict(slot, effect, move.action)
    state.x, state.y, state.heading, state.step = move.x, move.y, move.heading, state.step + 1
    assign(state.run, move.run)
    # A bump that moves nothing looks like no action at all.
    tested = seen.sent if move.action == DONE and effect.faced & TILE != NOTHING else move.action
    if slot.setting.world.is_curious and tested != DONE:
        undo(memory.grid, effect)
        note_tests(slot, effect, tested)
    for index in range(effect.edit_count):
        edit = effect.edits[index]
        memory.grid.cells[edit.at] = edit.now
        touch(slot, edit.at, edit.at + 1)
    if effect.edit_count:
        follow(slot, effect)
        drop_stale_records(slot)
    state.hand, state.tally = effect.hand, effect.tally
    if effect.flags & INTO_FOG and not slot.setting.has_learned:
        state.signs |= MOVED_BLIND
    state.signs |= KNOWS_HAND * (seen.sent == DROP and effect.faced & TILE == NOTHING)
    if seen.hand != ANY and seen.hand != state.hand & TILE:
        state.hand, slot.turn.news = seen.hand, slot.turn.news | CHANGED


@kernel
def _digest_news(slot: Slot, first: bool) -> None:
    state, news = slot.now.state, slot.turn.news
    if news & CHANGED:
        drop_stale_records(slot)
    state.signs |= news & ALL_SIGNS
    if news & MOVER_RESTED and not news & MOVER_MOVED:
        state.signs |= SAW_AT_REST if state.signs & SAW_AGAIN else SAW_AGAIN
    if news & (THING_MOVED | SURPRISE_MOVED):
        state.changed_at = state.step
    if first:
        slot.turn.news = 0


@kernel
def _close_step(slot: Slot) -> None:
    state, turn, action = slot.now.state, slot.turn, slot.move.action
    state.boundary = 2 if turn.ended else 0
    if turn.monitored:
        after_step(slot, state.aim.length > 0)
    if state.aim.purpose == TO_GIVE_UP:
        moved = state.x != turn.from_x or state.y != turn.from_y
        turn.news |= CHANGED * (moved or (PICKUP <= action < DONE and slot.seen.sent != NO_ACTION))
    elif action != slot.seen.sent:
        # Something that moves, or a stiff door, may stop an action without contradicting any rule.
        turn.news |= CHANGED
