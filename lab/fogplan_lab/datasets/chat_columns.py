"""The words for each step of an episode, as columns of UTF-8 bytes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan import Belief, InvalidInput
from fogplan.text import describe_view
from fogplan.text.memory import memory_lines
from fogplan_planner.mission import compile_mission

_NAMES = "task", "view", "needed_memory", "other_memory"


def chat_columns(
    observations: Sequence[Any], beliefs: Sequence[Belief], observe: str | None, with_memory: bool
) -> dict[str, NDArray[Any]]:
    """A row for each observation and the belief after it, and an empty row for the terminal observation."""
    rows = [
        (
            _task_in(belief),
            describe_view(obs, world=belief.world, observe=observe),
            *map("\n".join, memory_lines(belief) if with_memory and belief.step else ((), ())),
        )
        for obs, belief in zip(observations, beliefs, strict=True)
    ]
    return {
        name: np.array([*(text.encode() for text in column), b""])
        for name, column in zip(_NAMES, zip(*rows, strict=True), strict=True)
    }


def _task_in(belief: Belief) -> str:
    """The mission, or the world's `goal` if the mission does not compile, as the planner chooses."""
    with suppress(InvalidInput):
        if compile_mission(belief.mission, belief.world).stages:
            return belief.mission
    return belief.world.parts.goal or belief.mission
