"""Where the agent is: one action away, adrift after steps it could not see, displaced, or lost."""

from fogplan_core.belief import Pose
from fogplan_core.belief.board import Outcome
from fogplan_core.belief.fit import Fit
from fogplan_core.belief.ledger import BlindRun, Trial
from fogplan_core.limits import MAX_STEP
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, FORWARD, LEFT, RIGHT
from fogplan_core.world.rows import MAX_STRIDE
from fogplan_core.world.tables import THING, USEFUL, WALKABLE
from fogplan_monitor.inquiry import BLOCKED, INTERACTIONS, POSE_SLIP, Inquiry
from fogplan_monitor.learn.motion import forget_stride, learn_stride
from fogplan_monitor.learn.trials import MOST_BLAMED, doubt_step_aside, unseen_walls, with_failure
from fogplan_monitor.localise.placing import Move, relocate

# One wall or door that differs is the world's doing only if this many cells agree.
_SURE_OVERLAP = 8
_LONGEST_DRIFT = 64


def find_agent(inquiry: Inquiry) -> Move | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    move = min(_moves(inquiry), key=lambda move: (move.fit.structure, move.changes), default=None)
    if move and ((not move.fit.structure and not move.changes) or _is_own_doing(inquiry, move)):
        return move

    run = inquiry.ledger.blind_run
    near = move.pose if move else inquiry.expected.pose
    # What was seen during the run may be misplaced, so it is asked only if the rest does not tell.
    for seen_before in (run.first_step, MAX_STEP) if move and run else ():
        if run and (pose := _after_drift(inquiry, run, near, seen_before)):
            return pose
    found = relocate(inquiry, near)
    if found and (move is None or (found.pose != near and _outweighs(found.landmarks, move.fit))):
        inquiry.diverge(POSE_SLIP, found.pose[:2], f"the view fits {found.pose[:2]}, not {near[:2]}")
        return found.pose
    if move and _is_plausible(move.fit, drifted=run is not None):
        return move

    inquiry.diverge(POSE_SLIP, near[:2], "the view fits no one place on the map")
    inquiry.ledger = inquiry.ledger._replace(trials=_suspects(inquiry, run, near), relocking=())
    if run:
        # A stride that was wrongly learned would lose the agent again and again.
        forget_stride(inquiry)
    inquiry.forget_since = run and run.first_step
    return None


def _is_own_doing(inquiry: Inquiry, move: Move) -> bool:
    """An action on a thing of note may change much, and the agent is still where it was."""
    physics, tile = inquiry.physics, inquiry.front_before
    of_note = physics.tables.curious[tile] or physics.traits[tile] & USEFUL
    acted = inquiry.sent in INTERACTIONS and move.pose == inquiry.belief.pose
    return bool(of_note and acted and 2 * move.fit.structure < move.fit.features)


def _suspects(inquiry: Inquiry, run: BlindRun | None, near: Pose) -> tuple[Trial, ...]:
    """What probably blocks an agent that is lost. Its new chart has it on (0, 0)."""
    ledger = inquiry.ledger
    if run and run[:2] == near[:2]:
        ledger = with_failure(ledger, Pose(*run[:3]).front, FORWARD, times=MOST_BLAMED)
    elif inquiry.sent not in (LEFT, RIGHT):
        # Only a turn has surely left it beside what it was beside.
        return ()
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


def _outcomes(inquiry: Inquiry) -> list[tuple[int, Outcome]]:
    """Likeliest first."""
    belief, sent, expected = inquiry.belief, inquiry.sent, inquiry.expected
    if sent == FORWARD and inquiry.cell in unseen_walls(inquiry) and inquiry.is_blind:
        return [(DONE, inquiry.predict(DONE))]
    outcomes = [(LEFT if sent is None else sent, expected)]
    outcomes += [(action, inquiry.predict(action)) for action in (DONE, LEFT, RIGHT, FORWARD)]
    if sent == FORWARD:
        poses = list(inquiry.board.long_steps())
        # What is thought solid may let the agent in, or give way.
        traits, heading = inquiry.board.traits(inquiry.front_before), expected.pose.heading
        poses += [Pose(*inquiry.cell, heading)] * (traits & (THING | WALKABLE) == THING)
        outcomes += [(FORWARD, Outcome(pose, belief.hand, {})) for pose in poses]
    return outcomes


def _moves(inquiry: Inquiry) -> list[Move]:
    belief, view, moves = inquiry.belief, inquiry.view, []
    for action, outcome in _outcomes(inquiry):
        pose, in_place = outcome.pose, outcome.pose == belief.pose
        if view.direction not in (None, pose.heading):
            continue
        fit = inquiry.board.fit(view, pose, outcome.edits, skip_front=in_place)
        if in_place:
            explained = (
                inquiry.sent in INTERACTIONS
                or inquiry.mover_in_the_way()
                or inquiry.interaction() is not None
            )
        else:
            explained = view.hand in (None, outcome.hand)
        move = Move(pose, action, fit, inquiry.surprises(fit) + (not explained))
        if not fit.structure and not move.changes:
            return [move]
        moves.append(move)
    return moves


def _after_drift(inquiry: Inquiry, run: BlindRun, near: Pose, seen_before: int) -> Pose | None:
    """The pose, if the run's steps were blocked or long and only that makes the view fit what came before."""
    dx, dy, fit_at = AHEAD_X[run.heading], AHEAD_Y[run.heading], inquiry.board.fit
    length, stride = min(run.length, _LONGEST_DRIFT), max(1, *(row.stride for row in inquiry.physics.ground))
    longer = [length * extra for extra in range(1, MAX_STRIDE)] if stride == 1 else []
    support = {}
    for drift in (*range(-length, 0), *longer):
        fit = fit_at(
            inquiry.view,
            Pose(near.x + drift * dx, near.y + drift * dy, near.heading),
            seen_before=seen_before,
        )
        if not (fit.structure or fit.things or fit.movers) and fit.features:
            support[drift] = fit.landmarks, fit.features
    here = fit_at(inquiry.view, near, seen_before=seen_before)
    best = [drift for drift, evidence in support.items() if evidence == max(support.values())]
    if len(best) != 1 or (not here.structure and support[best[0]][0] <= here.landmarks):
        return None

    (drift,) = best
    pose = Pose(near.x + drift * dx, near.y + drift * dy, near.heading)
    inquiry.diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {near[:2]}")
    if drift > 0 or length + drift == length // stride:
        learn_stride(inquiry, 1 + max(drift, 0) // length, pose)
        return pose
    cell = run.x + (drift + 1) * dx, run.y + (drift + 1) * dy
    # Among unseen walls even one failure is no slip, and a blind retry would pass for a success.
    times = MOST_BLAMED if unseen_walls(inquiry) else min(-drift, MOST_BLAMED)
    doubt_step_aside(inquiry, cell, run.heading)
    inquiry.ledger = with_failure(inquiry.ledger, cell, FORWARD, times=times)
    inquiry.diverge(BLOCKED, cell, "forward did nothing at the empty cell")
    inquiry.forget_since = run.first_step
    return pose
