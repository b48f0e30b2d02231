"""Where an action has left the agent when its outcome depended on unseen cells.

The rules made no prediction for such a step, so it contradicts none, and nothing is learned from it.
"""

from fogplan_core.belief import Pose
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.parts import NEVER
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.inputs import LOST
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, DROP, FORWARD
from fogplan_core.world.effects.base import TILE_CLASS, Operation
from fogplan_core.world.grounding import longest_stride
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import ANY, JUMPS, SLIDES, TICK, WALKABLE
from fogplan_core.world.tiles import UNSEEN, WALL, tile_of
from fogplan_core.world.transition import BLOCKED, INTO_FOG
from fogplan_monitor.diagnosis import POSE_SLIP, Diagnosis
from fogplan_monitor.placing import Found, MoveHypothesis, relocate
from fogplan_monitor.trials import with_failure

_WALL = tile_of(WALL)


def has_moved_into_fog(diagnosis: Diagnosis) -> bool:
    """Whether the action's outcome depended on an unseen cell, and the view does not show it was dropped."""
    expected = diagnosis.expected
    if not expected.flags & INTO_FOG or diagnosis.seen.outcome == LOST:
        return False
    if diagnosis.view.direction not in (None, expected.pose.heading):
        return False
    if expected.flags & JUMPS:
        ahead = Pose(*diagnosis.cell, diagnosis.belief.pose.heading)
        has_stayed = diagnosis.fits(ahead) and diagnosis.simulator.fit(diagnosis.view, ahead).landmarks > 1
        return not diagnosis.view_is_unchanged and not has_stayed
    return expected.pose == diagnosis.belief.pose or not (
        diagnosis.view_is_unchanged and is_noisy(diagnosis.ledger)
    )


