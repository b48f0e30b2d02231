"""The compiled step. It takes each slot through its phases until it needs a port or Python, or ends."""

from fogplan_core.belief.records import NOT_BEGUN
from fogplan_core.engine.phases import CHECKED, FINISHED, PENDING, SCREEN
from fogplan_core.engine.storage import checkpoint
from fogplan_core.goal.purpose import NO_PURPOSE, TO_GIVE_UP
from fogplan_core.goal.task import CLAUSE_BITS, SAYS_DONE
from fogplan_core.inputs import LAST, LOST, SKIP, Input
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.planning import Abstention
from fogplan_core.record import Array, Bytes
from fogplan_core.world.actions import FORWARD, NO_ACTION
from fogplan_core.world.episode_flags import OWES_DONE
from fogplan_planner.explore.fog import doubts_all_were_found
from fogplan_planner.explore.records import Explorer
from fogplan_planner.phases import (
    ADD_EXTRAS,
    BREAK_LOOP,
    DEAD_END,
    DECIDE,
    DELIBERATE,
    EXPLAIN,
    FULL_TURN,
    GATE,
    RECONCILE,
    RESPOND,
    SEARCH,
    SOLVE,
    STOPPED,
    TRACK,
)
from fogplan_planner.policy.costs import price_actions
from fogplan_planner.policy.findings import examine_dead_end
from fogplan_planner.policy.gate import STANDS, why_replan
from fogplan_planner.policy.guard import ALLOWED, refusal
from fogplan_planner.policy.localisation import is_look_due, step_is_in_doubt
from fogplan_planner.policy.plans import clear_plan, say_done, wait
from fogplan_planner.policy.replanning import begin_replan, replan
from fogplan_planner.policy.watchdog import after_step, count_replan
from fogplan_planner.results import INLINE_PLAN, Result, report
from fogplan_planner.slot import DETERMINISED, HOPELESS, SOLVED, Slot, Slots
from fogplan_planner.tracking.merge import CHANGED, NEW_CELLS, NEW_WANTED
from fogplan_planner.tracking.reading import read, record_action
from fogplan_planner.tracking.update import hand_to_monitor, may_have_ended, track
from fogplan_planner.workspace import Workspace

# Bits of `mode`: there is a monitor; candidates get the frontier score, with no call to a ranker; the
# caller has a gate of its own; and the belief is updated, but nothing is planned.
MONITORED, FRONTIER, OWN_GATE, TRACKS_ONLY = 1, 2, 4, 8
_NO_GOAL, _GOAL_MET, _GUARD_REFUSED = map(
    int, (Abstention.NO_GOAL, Abstention.GOAL_MET, Abstention.GUARD_REFUSED)
)
_COMPILED = sum(1 << phase for phase in (PENDING, CHECKED, TRACK, DECIDE, SEARCH, RESPOND))
# After this many nodes a call returns, so that Python sees a signal or a deadline within milliseconds.
_NODES_PER_CALL = 1 << 18


@entry
def run(
    w: Workspace,
    slots: Slots,
    phases: Bytes,
    inputs: Array[Input],
    images: Bytes,
    results: Array[Result],
    stop: Bytes,
    mode: int,
) -> int:
    """Advance every slot as far as compiled code can. Returns a bit for each phase that a slot is left in."""
    w.problem.stop, waiting, nodes = stop, 0, 0
    for index in range(len(slots)):
        slot, phase = slots[index], phases[index]
        while _COMPILED >> phase & 1 and nodes < _NODES_PER_CALL:
            if phase == PENDING:
                phases[index] = phase = _read(w, slot, inputs[index], images, mode)
            elif phase == CHECKED:
                phase = _route_checked_step(w, slot, mode)
            elif phase == TRACK:
                if slot.setting.world.is_dynamic:
                    phase = DELIBERATE if slot.setting.world.is_hierarchical else TRACK
                    break
                phase = _track(w, slot)
            elif phase == RESPOND:
                phase = _respond(w, slot, results[index])
            else:
                resumed, nodes = phase == SEARCH, nodes - slot.step_state.spent
                phase = phase if resumed else _decide(w.explorer, slot, mode)
                phase = (
                    replan(w, slot, index + 1, resumed, mode & FRONTIER != 0) if phase == SEARCH else phase
                )
                nodes += slot.step_state.spent
            if phase == DEAD_END:
                examine_dead_end(w.relaxation, slot)
        phases[index], waiting = phase, waiting | 1 << phase
    return waiting


@kernel
def _read(w: Workspace, slot: Slot, given: Input, images: Bytes, mode: int) -> int:
    """Back up the belief, and decode the observation. Returns the next phase, as do the kernels below."""
    checkpoint(slot)
    if given.ended == SKIP:
        return FINISHED
    assign(slot.step_state, w.blank_step_state)
    w.problem.loaded_slot = slot.candidate_count = 0
    phase = read(slot, given, images, w.image_tiles)
    if phase != SCREEN:
        return phase
    record_action(slot, given)
    slot.step_state.has_monitor = mode & MONITORED != 0
    if slot.now.state.step == NOT_BEGUN:
        return TRACK
    if slot.setting.world.is_hierarchical:
        slot.step_state.was_checked = True  # that planner's tracker compares the step with the view
        return CHECKED
    # The monitor knows of one outcome for each action, and of no death by an entity's move.
    world = slot.setting.world
    is_beyond_monitor = world.dynamics.is_stochastic or not world.dynamics.is_determinisable
    if is_beyond_monitor or (world.has_movers and slot.seen.outcome == LOST):
        return EXPLAIN
    return hand_to_monitor(slot, w.transition)


