"""Diagnoses one step: where the agent is, what its action really did, and what can be learned from that."""

from fogplan_core.belief import Pose
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE, DROP, FORWARD, PICKUP
from fogplan_core.world.tables import JUMPS
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.attribution import (
    judge_in_place,
    judge_locks,
    judge_move,
    judge_surroundings,
    reveals_hand,
)
from fogplan_monitor.diagnosis import POSE_SLIP, Diagnosis
from fogplan_monitor.identification import identify_action
from fogplan_monitor.learn.online.reading import learn_from_step
from fogplan_monitor.localise.displacement import after_displacement, is_displaced_by_tile
from fogplan_monitor.localise.fog import after_move_into_fog, has_moved_into_fog
from fogplan_monitor.localise.pose import find_agent
from fogplan_monitor.placing import MoveHypothesis, align, is_alignment_due
from fogplan_monitor.trials import forget_cleared, note_stride, without_trials


def diagnose(diagnosis: Diagnosis) -> Verdict:
    """The verdict on a step that the quick test in `screen.py` did not pass."""
    belief = diagnosis.belief
    found = identify_action(diagnosis) or _locate(diagnosis)
    if not isinstance(found, MoveHypothesis):
        sent = diagnosis.sent
        # With the front cell out of sight, only the hand tells what happened.
        worked = sent in (PICKUP, DROP) and diagnosis.hand == diagnosis.expected.hand
        diagnosis.ledger = diagnosis.ledger._replace(blind_run=None, map_suspect=found is not None)
        return _verdict(diagnosis, found, sent if worked and sent else DONE, None)

    pose = found.pose
    action = found.action if found.explained else _learn(diagnosis, found)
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


def _learn(diagnosis: Diagnosis, move: MoveHypothesis) -> int | None:
    """Learn what a step shows. Returns the action that was sent, if the revised rules explain the step."""
    sent, start, before = diagnosis.sent, diagnosis.belief.pose, diagnosis.ledger.rules
    if reveals_hand(diagnosis):
        return sent
    if move.pose[:2] != start[:2] and move.action != FORWARD:
        return None  # one push from outside is no rule, and only whole episodes can show its probability
    is_other_stride = sent == move.action == FORWARD and diagnosis.expected.pose not in (start, move.pose)
    learn_from_step(diagnosis, move.pose)
    if sent is None or diagnosis.ledger.rules == before:
        return None
    if sent == DROP and diagnosis.view.hand is None and not diagnosis.shows(diagnosis.expected):
        # What has been learned is that the hidden hand held the tile that has been put down.
        diagnosis.hand_before = (
            diagnosis.front if diagnosis.front_before == NOTHING and diagnosis.front != NOTHING else None
        )
        return sent if diagnosis.hand_before else None
    if diagnosis.expected.pose != move.pose or not diagnosis.shows(diagnosis.expected):
        return None
    if is_other_stride:
        note_stride(diagnosis, abs(move.pose.x - start.x) + abs(move.pose.y - start.y), move.pose)
    diagnosis.ledger = without_trials(diagnosis.ledger, diagnosis.cell, sent)
    return sent


def _locate(diagnosis: Diagnosis) -> MoveHypothesis | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    if not has_moved_into_fog(diagnosis):
        move = after_displacement(diagnosis) if is_displaced_by_tile(diagnosis) else None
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
