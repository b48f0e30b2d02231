"""Section 3: the belief and the pose against the simulator's own."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from fogplan_core.belief import Belief
from fogplan_lab.episode import play
from fogplan_lab.paper.estimates import rate
from fogplan_lab.paper.parts.arms import Arm
from fogplan_lab.paper.rows import Row
from fogplan_lab.paper.trials import DOOR_KEY, Setup
from fogplan_lab.shocks.base import Env
from fogplan_lab.true_map import true_tiles
from fogplan_lab.truth import cell_of

_RANDOM_STEPS = 30


def rows(setup: Setup) -> Iterator[Row]:
    # No monitor, which would mend a wrong pose.
    env, arm = DOOR_KEY.make(), Arm(setup.ranker(), monitor=False)
    beliefs = rate(belief_is_exact(env, arm, seed) for seed in setup.seeds(40))
    yield Row(3, "every seen cell equals the true grid, at every step", 1, beliefs)
    poses = rate(pose_is_exact(env, arm, seed) for seed in setup.seeds(710))
    yield Row(3, "pose exact under random actions", 1, poses)


def belief_is_exact(env: Env, arm: Arm, seed: int) -> bool:
    """Half the actions are random, and the rest see to it that keys move and doors open."""
    world, exact = env.unwrapped, []
    for _ in play(env, arm, seed, 0.5, lambda _: exact.append(_agrees(arm.belief, world))):
        pass
    return all(exact)


def _agrees(belief: Belief, world: Any) -> bool:
    chart, (x, y) = belief.chart, cell_of(world.agent_pos)
    i, j = np.nonzero(chart.tiles)
    truth = true_tiles(world)
    # Beyond the grid is wall, like its rim.
    there = truth[
        (i + chart.left - belief.pose.x + x).clip(0, truth.shape[0] - 1),
        (j + chart.top - belief.pose.y + y).clip(0, truth.shape[1] - 1),
    ]
    return np.array_equal(chart.tiles[i, j], there)


def pose_is_exact(env: Env, arm: Arm, seed: int) -> bool:
    world: Any = env.unwrapped
    origins = set()

    def note(_: object) -> None:
        (x, y), pose = cell_of(world.agent_pos), arm.belief.pose
        origins.add((x - pose.x, y - pose.y, world.agent_dir == pose.heading))

    for _ in islice(play(env, arm, seed, 1, note), _RANDOM_STEPS):
        pass
    return len(origins) == 1 and origins.pop()[2]
