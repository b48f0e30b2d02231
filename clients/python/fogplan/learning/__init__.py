"""Learns a world from episodes, which it plays itself or is given.

`experimenter` plays and `recording` keeps what was seen. `replay` tracks the agent through a record, and
`evidence` reads that as examples. `fitting` gives those to the monitor's learner, and `report` describes
the result. They are imported on first use, so that a remote agent loads none of the planner.

A `Frame` is the tracker's belief after one observation, and a `Step` lies between two frames. A step causes
`Event`s. An `Occurrence` is an event with its time and cells, and its `Occasion` is what came before it in
the episode. A `Moment` has a step's occurrences and its reward. A `Run` is the times at which one cell showed
one tile, and a `Sighting` compares one cell at two times.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fogplan.functions import ObserveFunction
from fogplan.success import SuccessTest
from fogplan_core.world.model import World

if TYPE_CHECKING:
    from fogplan.learning.report import LearnedWorld


def learn(
    env: Any,
    episodes: int = 20,
    seed: int = 0,
    *,
    world: World | str | os.PathLike[str] | None = None,
    mission: str | None = None,
    success: SuccessTest | str | None = None,
    observe: ObserveFunction | str | None = None,
) -> "LearnedWorld":
    """What `episodes` of experiments show, added to `world`. It uses `reset`, `step` and the action space.

    `success` is the user's own test of whether an episode was won, and `observe` is as for `Agent`. The
    result is a `World` that also has a `report`.
    """
    from fogplan.learning.experimenter import Experimenter

    experimenter = Experimenter(env, world, mission, success, observe=observe)
    for _ in experimenter.train(episodes, seed):
        pass
    return experimenter.learner.result()


def learn_from(
    episodes: Iterable[Any],
    *,
    actions: int | None = None,
    world: World | str | os.PathLike[str] | None = None,
    mission: str | None = None,
    observe: ObserveFunction | str | None = None,
) -> "LearnedWorld":
    """As `learn`, from recorded episodes, such as a Minari dataset's.

    Each has `observations`, `actions`, `rewards`, `terminations` and `truncations`, and may have `infos`.
    `actions` is the number of actions; by default that of the world, or more if the episodes use more.
    """
    from fogplan.learning.datasets import learner_of

    return learner_of(episodes, actions, world, mission, observe).result()