@kernel
def _route_checked_step(w: Workspace, slot: Slot, mode: int) -> int:
    """Go on to TRACK, unless there is a sign of a new episode, a verdict or a new mission for Python."""
    step_state = slot.step_state
    unconfirmed = (
        step_state.has_verdict
        or not step_state.was_checked
        or slot.seen.sent == NO_ACTION
        or slot.now.state.boundary != 0
    )
    # A caller that only tracks replays whole episodes, so none begins unannounced.
    step_state.may_have_ended = unconfirmed and not mode & TRACKS_ONLY and may_have_ended(w, slot)
    announced = step_state.ended and slot.seen.outcome not in LAST
    return (
        RECONCILE
        if step_state.may_have_ended or step_state.has_verdict or announced or slot.mission_changed
        else TRACK
    )


@kernel
def _track(w: Workspace, slot: Slot) -> int:
    """Update the belief, and tell the watchdog of the action."""
    phase = track(w, slot)
    if phase == DECIDE and slot.step_state.was_checked:
        after_step(slot, slot.now.state.plan_header.length > 0)
    return phase


@kernel
def _decide(explorer: Explorer, slot: Slot, mode: int) -> int:
    """Keep the cached plan, or abstain, or return SEARCH or SOLVE."""
    step_state, state, plan_header, setting = (
        slot.step_state,
        slot.now.state,
        slot.now.state.plan_header,
        slot.setting,
    )
    all_clauses = setting.task.all_clauses
    if slot.seen.outcome in LAST or mode & TRACKS_ONLY:
        return _abstain(
            slot, _GOAL_MET if all_clauses and state.progress & CLAUSE_BITS == all_clauses else _NO_GOAL
        )
    if state.episode_flags & OWES_DONE:
        say_done(slot)
        return RESPOND
    if not all_clauses and not setting.experiment and not setting.world.dynamics.maximises_return:
        return _abstain(slot, _NO_GOAL)
    if all_clauses and state.progress & CLAUSE_BITS == all_clauses:
        # A level in BabyAI's language may be waiting for `done`.
        step_state.may_await_done = setting.may_want_done
        if setting.may_want_done and step_state.progressed and not setting.task.flags & SAYS_DONE:
            say_done(slot)
            return RESPOND
        if setting.has_further_goal and not step_state.sought_further_goal:
            step_state.sought_further_goal = step_state.needs_further_goal = True
            return DEAD_END
        return DEAD_END if doubts_all_were_found(slot) else _abstain(slot, _GOAL_MET)
    if not step_state.gated:
        phase = _gate(explorer, slot, mode)
        if phase != DECIDE:
            return phase
    if step_state.cause == STANDS:
        plan_header.length -= 1
        return SOLVE if setting.world.is_dynamic and setting.costs else RESPOND
    if step_state.was_checked and not step_state.counted:
        step_state.counted = True
        if count_replan(slot):
            return BREAK_LOOP
    begin_replan(slot)
    if state.watchdog.stalled or step_state.mdp_status == HOPELESS:
        return DEAD_END
    if explorer.problem.stop[0]:
        return STOPPED
    return SOLVE if setting.world.is_dynamic and step_state.mdp_status != DETERMINISED else SEARCH


@kernel
def _gate(explorer: Explorer, slot: Slot, mode: int) -> int:
    """Decide whether the cached plan stands, and leave the answer in `step_state.cause`."""
    step_state, plan_header = slot.step_state, slot.now.state.plan_header
    # A failed search is repeated only with a larger budget, or after the map has changed.
    more_nodes = 0 < plan_header.failed_budget < slot.setting.budget
    if (
        plan_header.purpose == TO_GIVE_UP
        and not more_nodes
        and not step_state.merge_flags & (NEW_CELLS | CHANGED)
    ):
        return DEAD_END
    if not step_state.diverged and not step_state.merge_flags & NEW_WANTED and is_look_due(slot):
        return FULL_TURN
    step_state.cause, step_state.gated = why_replan(explorer, slot), True
    return GATE if mode & OWN_GATE else DECIDE


@kernel
def _abstain(slot: Slot, abstention: int) -> int:
    clear_plan(slot, NO_PURPOSE)
    slot.step_state.abstention = abstention
    return RESPOND


@kernel
def _respond(w: Workspace, slot: Slot, result: Result) -> int:
    """Let the guard check the plan's first action, and write the result."""
    plan_header, step_state = slot.now.state.plan_header, slot.step_state
    if plan_header.length:
        if slot.now.plan[plan_header.length - 1] == FORWARD and step_is_in_doubt(slot):
            wait(slot)
        action = slot.now.plan[plan_header.length - 1]
        refused = refusal(slot, w.transition, action)
        if refused != ALLOWED:
            _abstain(slot, _GUARD_REFUSED)
            step_state.refused_action, step_state.refused_tile = action, refused
    report(w, slot, result)
    if slot.setting.costs and step_state.mdp_status != SOLVED:
        price_actions(w, slot)
    slot.mission_changed = False
    return (
        ADD_EXTRAS
        if plan_header.length > INLINE_PLAN
        or slot.setting.costs
        or (step_state.ranked and slot.setting.explain)
        else FINISHED
    )
