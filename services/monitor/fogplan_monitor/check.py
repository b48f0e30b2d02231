"""One check: where the agent is, what its action really did, and what that teaches."""

from fogplan_core.actions import DONE, DROP, FORWARD, PICKUP
from fogplan_core.belief import Belief
from fogplan_core.fit import fit_at, is_blind
from fogplan_core.observation import View
from fogplan_core.ports import Verdict
from fogplan_core.rules import predict, rule_table
from fogplan_monitor.bookkeeping import with_blind_step
from fogplan_monitor.effects import judge_in_place, judge_locks, judge_move, judge_surroundings
from fogplan_monitor.inquiry import POSE_SLIP, Inquiry
from fogplan_monitor.locate import align
from fogplan_monitor.whereabouts import Move, find_agent

_USUAL = rule_table()


def check(belief: Belief, action: int | None, view: View) -> Verdict:
    """Nearly every step is as predicted and teaches nothing; the rest get an inquiry."""
    ledger = belief.ledger
    if action is not None and not (ledger.rules or ledger.trials or ledger.contrary_turns or belief.shelved):
        pose, hand, touched = predict(_USUAL, belief.chart, belief.pose, belief.hand, action)
        if view.direction in (pose.heading, None) and view.hand in (hand, None):
            fit = fit_at(belief, view, pose, touched is not None)
            as_predicted = touched is None or touched == view.tiles.item(view.column, view.row - 1)
            if as_predicted and not (fit.structure or fit.things or fit.balls):
                if action == FORWARD and pose != belief.pose and is_blind(belief, view):
                    ledger = with_blind_step(ledger, belief.pose, pose, belief.step + 1)
                return Verdict(pose, action, ledger)
    return _inquire(Inquiry(belief, action, view))


def _inquire(inquiry: Inquiry) -> Verdict:
    belief, sent = inquiry.belief, inquiry.sent
    found = find_agent(inquiry)
    if not isinstance(found, Move):
        # With the front cell out of sight, only the hand tells what happened.
        worked = sent is not None and sent in (PICKUP, DROP) and inquiry.hand == inquiry.expected.hand
        ledger = inquiry.ledger._replace(blind_run=None, jolted=found is not None)
        action = sent if worked and sent else DONE
        return Verdict(found, action, ledger, tuple(inquiry.divergences), None, inquiry.forget_since)

    pose = found.pose
    action = judge_in_place(inquiry) if pose == belief.pose else judge_move(inquiry, found)
    judge_surroundings(inquiry, found.fit)
    judge_locks(inquiry, pose)
    if found.fit.structure:
        inquiry.ledger = inquiry.ledger._replace(jolted=True)
    shift = align(belief.shelved, belief.chart) if belief.shelved and inquiry.forget_since is None else None
    if shift:
        dx, dy = shift
        inquiry.diverge(POSE_SLIP, (pose.x + dx, pose.y + dy), "found again on the map")
        trials = tuple(trial._replace(x=trial.x + dx, y=trial.y + dy) for trial in inquiry.ledger.trials)
        run = inquiry.ledger.blind_run
        inquiry.ledger = inquiry.ledger._replace(
            relocking=tuple((x + dx, y + dy) for x, y in inquiry.ledger.relocking),
            jolted=True,
            trials=trials,
            blind_run=run and run._replace(x=run.x + dx, y=run.y + dy),
        )
    return Verdict(pose, action, inquiry.ledger, tuple(inquiry.divergences), shift, inquiry.forget_since)
