"""Episodes that were played once, so that a benchmark can repeat their observations without the simulator."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from fogplan import VectorAgent, action_array
from fogplan_lab.scenario import Scenario


class Frame(NamedTuple):
    first: NDArray[np.bool_]  # the slots on an episode's first step
    obs: dict[str, Any]
    actions: NDArray[np.int64]


def record(level: Scenario | str, agents: VectorAgent, steps: int, seed: int) -> list[Frame]:
    envs = SyncVectorEnv([_scenario(level).make] * agents.n, autoreset_mode=AutoresetMode.SAME_STEP)
    obs: Any = envs.reset(seed=seed)[0]
    first, frames = np.ones(agents.n, bool), []
    for _ in range(steps):
        agents.reset(first)
        frames.append(Frame(first, obs, action_array(agents.act(obs))))
        result: Any = envs.step(frames[-1].actions)
        obs, first = result[0], result[2] | result[3]
    envs.close()
    return frames


def step_again(level: Scenario | str, frames: list[Frame], seed: int) -> Iterator[int]:
    """Repeats the frames' actions in the bare simulator. Gives each frame's nanoseconds of CPU."""
    envs = [_scenario(level).make() for _ in frames[0].first]
    for number, (first, _, actions) in enumerate(frames):
        for slot in first.nonzero()[0].tolist():
            envs[slot].reset(seed=None if number else seed + slot)
        moves = list(zip(envs, actions.tolist(), strict=True))
        started = time.thread_time_ns()
        for env, action in moves:
            env.step(action)
        yield time.thread_time_ns() - started


def _scenario(level: Scenario | str) -> Scenario:
    return Scenario(level) if isinstance(level, str) else level
