"""Applies the monitor's verdicts on steps that did not go as predicted."""

from fogplan_core.belief import Belief
from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.belief.packing import blind_run_record
from fogplan_core.engine.phases import CHECKED
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.ports import Verdict
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.tracking.map_corrections import corrected

_MISFIRES = (DivergenceKind.POSE_SLIP, DivergenceKind.CHANGED_EFFECT)


def accept_verdicts(call: StepCall, batch: PlannerBatch, verdicts: dict[int, Verdict]) -> None:
    """Keep the verdicts until it is known that their slots are still in the same episode."""
    call.verdicts |= verdicts
    for index in verdicts:
        batch.slots[index].step_state.has_verdict = True
        batch.enter(index, CHECKED)


def apply_verdict(call: StepCall, batch: PlannerBatch, index: int, old: Belief, verdict: Verdict) -> Belief:
    """Fill in the slot's move, and return the corrected belief from before the action."""
    slot, (belief, pose, action) = batch.slots[index], corrected(old, verdict, batch.view(index))
    slot.move = MoveRecord(
        **pose._asdict(), action=action, blind_run=blind_run_record(belief.ledger.blind_run)
    )
    step_state = slot.step_state
    if verdict.divergences:
        call.decisions.add(index).divergences, step_state.diverged = verdict.divergences, True
    step_state.action_misfired = any(found.kind in _MISFIRES for found in verdict.divergences)
    step_state.retrying = action != slot.seen.sent and belief.ledger.trials != old.ledger.trials
    step_state.frame_changed = verdict.pose is None or verdict.shift is not None
    return belief
