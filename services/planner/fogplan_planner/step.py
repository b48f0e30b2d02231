"""The compiled step: each slot goes through its phases until it needs a port, or Python, or is finished."""

from fogplan_core.belief.purpose import NO_PURPOSE, TO_GIVE_UP
from fogplan_core.belief.signs import OWES_DONE
from fogplan_core.belief.slot import (
    ATTACH,
    BLAME,
    DEAD_END,
    DECIDE,
    DELIMIT,
    FINISHED,
    GATE,
    LAST,
    LOOK_ROUND,
    MAYBE_OVER,
    NOT_BEGUN,
    READ,
    RESPOND,
    RESUME,
    SCREEN,
    STOPPED,
    TRACK,
    Slot,
    Slots,
)
from fogplan_core.belief.storage import checkpoint
from fogplan_core.goal.task import CLAUSE_BITS, SAYS_DONE
from fogplan_core.inputs import SKIP, Input
from fogplan_core.kernel import assign, entry, kernel
from fogplan_core.planning import Abstention
from fogplan_core.record import Array, Bytes
from fogplan_core.world.actions import FORWARD, NO_ACTION
from fogplan_planner.explore.fog import doubts_all_were_found
from fogplan_planner.policy.costs import price_actions
from fogplan_planner.policy.gate import STANDS, why_replan
from fogplan_planner.policy.guard import ALLOWED, refusal
from fogplan_planner.policy.localisation import is_look_due, step_is_in_doubt
from fogplan_planner.policy.plans import clear_plan, say_done, wait
from fogplan_planner.policy.replanning import begin_replan, replan
from fogplan_planner.policy.watchdog import count_replan
from fogplan_planner.results import INLINE_PLAN, Result, report
from fogplan_planner.search.workspace import Workspace
from fogplan_planner.tracking.merge import CHANGED, NEW_CELLS, NEW_WANTED
from fogplan_planner.tracking.reading import note_action, read
from fogplan_planner.tracking.update import dead_reckon, may_be_over, track

# Bits of a call's mode.
MONITORED, FRONTIER, OWN_GATE = 1, 2, 4
_NO_GOAL, _GOAL_MET, _GUARD_REFUSED = map(
    int, (Abstention.NO_GOAL, Abstention.GOAL_MET, Abstention.GUARD_REFUSED)
)
_COMPILED = sum(1 << phase for phase in (READ, DELIMIT, TRACK, DECIDE, RESUME, RESPOND))
# After this many nodes a call returns, so that Python sees a signal or a deadline within milliseconds.
_NODES_A_CALL = 1 << 18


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
    """Returns a bit for each phase that some slot now waits in."""
    w.stop, waiting, nodes = stop, 0, 0
    for index in range(len(slots)):
        slot, phase = slots[index], phases[index]
        while _COMPILED >> phase & 1 and nodes < _NODES_A_CALL:
            if phase == READ:
                phases[index] = phase = _read(w, slot, inputs[index], images, mode)
            elif phase == DELIMIT:
                phase = _delimit(w, slot)
            elif phase == TRACK:
                phase = track(w, slot)
            elif phase == RESPOND:
                phase = _respond(w, slot, results[index])
            else:
                resumed, nodes = phase == RESUME, nodes - slot.turn.spent
                phase = phase if resumed else _decide(w, slot, mode)
                phase = (
                    replan(w, slot, index + 1, resumed, mode & FRONTIER != 0) if phase == RESUME else phase
                )
                nodes += slot.turn.spent
        phases[index], waiting = phase, waiting | 1 << phase
    return waiting


@kernel
def _read(w: Workspace, slot: Slot, given: Input, images: Bytes, mode: int) -> int:
    checkpoint(slot)
    if given.ended == SKIP:
        return FINISHED
    assign(slot.turn, w.blank_turn)
    w.surveyed, phase = 0, read(slot, given, images, w.frame)
    if phase != SCREEN:
        return phase
    note_action(slot, given)
    slot.turn.monitors = mode & MONITORED != 0
    if slot.now.state.step == NOT_BEGUN:
        return TRACK
    slot.turn.monitored = slot.turn.monitors
    if not slot.turn.monitors:
        dead_reckon(slot, w.effect)
    return SCREEN if slot.turn.monitors else DELIMIT