def after_move_into_fog(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """The move that explains the view, or None if the agent is lost."""
    expected = diagnosis.expected
    if expected.flags & JUMPS:
        return after_jump(diagnosis)
    if expected.flags & BLOCKED and diagnosis.view_is_unchanged:
        return _after_blocked_step(diagnosis)
    if expected.pose == diagnosis.belief.pose and diagnosis.front_before != UNSEEN:
        return _after_action_on_tile(diagnosis)
    return _after_long_move(diagnosis)


def arrival(diagnosis: Diagnosis, pose: Pose) -> MoveHypothesis:
    """The action that was sent, as one that ended at a pose and needs no further explanation."""
    return MoveHypothesis(
        pose,
        FORWARD if diagnosis.sent is None else diagnosis.sent,
        diagnosis.simulator.fit(diagnosis.view, pose),
        0,
        explained=True,
    )


def _after_blocked_step(diagnosis: Diagnosis) -> MoveHypothesis:
    """Record that the unseen cell which the agent stepped at, or pushed something at, was not free."""
    # The ledger says that a cell is occupied by a failed drop on it, which also bars moves and pushes there.
    pose, cell = diagnosis.belief.pose, diagnosis.cell
    if diagnosis.front_before == UNSEEN:
        # The step may have led onto more opaque ground, which looks the same, so it is not repeated.
        diagnosis.ledger = with_failure(diagnosis.ledger, cell, DROP, times=MAX_TRIES)
    else:
        diagnosis.ledger = with_failure(diagnosis.ledger, Pose(*cell, pose.heading).front, DROP)
    return arrival(diagnosis, pose)


def _after_action_on_tile(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """After a push, or another action whose rule asks what lies behind the tile. The view tells what did."""
    belief, action = diagnosis.belief, diagnosis.sent or 0
    behind = Pose(*diagnosis.cell, belief.pose.heading).front
    asked_for = (row.beside for row in diagnosis.compiled_world.ground if row.tile == diagnosis.front_before)
    # A wall stands for any tile that no rule asks for.
    for tile in dict.fromkeys((*(tile for tile in asked_for if tile != ANY), _WALL)):
        chart = belief.chart.with_tile(*behind, tile, NEVER if tile == _WALL else belief.step)
        simulator = BeliefSimulator(belief._replace(chart=chart), diagnosis.compiled_world)
        outcome = simulator.predict(action)
        fit = simulator.fit(diagnosis.view, outcome.pose, outcome.edits)
        if (
            not fit.structure_mismatches
            and not diagnosis.surprises(fit)
            and diagnosis.view.hand in (None, outcome.hand)
        ):
            diagnosis.ground = None if tile == _WALL else tile
            return MoveHypothesis(outcome.pose, action, fit, 0, explained=True)
    fit = diagnosis.simulator.fit(diagnosis.view, belief.pose, skip_front=True)
    return None if fit.structure_mismatches else MoveHypothesis(belief.pose, DONE, fit, 0, explained=True)


def _after_long_move(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """After a step, a long stride or a slide, which went on for as many unseen cells as were free."""
    tables, expected, front = (
        diagnosis.compiled_world.tables,
        diagnosis.expected,
        diagnosis.simulator.traits(diagnosis.front),
    )
    rows = [diagnosis.compiled_world.ground[index] for index in expected.rules]
    slides = [slide for row in rows if (slide := row.operation(SLIDES)) and slide.heading != ANY]
    heading = slides[-1].heading if slides else expected.pose.heading
    (x, y, _), dx, dy = expected.pose, AHEAD_X[heading], AHEAD_Y[heading]
    # A slide on "tick" is of only one cell.
    may_go_far = tables.flags & (SLIDES | JUMPS) and any(
        row.flags & (JUMPS if row.event == TICK else SLIDES | JUMPS)
        for row in diagnosis.compiled_world.ground
    )
    if may_go_far:
        distances = range(len(diagnosis.view.tiles))
    else:
        travelled = abs(x - diagnosis.belief.pose.x) + abs(y - diagnosis.belief.pose.y)
        left = longest_stride(rows) - travelled
        # A stride stops short only at a tile that it cannot enter.
        distances = range(left if front & WALKABLE else 0, left + 1)
    poses = [Pose(x + far * dx, y + far * dy, expected.pose.heading) for far in distances]
    fits = {pose: diagnosis.simulator.fit(diagnosis.view, pose, expected.edits) for pose in poses}
    possible = [
        pose for pose, fit in fits.items() if not fit.structure_mismatches and not diagnosis.surprises(fit)
    ]
    has_moved_on = expected.flags & BLOCKED or (heading == expected.pose.heading and front & WALKABLE)
    if has_moved_on and expected.pose in possible:
        possible.remove(expected.pose)
    confirmed = [pose for pose in possible if fits[pose].overlap >= TUNING.overlap_for_guess]
    if len(confirmed) == 1 or (len(possible) == 1 and not may_go_far):
        return arrival(diagnosis, (confirmed or possible)[0])
    return _on_map_or_apart(diagnosis, relocate(diagnosis, expected.pose))


def predicted_jump(diagnosis: Diagnosis) -> Operation | None:
    """The jump that the rules predict for the action that was sent."""
    rows = (diagnosis.compiled_world.ground[index] for index in diagnosis.expected.rules)
    return next((jump for row in rows if (jump := row.operation(JUMPS))), None)


def after_jump(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """After a jump to a cell that the map does not hold."""
    chart, expected = diagnosis.belief.chart, diagnosis.expected
    jump = predicted_jump(diagnosis)
    if jump is None or jump.destination != TILE_CLASS:
        return (
            arrival(diagnosis, expected.pose)
            if diagnosis.fits(expected.pose, TUNING.changed_objects)
            else None
        )
    found = relocate(diagnosis, expected.pose)
    # Rooms look alike, so a known cell that is not a landing tile is taken to be another room's.
    move = _on_map_or_apart(diagnosis, None if found and chart.at(*found.pose[:2]) else found)
    if move and jump.changes:
        diagnosis.ground = jump.changes[0][0]
    return move


def _on_map_or_apart(diagnosis: Diagnosis, found: Found | None) -> MoveHypothesis | None:
    """The pose that was found, or else one far from all that is known. None if the map has no room."""
    chart, heading = diagnosis.belief.chart, diagnosis.expected.pose.heading
    width, height = chart.tiles.shape
    if not found and width + 2 * TUNING.island_gap > MAX_MAP_SIDE:
        return None
    x, y = found.pose[:2] if found else (chart.left + width + TUNING.island_gap, chart.top + height // 2)
    diagnosis.diverge(POSE_SLIP, (x, y), "a move into fog led here")
    return arrival(
        diagnosis, Pose(x, y, heading if diagnosis.view.direction is None else diagnosis.view.direction)
    )
