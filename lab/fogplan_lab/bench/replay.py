"""Episodes that were played once, so that a benchmark can repeat their observations without the simulator."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan import VectorAgent, action_array
from fogplan_lab.scenario import Scenario


class Frame(NamedTuple):
    first: NDArray[np.bool_]  # the slots on an episode's first step
    obs: dict[str, Any]
    actions: NDArray[np.int64]


def record(level: Scenario | str, agents: VectorAgent, steps: int, seed: int) -> list[Frame]:
    # Gymnasium's vector environments reset differently from one version to the next.
    envs = [_scenario(level).make() for _ in range(agents.n)]
    seen = [env.reset(seed=seed + slot)[0] for slot, env in enumerate(envs)]
    first, frames = np.ones(agents.n, bool), []
    for _ in range(steps):
        obs: dict[str, Any] = {
            name: np.array([each[name] for each in seen]) for name in ("image", "direction")
        }
        obs["mission"] = tuple(each["mission"] for each in seen)
        agents.reset(first)
        frames.append(Frame(first, obs, action_array(agents.act(obs))))
        results = [env.step(action) for env, action in zip(envs, frames[-1].actions.tolist(), strict=True)]
        first = np.array([any(result[2:4]) for result in results])
        seen = [
            (env.reset() if ended else result)[0]
            for env, result, ended in zip(envs, results, first, strict=True)
        ]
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
