"""Where the agent is: one action away, adrift after steps it could not see, displaced, or lost."""

from typing import NamedTuple

from fogplan_core.actions import AHEAD_X, AHEAD_Y, DONE, FORWARD, LEFT, RIGHT
from fogplan_core.belief import Pose
from fogplan_core.evidence import is_falsified
from fogplan_core.fit import Fit, fit_at, is_blind
from fogplan_core.ledger import MAX_STRIDE, BlindRun, Ledger, Rule, RuleKind, Trial
from fogplan_core.limits import MAX_STEP
from fogplan_core.rules import STRIDE, long_steps
from fogplan_core.tiles import NOTHING
from fogplan_monitor import bookkeeping
from fogplan_monitor.inquiry import BLOCKED, CHANGED_EFFECT, INTERACTIONS, POSE_SLIP, Inquiry
from fogplan_monitor.locate import relocate

# One wall or door that differs is the world's doing only if this many cells agree.
_SURE_OVERLAP = 8
_LONGEST_DRIFT = 64
# Failures charged for a run of unseen ones: enough to avoid the cell, few enough to leave it retests.
_MOST_BLAMED = 4


class Move(NamedTuple):
    """A pose that one action leads to."""

    pose: Pose
    action: int
    fit: Fit
    changes: int  # things that must have changed untouched, if this is what happened


def find_agent(inquiry: Inquiry) -> Move | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    move = min(_moves(inquiry), key=lambda move: (move.fit.structure, move.changes), default=None)
    if move and not move.fit.structure and not move.changes:
        return move

    run = inquiry.ledger.blind_run
    near = move.pose if move else inquiry.expected.pose
    # What was seen during the run may be misplaced, so it is asked only if the rest does not tell.
    for seen_before in (run.first_step, MAX_STEP) if move and run else ():
        if run and (pose := _after_drift(inquiry, run, near, seen_before)):
            return pose
    found = relocate(inquiry.belief, inquiry.view, near)
    if found and (move is None or (found.pose != near and _outweighs(found.landmarks, move.fit))):
        inquiry.diverge(POSE_SLIP, found.pose[:2], f"the view fits {found.pose[:2]}, not {near[:2]}")
        return found.pose
    if move and _is_plausible(move.fit, drifted=run is not None):
        return move

    inquiry.diverge(POSE_SLIP, near[:2], "the view fits no one place on the map")
    inquiry.ledger = inquiry.ledger._replace(
        trials=_suspects(inquiry, run, near) if run else (), relocking=()
    )
    if run:
        # A stride that was wrongly learned would lose the agent again and again.
        inquiry.set_rule(Rule(RuleKind.STRIDE), holds=False)
    inquiry.forget_since = run and run.first_step
    return None


def _suspects(inquiry: Inquiry, run: BlindRun, near: Pose) -> tuple[Trial, ...]:
    """Lost where a blind run ended, the agent was likely blocked there. Its new chart has it on (0, 0)."""
    if run[:2] != near[:2]:
        return ()
    ledger = _with_failed_steps(inquiry.ledger, Pose(*run[:3]).front, _MOST_BLAMED)
    moved = (trial._replace(x=trial.x - near.x, y=trial.y - near.y) for trial in ledger.trials)
    return tuple(trial for trial in moved if trial.action == FORWARD and abs(trial.x) + abs(trial.y) == 1)


def _outweighs(landmarks_elsewhere: int, here: Fit) -> bool:
    """One object in a new place is more simply an object that moved than an agent that did."""
    return bool(here.structure or (here.things and landmarks_elsewhere > max(here.landmarks, 1)))


def _is_plausible(fit: Fit, drifted: bool) -> bool:
    """Whether the differences are few enough to be changes in the world."""
    if fit.structure:
        return fit.structure == 1 and fit.overlap >= _SURE_OVERLAP and not drifted
    return fit.things <= 2 or fit.landmarks > 0


