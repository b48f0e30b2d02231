"""Learns how the agent is moved: by its stride, by mirrored turns, and by the tiles that it enters."""

from fogplan_core.belief import Pose
from fogplan_core.inputs import LOST
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import FORWARD, HEADING_NAMES
from fogplan_core.world.rows import MAX_STRIDE, Rule, Traits
from fogplan_core.world.tables import ENTER, JUMPS, MIRRORS, STEP, THING, TURN, WALKABLE
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.learn.revision import condition, learn_from_example, text_of
from fogplan_monitor.learn.rows import with_row, without_rows
from fogplan_monitor.learn.trials import with_slip
from fogplan_monitor.localise.fog import after_jump, arrival, predicted_jump
from fogplan_monitor.placing import MoveHypothesis, relocate


def learn_turn(diagnosis: Diagnosis, contrary: bool) -> None:
    """Count a turn, and learn that turns are mirrored here once two in a row were; three under noise."""
    if diagnosis.moves_by_chance:
        return
    ledger, (x, y, _) = diagnosis.ledger, diagnosis.belief.pose
    count = ledger.contrary_turns + 1 if contrary else 0
    settled = count >= (3 if ledger.slips > count else 2)
    diagnosis.ledger = ledger._replace(contrary_turns=0 if settled else count)
    if settled:
        mirrors = not diagnosis.expected.flags & MIRRORS
        rule = condition(diagnosis.compiled_world, TURN, diagnosis.belief.chart.at(x, y), NOTHING, 0)
        learn_from_example(diagnosis, rule._replace(holding="", mirrors=mirrors), usual=not mirrors)


def learn_stride(diagnosis: Diagnosis, stride: int, pose: Pose) -> None:
    """Learn that a step covers this many cells."""
    if diagnosis.moves_by_chance:
        return
    rule = condition(diagnosis.compiled_world, STEP, NOTHING, diagnosis.belief.hand, 0)
    first = not diagnosis.ledger.slips
    diagnosis.diverge(CHANGED_EFFECT, pose[:2], f"a step covered {stride} cell{'s' * (stride > 1)}")
    learn_from_example(
        diagnosis, rule._replace(stride=min(stride, MAX_STRIDE) * (stride > 1)), usual=stride <= 1
    )
    if first:
        # Earlier steps may have been as long, and mapped as short. Later changes of stride are noise.
        diagnosis.ledger, diagnosis.forget_since = diagnosis.ledger._replace(blind_run=None, trials=()), 0
    diagnosis.ledger = with_slip(diagnosis.ledger)


def forget_stride(diagnosis: Diagnosis) -> None:
    """Withdraw every learned stride, with its examples."""
    ledger = without_rows(diagnosis.ledger, lambda row: isinstance(row, Rule) and row.on == "step")
    examples = tuple(each for each in ledger.model.examples if each.rule.on != "step")
    diagnosis.ledger = ledger._replace(model=ledger.model._replace(examples=examples))


def explain_motion(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """Learn the slide, belt, drift or jump that explains a step onto an unfamiliar tile, if one is needed.

    Returns where it took the agent.
    """
    tile, expected, compiled_world = diagnosis.front_before, diagnosis.expected, diagnosis.compiled_world
    if diagnosis.seen.outcome == LOST or diagnosis.sent != FORWARD or not diagnosis.trusts_pose:
        return None
    ahead, here = Pose(*diagnosis.cell, diagnosis.belief.pose.heading), diagnosis.belief.pose
    if not compiled_world.tables.experiment_mask[tile] >> ENTER & 1 and not (
        compiled_world.tables.experiment_mask[tile] and not compiled_world.traits[tile] & WALKABLE
    ):
        return None
    if diagnosis.shows(expected) or diagnosis.fits(here):
        return None
    if any(_may_be_at(diagnosis, pose) for pose in (expected.pose, ahead)):
        return None
    # A known jump may end on what was thought solid. That contradicts the map, and not the rule.
    jump = predicted_jump(diagnosis)
    if jump and diagnosis.fits(landing := Pose(ahead.x + jump.x, ahead.y + jump.y, ahead.heading)):
        return arrival(diagnosis, landing)
    entering = condition(compiled_world, ENTER, tile, diagnosis.belief.hand, 0)
    for rule in (entering._replace(slides=True), *(entering._replace(carries=way) for way in HEADING_NAMES)):  # type: ignore[arg-type]
        simulator = diagnosis.simulator_under(with_row(diagnosis.ledger, rule))
        if (outcome := simulator.predict(FORWARD)).pose != ahead and diagnosis.shows(outcome):
            learn_from_example(diagnosis, rule)
            return arrival(diagnosis, outcome.pose)
    if any(diagnosis.fits(pose) for pose in diagnosis.simulator.long_steps()):
        return None
    if drifted := _learn_drift(diagnosis, ahead):
        return drifted
    found = relocate(diagnosis, ahead)
    ground = diagnosis.belief.chart.at(*found.pose[:2]) if found else tile
    if found and not compiled_world.traits[ground] & THING:
        learn_from_example(
            diagnosis, entering._replace(offset=(found.pose.x - ahead.x, found.pose.y - ahead.y))
        )
    else:
        learn_from_example(diagnosis, entering._replace(lands_on=text_of(compiled_world, ground)))
    if found:
        return arrival(diagnosis, found.pose)
    # A jump that has missed the landing tile on the map is no reason to map a further one.
    return None if expected.flags & JUMPS else after_jump(diagnosis)


def _learn_drift(diagnosis: Diagnosis, entered: Pose) -> MoveHypothesis | None:
    """Learn that a tile drifts, if the agent is one cell to the side of it and no belt explains that."""
    sideways = (entered.heading + 1) & 3, (entered.heading - 1) & 3
    poses = {way: Pose(*entered._replace(heading=way).front, entered.heading) for way in sideways}
    ways = [way for way, pose in poses.items() if diagnosis.fits(pose)]
    if (
        len(ways) != 1
        or diagnosis.simulator.fit(diagnosis.view, poses[ways[0]]).overlap < TUNING.overlap_for_guess
    ):
        return None
    tile = text_of(diagnosis.compiled_world, diagnosis.front_before)
    kind = (
        tile if tile.endswith("floor") else diagnosis.compiled_world.legend.tiles[diagnosis.front_before].kind
    )
    row = Traits(kind, drifts=HEADING_NAMES[ways[0]])  # type: ignore[arg-type]
    if row not in diagnosis.ledger.rules:
        diagnosis.ledger = with_row(diagnosis.ledger, row)
        diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, f"learned that {row}")
        diagnosis.use(diagnosis.simulator_under(diagnosis.ledger))
    return arrival(diagnosis, poses[ways[0]])


def _may_be_at(diagnosis: Diagnosis, pose: Pose) -> bool:
    """Whether the view fits a pose, allowing for a few changed objects.

    None is allowed if a thing has appeared on bare ground and no landmark agrees, as that suggests another
    room.
    """
    at, expected = diagnosis.belief.chart.at, (NOTHING, diagnosis.front_before)  # which may have been pushed
    appeared = any(
        at(*cell) == NOTHING and tile not in expected for cell, tile in diagnosis.visible(pose).items()
    )
    return diagnosis.fits(
        pose,
        0
        if appeared and not diagnosis.simulator.fit(diagnosis.view, pose).landmarks
        else TUNING.changed_objects,
    )
