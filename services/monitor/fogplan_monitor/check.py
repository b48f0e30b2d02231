"""Diagnoses one step: where the agent is, what its action really did, and what can be learned from that."""

from fogplan_core.belief import Pose
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE, DROP, PICKUP
from fogplan_core.world.tables import JUMPS
from fogplan_monitor.attribution import judge_in_place, judge_locks, judge_move, judge_surroundings
from fogplan_monitor.diagnosis import POSE_SLIP, Diagnosis
from fogplan_monitor.learn.numbering import identify_action
from fogplan_monitor.learn.observing import learn_from_step
from fogplan_monitor.learn.trials import forget_cleared
from fogplan_monitor.localise.fog import after_move_into_fog, has_moved_into_fog
from fogplan_monitor.localise.motion import explain_motion
from fogplan_monitor.localise.pose import find_agent
from fogplan_monitor.placing import MoveHypothesis, align, is_alignment_due


def diagnose(diagnosis: Diagnosis) -> Verdict:
    """The verdict on a step that the screen did not pass."""
    belief = diagnosis.belief
    found = identify_action(diagnosis) or _locate(diagnosis)
    if not isinstance(found, MoveHypothesis):
        sent = diagnosis.sent
        # With the front cell out of sight, only the hand tells what happened.
        worked = sent in (PICKUP, DROP) and diagnosis.hand == diagnosis.expected.hand
        diagnosis.ledger = diagnosis.ledger._replace(blind_run=None, map_suspect=found is not None)
        return _verdict(diagnosis, found, sent if worked and sent else DONE, None)

    pose, action = found.pose, learn_from_step(diagnosis, found)
    if action is None:
        action = judge_in_place(diagnosis) if pose == belief.pose else judge_move(diagnosis, found)
    outcome = diagnosis.predict(action)
    forget_cleared(diagnosis, pose, outcome)
    fit = diagnosis.simulator.fit(diagnosis.view, pose, outcome.edits, skip_front=pose == belief.pose)
    judge_surroundings(diagnosis, fit)
    judge_locks(diagnosis, diagnosis.simulator.fit(diagnosis.view, pose, outcome.edits))
    if fit.structure_mismatches:
        diagnosis.ledger = diagnosis.ledger._replace(map_suspect=True)
    lost = belief.shelved is not None and diagnosis.forget_since is None
    shift = align(diagnosis.simulator) if lost and is_alignment_due(belief) else None
    if shift:
        _translate(diagnosis, pose, *shift)
    return _verdict(diagnosis, pose, action, shift)


def _locate(diagnosis: Diagnosis) -> MoveHypothesis | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    if not has_moved_into_fog(diagnosis):
        expected, move = diagnosis.expected.pose, explain_motion(diagnosis)
        if move and not diagnosis.divergences:
            # Nothing new was learned, but the plan still assumes the expected pose.
            diagnosis.diverge(POSE_SLIP, move.pose[:2], f"the view fits {move.pose[:2]}, not {expected[:2]}")
        return move or find_agent(diagnosis)
    # A jump may have been learned wrongly, and then the agent is still near by.
    return after_move_into_fog(diagnosis) or (
        find_agent(diagnosis) if diagnosis.expected.flags & JUMPS else None
    )


def _translate(diagnosis: Diagnosis, pose: Pose, dx: int, dy: int) -> None:
    """Move the ledger's cells to the earlier map's coordinates, once a lost agent is found on that map."""
    ledger, run = diagnosis.ledger, diagnosis.ledger.blind_run
    diagnosis.diverge(POSE_SLIP, (pose.x + dx, pose.y + dy), "found again on the map")
    diagnosis.ledger = ledger._replace(
        relocking=tuple((x + dx, y + dy) for x, y in ledger.relocking),
        map_suspect=True,
        trials=tuple(trial._replace(x=trial.x + dx, y=trial.y + dy) for trial in ledger.trials),
        blind_run=run and run._replace(x=run.x + dx, y=run.y + dy),
    )


def _verdict(diagnosis: Diagnosis, pose: Pose | None, action: int, shift: tuple[int, int] | None) -> Verdict:
    divergences = tuple(diagnosis.divergences)
    return Verdict(
        pose,
        action,
        diagnosis.ledger,
        divergences,
        shift,
        diagnosis.forget_since,
        diagnosis.hand_before,
        diagnosis.ground,
    )
