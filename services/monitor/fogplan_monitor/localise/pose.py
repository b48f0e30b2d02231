"""Finds the agent's pose after a surprising step.

It tries, in order: the poses that one action leads to, an error in the steps that left the view unchanged,
the cells nearby, and every cell of the map. If none fits, the agent is lost.
"""

from fogplan_core.belief import Pose
from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.belief.ledger import BlindRun, Trial
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.view_fit import ViewFit
from fogplan_core.limits import MAX_STEP
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, COMPASS, DONE, FORWARD, LEFT, RIGHT
from fogplan_core.world.grounding import longest_stride
from fogplan_core.world.rows import MAX_STRIDE
from fogplan_core.world.tables import THING, USEFUL, WALKABLE
from fogplan_monitor.diagnosis import BLOCKED, INTERACTIONS, POSE_SLIP, Diagnosis
from fogplan_monitor.learn.online.revision import forget, learn
from fogplan_monitor.learn.step import EMPTY
from fogplan_monitor.localise.displacement import is_confirmed, poses_nearby
from fogplan_monitor.placing import MoveHypothesis, relocate
from fogplan_monitor.trials import extend_invisible_wall, invisible_walls, note_stride, with_failure


def find_agent(diagnosis: Diagnosis) -> MoveHypothesis | Pose | None:
    """The move that explains the view; failing that the pose that does; failing that None."""
    move = min(
        _moves(diagnosis),
        key=lambda move: (move.fit.structure_mismatches, move.changes, move.fit.repainted),
        default=None,
    )
    if move and (
        (not move.fit.structure_mismatches and not move.changes) or _is_caused_by_action(diagnosis, move)
    ):
        return move

    run = diagnosis.ledger.blind_run
    near = move.pose if move else diagnosis.expected.pose
    # What was seen during the run may be misplaced, so it is asked only if the rest does not tell.
    if move and run:
        for seen_before in (run.first_step, MAX_STEP):
            if run and (pose := _after_blind_run(diagnosis, run, near, seen_before)):
                return pose
    for pose in () if run else poses_nearby(diagnosis, near):
        fit = diagnosis.simulator.fit(diagnosis.view, pose)
        if move is None or _outweighs(fit.landmarks, move.fit):
            return MoveHypothesis(pose, DONE, fit, 0)
    found = relocate(diagnosis, near)
    if found and (move is None or (found.pose != near and _outweighs(found.landmarks, move.fit))):
        diagnosis.diverge(POSE_SLIP, found.pose[:2], f"the view fits {found.pose[:2]}, not {near[:2]}")
        return found.pose
    if move and _is_plausible(move.fit, after_blind_run=run is not None):
        return move

    diagnosis.diverge(POSE_SLIP, near[:2], "the view fits no one place on the map")
    diagnosis.ledger = diagnosis.ledger._replace(trials=_trials_when_lost(diagnosis, run, near), relocking=())
    if run:
        # A stride that was wrongly learned would lose the agent again and again.
        forget(diagnosis, "step")
    diagnosis.forget_since = run and run.first_step
    return None


def _is_caused_by_action(diagnosis: Diagnosis, move: MoveHypothesis) -> bool:
    """Whether the agent acted on an unfamiliar thing and stayed, so that many changes may be its effect."""
    compiled_world, tile = diagnosis.compiled_world, diagnosis.front_before
    of_note = compiled_world.tables.experiment_mask[tile] or compiled_world.traits[tile] & USEFUL
    acted = diagnosis.sent in INTERACTIONS and move.pose == diagnosis.belief.pose
    return bool(of_note and acted and 2 * move.fit.structure_mismatches < move.fit.features)


def _trials_when_lost(diagnosis: Diagnosis, run: BlindRun | None, near: Pose) -> tuple[Trial, ...]:
    """The failed steps next to a lost agent, in the coordinates of its new map, on which it is at (0, 0)."""
    ledger = diagnosis.ledger
    if run and run[:2] == near[:2]:
        ledger = with_failure(ledger, Pose(*run[:3]).front, FORWARD, times=TUNING.inferred_failures)
    elif diagnosis.sent not in (LEFT, RIGHT):
        # Only after a turn is the agent sure to have the same neighbouring cells.
        return ()
    moved = (trial._replace(x=trial.x - near.x, y=trial.y - near.y) for trial in ledger.trials)
    return tuple(trial for trial in moved if trial.action == FORWARD and abs(trial.x) + abs(trial.y) == 1)


def _outweighs(landmarks_elsewhere: int, here: ViewFit) -> bool:
    """Whether the evidence for another pose beats this one's. One displaced object is not enough."""
    return bool(
        here.structure_mismatches or (here.object_mismatches and landmarks_elsewhere > max(here.landmarks, 1))
    )


def _is_plausible(fit: ViewFit, after_blind_run: bool) -> bool:
    """Whether the differences are few enough to be changes in the world."""
    if fit.structure_mismatches:
        return (
            fit.structure_mismatches == 1
            and fit.overlap >= TUNING.overlap_for_changed_wall
            and not after_blind_run
        )
    return fit.object_mismatches <= TUNING.changed_objects or fit.landmarks > 0


