"""The watchdog, which guarantees that no episode loops.

A plan is finite, so every loop passes through a replan. Replans are counted since the agent last made
progress. Several from one pose mark a transition as failing, so that the search takes another route, and too
many end in an abstention.
"""

from fogplan_core.belief import Belief
from fogplan_core.belief.evidence import NOISY_FAILURE_THRESHOLD
from fogplan_core.belief.ledger import Trial
from fogplan_core.belief.records import WatchdogRecord
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.limits import MAX_POSE_HISTORY, MAX_RECORDS, MAX_STEP
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, FORWARD, NO_ACTION, PICKUP, RIGHT
from fogplan_core.world.grid import TILE
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.slot import Slot, StepState


@kernel
def reset_watchdog(watchdog: WatchdogRecord) -> None:
    watchdog.replans = watchdog.pose_history_count = watchdog.suspect_x = watchdog.suspect_y = (
        watchdog.stalled
    ) = 0
    watchdog.suspect_action = NO_ACTION


@kernel
def after_step(slot: Slot, was_advised: bool) -> None:
    """Record the step's interaction as the suspect for a loop.

    An action that the caller chose resets the count.
    """
    watchdog, step_state, action = slot.now.state.watchdog, slot.step_state, slot.move.action
    if step_state.overridden and (was_advised or FORWARD <= action < DONE):
        reset_watchdog(watchdog)
    elif PICKUP <= action < DONE:
        _suspect_front(watchdog, step_state, action)


@kernel
def _suspect_front(watchdog: WatchdogRecord, step_state: StepState, action: int) -> None:
    watchdog.suspect_x = step_state.from_x + AHEAD_X[step_state.from_heading]
    watchdog.suspect_y = step_state.from_y + AHEAD_Y[step_state.from_heading]
    watchdog.suspect_action = action


@kernel
def count_replan(slot: Slot) -> bool:
    """Count a replan.

    Returns whether the agent is looping, so that the suspect is to be marked as failing.
    """
    state, watchdog, step_state = slot.now.state, slot.now.state.watchdog, slot.step_state
    cells = slot.now.known + slot.setting.shelved_cells
    # Progress is a clause met, an experiment made, or a thing counted.
    clauses = (count_ones(state.progress & CLAUSE_BITS) << 20) + min(state.tested, 1 << 19)
    clauses += min(state.progress >> COUNT_SHIFT, cells)  # capped, since things may reappear for ever
    if cells > watchdog.cells or clauses > watchdog.clauses:
        watchdog.cells, watchdog.clauses = max(cells, watchdog.cells), max(clauses, watchdog.clauses)
        reset_watchdog(watchdog)
        return False
    if watchdog.stalled:
        return False
    watchdog.replans = min(watchdog.replans + 1, MAX_STEP)
    # The ledger bounds its own retries. Waiting, or coming back by chance, is no fault in a dynamic world.
    world = slot.setting.world
    visits = 0 if step_state.retrying or world.is_dynamic else _count_visits(slot)
    # A known step limit ends any loop.
    is_bounded = world.is_dynamic and state.step < world.dynamics.max_steps
    watchdog.stalled = not is_bounded and (
        visits >= TUNING.replans_to_stall
        or watchdog.replans >= TUNING.replans_per_cell * watchdog.cells + TUNING.spare_replans
    )
    if watchdog.stalled or visits < TUNING.replans_to_reroute or step_state.frame_changed:
        return False
    if step_state.action_misfired and slot.seen.sent == FORWARD:
        _suspect_front(watchdog, step_state, FORWARD)
    elif step_state.action_misfired and 0 <= slot.seen.sent <= RIGHT:
        watchdog.suspect_x, watchdog.suspect_y, watchdog.suspect_action = (
            step_state.from_x,
            step_state.from_y,
            slot.seen.sent,
        )
    return watchdog.suspect_action != NO_ACTION


@kernel
def _count_visits(slot: Slot) -> int:
    """Add the pose and hand to the history, and return how often they are in it."""
    state, watchdog, pose_history, visits = slot.now.state, slot.now.state.watchdog, slot.now.pose_history, 1
    packed_pose = (state.x & 0xFF) << 18 | (state.y & 0xFF) << 10 | state.heading << 8 | state.hand & TILE
    full = 1 if watchdog.pose_history_count == MAX_POSE_HISTORY else 0
    for index in range(watchdog.pose_history_count - full):
        pose_history[index] = pose_history[index + full]
        visits += pose_history[index] == packed_pose
    watchdog.pose_history_count += 1 - full
    pose_history[watchdog.pose_history_count - 1], slot.lists_differ = packed_pose, True
    return visits


def with_suspect_blamed(belief: Belief) -> Belief:
    """The belief with the watchdog's suspect marked as a failing transition."""
    assert belief.watchdog.suspect
    ledger, key = belief.ledger, (*belief.watchdog.suspect, NOTHING)
    old = next((trial for trial in ledger.trials if trial[:4] == key), Trial(*key, 0, 0))
    others = (trial for trial in ledger.trials if trial != old)
    trials = (*others, old._replace(failures=min(old.failures + NOISY_FAILURE_THRESHOLD, MAX_STEP)))[
        -MAX_RECORDS:
    ]
    return belief._replace(ledger=ledger._replace(trials=trials))
