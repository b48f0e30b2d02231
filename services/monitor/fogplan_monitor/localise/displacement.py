"""Finds an agent that has been moved further than its action moves it, as by a slide, a gust or a jump."""

from collections.abc import Iterator

import numpy as np

from fogplan_core.belief import Pose
from fogplan_core.inputs import LOST
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.tables import ENTER, JUMPS, WALKABLE
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_monitor.diagnosis import POSE_SLIP, Diagnosis
from fogplan_monitor.learn.online.reading import learn_from_step
from fogplan_monitor.localise.fog import after_jump, arrival, predicted_jump
from fogplan_monitor.placing import MoveHypothesis, relocate


def is_displaced_by_tile(diagnosis: Diagnosis) -> bool:
    """Whether the agent has stepped at a tile that may have unknown rules, and is not on it or before it."""
    tile, compiled_world = diagnosis.front_before, diagnosis.compiled_world
    if diagnosis.sent != FORWARD or not diagnosis.trusts_pose:
        return False
    events = compiled_world.tables.experiment_mask[tile]
    if not (events >> ENTER & 1 or (events and not compiled_world.traits[tile] & WALKABLE)):
        return False
    if diagnosis.shows(diagnosis.expected) or diagnosis.fits(diagnosis.belief.pose):
        return False
    poses = diagnosis.expected.pose, _ahead(diagnosis), *_poses_after_slip(diagnosis)
    return not any(_may_be_at(diagnosis, pose) for pose in poses)


def _poses_after_slip(diagnosis: Diagnosis) -> list[Pose]:
    """Where a turn or a compass move leads, if the heading shows that one may have run instead."""
    pose, heading = diagnosis.belief.pose, diagnosis.view.direction
    if heading is None or heading == pose.heading:
        return []
    turned = pose._replace(heading=heading)
    return [turned] if diagnosis.compiled_world.tables.usual_moves else [turned, Pose(*turned.front, heading)]


def after_displacement(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """Find where the tile has put the agent, and learn from that. None if it cannot be told."""
    ahead, expected = _ahead(diagnosis), diagnosis.expected
    # A known jump may end on what was thought solid. That contradicts the map, and not the rule.
    jump = predicted_jump(diagnosis)
    if jump and diagnosis.fits(landing := Pose(ahead.x + jump.x, ahead.y + jump.y, ahead.heading)):
        return _arrival(diagnosis, landing, expected.pose)
    pose = next(filter(diagnosis.fits, _in_line(diagnosis, ahead)), None)
    if pose is None and (found := relocate(diagnosis, ahead)):
        pose = found.pose
    if pose or diagnosis.seen.outcome != LOST:
        learn_from_step(diagnosis, pose)
    if pose is None:
        # A jump that has missed the landing tile on the map is no reason to map a further one.
        is_new_jump = diagnosis.expected.flags & ~expected.flags & JUMPS
        return after_jump(diagnosis) if is_new_jump else None
    return _arrival(diagnosis, pose, expected.pose)


def _arrival(diagnosis: Diagnosis, pose: Pose, expected: Pose) -> MoveHypothesis:
    if not diagnosis.divergences:
        # Nothing new was learned, but the plan still assumes the expected pose.
        diagnosis.diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {expected[:2]}")
    return arrival(diagnosis, pose)


def poses_nearby(diagnosis: Diagnosis, near: Pose) -> list[Pose]:
    """The poses at which the view fits, on the cells next to the agent's last one or to that of `near`."""
    centres = dict.fromkeys((diagnosis.belief.pose[:2], near[:2]))
    poses = (Pose(*Pose(*centre, way).front, near.heading) for centre in centres for way in range(4))
    return [
        pose for pose in dict.fromkeys(poses) if _is_open(diagnosis, pose) and is_confirmed(diagnosis, pose)
    ]


def _ahead(diagnosis: Diagnosis) -> Pose:
    return Pose(*diagnosis.cell, diagnosis.belief.pose.heading)


def _in_line(diagnosis: Diagnosis, entered: Pose) -> Iterator[Pose]:
    """Where a slide from a cell may end: in each direction, on any tile of its type or on the next one.

    The furthest comes first, since a slide goes on while it can.
    """
    at, kinds = diagnosis.belief.chart.at, diagnosis.compiled_world.tables.kind
    for turn in (0, 1, 3, 2):
        pose, line = entered, list[Pose]()
        while kinds[at(*pose[:2])] == kinds[diagnosis.front_before]:
            pose = Pose(*Pose(*pose[:2], (entered.heading + turn) & 3).front, entered.heading)
            if kinds[at(*pose[:2])] == kinds[diagnosis.front_before] or _is_open(diagnosis, pose):
                line.append(pose)
        yield from (each for each in line[::-1] if diagnosis.simulator.fit(diagnosis.view, each).overlap)
    yield from diagnosis.simulator.long_steps()


def _is_open(diagnosis: Diagnosis, pose: Pose) -> bool:
    tile = diagnosis.belief.chart.at(*pose[:2])
    return tile == UNSEEN or bool(diagnosis.simulator.traits(tile) & WALKABLE)


def is_confirmed(diagnosis: Diagnosis, pose: Pose) -> bool:
    """Whether the view fits a pose, and shows enough that is known to rule out a chance fit."""
    fit = diagnosis.simulator.fit(diagnosis.view, pose)
    is_mostly_known = fit.overlap >= max(np.count_nonzero(diagnosis.view.tiles) / 3, TUNING.overlap_for_guess)
    return diagnosis.fits(pose) and is_mostly_known and fit.features > 0


def _may_be_at(diagnosis: Diagnosis, pose: Pose) -> bool:
    """Whether the view fits a pose, allowing for a few changed objects.

    No changed object is allowed if a thing has appeared on bare ground and no landmark agrees, as that
    suggests another room.
    """
    at, expected = diagnosis.belief.chart.at, (NOTHING, diagnosis.front_before)  # which may have been pushed
    appeared = any(
        at(*cell) == NOTHING and tile not in expected for cell, tile in diagnosis.visible(pose).items()
    )
    is_doubtful = appeared and not diagnosis.simulator.fit(diagnosis.view, pose).landmarks
    return diagnosis.fits(pose, 0 if is_doubtful else TUNING.changed_objects)