def _moves(inquiry: Inquiry) -> list[Move]:
    """Likeliest first."""
    belief, sent, view = inquiry.belief, inquiry.sent, inquiry.view
    if sent == FORWARD and _is_known_to_fail(inquiry) and is_blind(belief, view):
        actions = {belief.pose: DONE}
    else:
        actions = {inquiry.expected.pose: LEFT if sent is None else sent}
        for action in (DONE, LEFT, RIGHT, FORWARD):
            actions.setdefault(inquiry.predict(action).pose, action)
        for pose in long_steps(belief.chart, belief.pose) if sent == FORWARD else ():
            actions.setdefault(pose, FORWARD)

    moves = []
    for pose, action in actions.items():
        if view.direction not in (None, pose.heading):
            continue
        fit = fit_at(belief, view, pose, skip_front=pose == belief.pose)
        if pose == belief.pose:
            explained = sent in INTERACTIONS or inquiry.ball_in_the_way() or inquiry.interaction() is not None
        else:
            explained = inquiry.hand == belief.hand
        move = Move(pose, action, fit, fit.things + fit.balls * (not inquiry.balls_move) + (not explained))
        if not fit.structure and not move.changes:
            return [move]
        moves.append(move)
    return moves


def _is_known_to_fail(inquiry: Inquiry) -> bool:
    ledger = inquiry.ledger
    return any(
        trial[:3] == (*inquiry.cell, FORWARD) and is_falsified(ledger, trial) for trial in ledger.trials
    )


def _after_drift(inquiry: Inquiry, run: BlindRun, near: Pose, seen_before: int) -> Pose | None:
    """The pose, if the run's steps were blocked or long and only that makes the view fit what came before."""
    dx, dy = AHEAD_X[run.heading], AHEAD_Y[run.heading]
    length = min(run.length, _LONGEST_DRIFT)
    longer = [length * extra for extra in range(1, MAX_STRIDE)] if inquiry.rules[STRIDE] == 1 else []
    support = {}
    for drift in (*range(-length, 0), *longer):
        pose = Pose(near.x + drift * dx, near.y + drift * dy, near.heading)
        fit = fit_at(inquiry.belief, inquiry.view, pose, seen_before=seen_before)
        if not (fit.structure or fit.things or fit.balls) and fit.features:
            support[drift] = fit.landmarks, fit.features
    here = fit_at(inquiry.belief, inquiry.view, near, seen_before=seen_before)
    best = [drift for drift, evidence in support.items() if evidence == max(support.values())]
    if len(best) != 1 or (not here.structure and support[best[0]][0] <= here.landmarks):
        return None

    (drift,) = best
    pose = Pose(near.x + drift * dx, near.y + drift * dy, near.heading)
    inquiry.diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {near[:2]}")
    if drift > 0:
        learn_stride(inquiry, 1 + drift // length, pose)
        return pose
    if length + drift == length // inquiry.rules[STRIDE]:
        learn_stride(inquiry, 1, pose)
        return pose
    cell = run.x + (drift + 1) * dx, run.y + (drift + 1) * dy
    inquiry.ledger = _with_failed_steps(inquiry.ledger, cell, min(-drift, _MOST_BLAMED))
    inquiry.diverge(BLOCKED, cell, "forward did nothing at the empty cell")
    inquiry.forget_since = run.first_step
    return pose


def _with_failed_steps(ledger: Ledger, cell: tuple[int, int], count: int) -> Ledger:
    for _ in range(count):
        ledger = bookkeeping.with_failure(ledger, cell, FORWARD, NOTHING, NOTHING)
    return ledger


def learn_stride(inquiry: Inquiry, stride: int, pose: Pose) -> None:
    inquiry.set_rule(Rule(RuleKind.STRIDE, value=stride), holds=stride > 1)
    inquiry.diverge(CHANGED_EFFECT, pose[:2], f"a step covered {stride} cell{'s' * (stride > 1)}")
    if not inquiry.ledger.slips:
        # Earlier steps may have been as long, and charted as short. Later changes of stride are noise.
        inquiry.ledger, inquiry.forget_since = inquiry.ledger._replace(blind_run=None, trials=()), 0
    inquiry.ledger = bookkeeping.with_slip(inquiry.ledger)