@kernel
def _delimit(w: Workspace, slot: Slot) -> int:
    """Nearly every view plainly belongs to the episode that is under way, and needs no verdict applied."""
    turn = slot.turn
    doubted = turn.has_verdict or not turn.monitored or slot.seen.sent == NO_ACTION or slot.now.state.boundary
    turn.detail = doubted and may_be_over(w, slot)
    told = turn.ended and slot.seen.outcome not in LAST
    return MAYBE_OVER if turn.detail or turn.has_verdict or told or slot.renamed else TRACK


@kernel
def _decide(w: Workspace, slot: Slot, mode: int) -> int:
    """Keep the cached plan, or abstain, or return RESUME for a search."""
    turn, state, aim, setting = slot.turn, slot.now.state, slot.now.state.aim, slot.setting
    complete = setting.task.complete
    if slot.seen.outcome in LAST:
        return _abstain(
            slot, _GOAL_MET if complete and state.progress & CLAUSE_BITS == complete else _NO_GOAL
        )
    if state.signs & OWES_DONE:
        say_done(slot)
        return RESPOND
    if not complete and not setting.experiment:
        return _abstain(slot, _NO_GOAL)
    if complete and state.progress & CLAUSE_BITS == complete:
        # A level in BabyAI's language may be waiting for `done`.
        turn.remarks = setting.may_want_done
        if setting.may_want_done and turn.progressed and not setting.task.flags & SAYS_DONE:
            say_done(slot)
            return RESPOND
        return DEAD_END if doubts_all_were_found(slot) else _abstain(slot, _GOAL_MET)
    if not turn.gated:
        phase = _gate(w, slot, mode)
        if phase != DECIDE:
            return phase
    if turn.cause == STANDS:
        aim.length -= 1
        return RESPOND
    if turn.monitored and not turn.counted:
        turn.counted = True
        if count_replan(slot):
            return BLAME
    begin_replan(slot)
    return DEAD_END if state.watch.stalled else STOPPED if w.stop[0] else RESUME


@kernel
def _gate(w: Workspace, slot: Slot, mode: int) -> int:
    turn, aim = slot.turn, slot.now.state.aim
    # A search that has failed is made again only if it might end otherwise now.
    more_nodes = 0 < aim.failed_budget < slot.setting.budget
    if aim.purpose == TO_GIVE_UP and not more_nodes and not turn.news & (NEW_CELLS | CHANGED):
        return DEAD_END
    if not turn.diverged and not turn.news & NEW_WANTED and is_look_due(slot):
        return LOOK_ROUND
    turn.cause, turn.gated = why_replan(w, slot), True
    return GATE if mode & OWN_GATE else DECIDE


@kernel
def _abstain(slot: Slot, abstention: int) -> int:
    clear_plan(slot, NO_PURPOSE)
    slot.turn.abstention = abstention
    return RESPOND


@kernel
def _respond(w: Workspace, slot: Slot, result: Result) -> int:
    aim, turn = slot.now.state.aim, slot.turn
    if aim.length:
        if slot.now.plan[aim.length - 1] == FORWARD and step_is_in_doubt(slot):
            wait(slot)
        action = slot.now.plan[aim.length - 1]
        refused = refusal(slot, w.effect, action)
        if refused != ALLOWED:
            _abstain(slot, _GUARD_REFUSED)
            turn.detail, turn.detail_at = action, refused
    report(w, slot, result)
    if slot.setting.costs:
        price_actions(w, slot)
    slot.renamed = False
    return (
        ATTACH
        if aim.length > INLINE_PLAN or slot.setting.costs or (turn.ranked and slot.setting.explain)
        else FINISHED
    )
