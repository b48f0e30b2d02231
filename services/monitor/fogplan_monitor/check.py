"""One inquiry: where the agent is, what its action really did, and what that teaches."""

from fogplan_core.belief import Pose
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE, DROP, PICKUP
from fogplan_core.world.tables import JUMPS
from fogplan_monitor.diagnosis import judge_in_place, judge_locks, judge_move, judge_surroundings
from fogplan_monitor.inquiry import POSE_SLIP, Inquiry
from fogplan_monitor.learn.motion import explain_motion
from fogplan_monitor.learn.numbering import identify_action
from fogplan_monitor.learn.observing import learn_from_step
from fogplan_monitor.learn.trials import forget_cleared
from fogplan_monitor.localise.fog import after_move_into_fog, has_moved_into_fog
from fogplan_monitor.localise.placing import Move, align, is_alignment_due
from fogplan_monitor.localise.pose import find_agent


def inquire(inquiry: Inquiry) -> Verdict:
    belief = inquiry.belief
    found = identify_action(inquiry) or _locate(inquiry)
    if not isinstance(found, Move):
        sent = inquiry.sent
        # With the front cell out of sight, only the hand tells what happened.
        worked = sent in (PICKUP, DROP) and inquiry.hand == inquiry.expected.hand
        inquiry.ledger = inquiry.ledger._replace(blind_run=None, jolted=found is not None)
        return _verdict(inquiry, found, sent if worked and sent else DONE, None)

    pose, action = found.pose, learn_from_step(inquiry, found)
    if action is None:
        action = judge_in_place(inquiry) if pose == belief.pose else judge_move(inquiry, found)
    outcome = inquiry.predict(action)
    forget_cleared(inquiry, pose, outcome)
    fit = inquiry.board.fit(inquiry.view, pose, outcome.edits, skip_front=pose == belief.pose)
    judge_surroundings(inquiry, fit)
    judge_locks(inquiry, inquiry.board.fit(inquiry.view, pose, outcome.edits))
    if fit.structure:
        inquiry.ledger = inquiry.ledger._replace(jolted=True)
    lost = belief.shelved is not None and inquiry.forget_since is None
    shift = align(inquiry.board) if lost and is_alignment_due(belief) else None
    if shift:
        _translate(inquiry, pose, *shift)
    return _verdict(inquiry, pose, action, shift)


def _locate(inquiry: Inquiry) -> Move | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    if not has_moved_into_fog(inquiry):
        return explain_motion(inquiry) or find_agent(inquiry)
    # A jump may have been learned wrongly, and then the agent is still near by.
    return after_move_into_fog(inquiry) or (find_agent(inquiry) if inquiry.expected.flags & JUMPS else None)


def _translate(inquiry: Inquiry, pose: Pose, dx: int, dy: int) -> None:
    ledger, run = inquiry.ledger, inquiry.ledger.blind_run
    inquiry.diverge(POSE_SLIP, (pose.x + dx, pose.y + dy), "found again on the map")
    inquiry.ledger = ledger._replace(
        relocking=tuple((x + dx, y + dy) for x, y in ledger.relocking),
        jolted=True,
        trials=tuple(trial._replace(x=trial.x + dx, y=trial.y + dy) for trial in ledger.trials),
        blind_run=run and run._replace(x=run.x + dx, y=run.y + dy),
    )


def _verdict(inquiry: Inquiry, pose: Pose | None, action: int, shift: tuple[int, int] | None) -> Verdict:
    divergences = tuple(inquiry.divergences)
    return Verdict(
        pose,
        action,
        inquiry.ledger,
        divergences,
        shift,
        inquiry.forget_since,
        inquiry.hand_before,
        inquiry.ground,
    )