def _outcomes(diagnosis: Diagnosis) -> list[tuple[int, Outcome]]:
    """Each action that may have run, with its outcome; the likeliest first."""
    belief, sent, expected = diagnosis.belief, diagnosis.sent, diagnosis.expected
    if sent == FORWARD and diagnosis.cell in invisible_walls(diagnosis) and diagnosis.view_is_unchanged:
        return [(DONE, diagnosis.predict(DONE))]
    outcomes = [(LEFT if sent is None else sent, expected)]
    outcomes += [(action, diagnosis.predict(action)) for action in (DONE, LEFT, RIGHT, FORWARD)]
    if sent == FORWARD:
        # A longer step must show more than that one tile, which may have changed, is not where it was.
        fit_at, is_disproved = diagnosis.simulator.fit, diagnosis.fit_of(expected).structure_mismatches
        poses = [
            pose
            for pose in diagnosis.simulator.long_steps()
            if is_disproved or pose[:2] == diagnosis.cell or fit_at(diagnosis.view, pose).landmarks
        ]
        # What is thought solid may let the agent in, or give way.
        traits, heading = diagnosis.simulator.traits(diagnosis.front_before), expected.pose.heading
        poses += [Pose(*diagnosis.cell, heading)] * (traits & (THING | WALKABLE) == THING)
        outcomes += [(FORWARD, Outcome(pose, belief.hand, {})) for pose in poses]
    compass = [(action, diagnosis.predict(action)) for action in range(COMPASS, COMPASS + 4)]
    if diagnosis.compiled_world.tables.usual_moves:
        # The caller's own action may be a compass move under another name.
        return outcomes + [
            each for each in compass if diagnosis.seen.unadvised and is_confirmed(diagnosis, each[1].pose)
        ]
    # A compass move is taken to have turned the agent, but it may not have run.
    turned_back = Outcome(belief.pose._replace(heading=belief.pose.heading ^ 2), belief.hand, {})
    # A move into an unseen cell is predicted to be blocked, so add that it entered the cell.
    # That is the likeliest outcome if the cell now ahead is walkable.
    into_fog = [
        (action, Outcome(Pose(*outcome.pose.front, outcome.pose.heading), belief.hand, {}))
        for action, outcome in compass
        if outcome.pose[:2] == belief.pose[:2] and not belief.chart.at(*outcome.pose.front)
        if outcome.pose.heading != belief.pose.heading
    ]
    if diagnosis.simulator.traits(diagnosis.front) & WALKABLE:
        return [*into_fog, *outcomes, *compass, (DONE, turned_back)]
    return [*outcomes, *compass, (DONE, turned_back), *into_fog]


def _moves(diagnosis: Diagnosis) -> list[MoveHypothesis]:
    """The hypotheses for one action, up to the first that explains the view fully."""
    belief, view, moves = diagnosis.belief, diagnosis.view, []
    for action, outcome in _outcomes(diagnosis):
        pose, in_place = outcome.pose, outcome.pose == belief.pose
        if view.direction not in (None, pose.heading):
            continue
        fit = diagnosis.simulator.fit(view, pose, outcome.edits, skip_front=in_place)
        if in_place:
            explained = (
                diagnosis.sent in INTERACTIONS
                or diagnosis.mover_in_the_way()
                or diagnosis.interaction() is not None
            )
        else:
            explained = view.hand in (None, outcome.hand)
        move = MoveHypothesis(pose, action, fit, diagnosis.surprises(fit) + (not explained))
        if not (fit.structure_mismatches or move.changes or fit.repainted):
            return [move]
        moves.append(move)
    return moves


def _after_blind_run(diagnosis: Diagnosis, run: BlindRun, near: Pose, seen_before: int) -> Pose | None:
    """The pose, if only a blocked or a longer step in the latest blind run makes the view fit the map."""
    dx, dy, fit_at = AHEAD_X[run.heading], AHEAD_Y[run.heading], diagnosis.simulator.fit
    length, stride = (
        min(run.length, TUNING.longest_blind_error),
        longest_stride(diagnosis.compiled_world.ground),
    )
    longer = [length * extra for extra in range(1, MAX_STRIDE)] if stride == 1 else []
    support = {}
    for error in (*range(-length, 0), *longer):
        fit = fit_at(
            diagnosis.view,
            Pose(near.x + error * dx, near.y + error * dy, near.heading),
            seen_before=seen_before,
        )
        if not (fit.structure_mismatches or fit.object_mismatches or fit.movers) and fit.features:
            support[error] = fit.landmarks, fit.features
    here = fit_at(diagnosis.view, near, seen_before=seen_before)
    best = [error for error, evidence in support.items() if evidence == max(support.values())]
    if len(best) != 1 or (not here.structure_mismatches and support[best[0]][0] <= here.landmarks):
        return None

    (error,) = best
    pose = Pose(near.x + error * dx, near.y + error * dy, near.heading)
    diagnosis.diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {near[:2]}")
    if error > 0 or length + error == length // stride:
        stride = 1 + max(error, 0) // length
        effect = Effect("stride", stride) if stride > 1 else NO_EFFECT
        learn(diagnosis, [Example((Cause(Event("step", EMPTY), "motion", (effect,)),))])
        note_stride(diagnosis, stride, pose)
        return pose
    cell = run.x + (error + 1) * dx, run.y + (error + 1) * dy
    # Where walls are invisible, one failure is believed: a retry would look like a success.
    times = TUNING.inferred_failures if invisible_walls(diagnosis) else min(-error, TUNING.inferred_failures)
    extend_invisible_wall(diagnosis, cell, run.heading)
    diagnosis.ledger = with_failure(diagnosis.ledger, cell, FORWARD, times=times)
    diagnosis.diverge(BLOCKED, cell, "forward did nothing at the empty cell")
    diagnosis.forget_since = run.first_step
    return pose
