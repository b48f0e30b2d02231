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
    obs: Any  # as a vector environment gives it
    actions: NDArray[np.int64]


def record(level: Scenario | str, agents: VectorAgent, steps: int, seed: int) -> list[Frame]:
    # Gymnasium's vector environments reset differently from one version to the next.
    envs = [_scenario(level).make() for _ in range(agents.n)]
    seen = [env.reset(seed=seed + slot)[0] for slot, env in enumerate(envs)]
    first, frames = np.ones(agents.n, bool), []
    for _ in range(steps):
        obs = _stacked(seen)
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


def _stacked(rows: list[Any]) -> Any:
    """Observations as one batch, with a column in place of each of their arrays, numbers and texts."""
    if isinstance(rows[0], dict):
        return {name: _stacked([row[name] for row in rows]) for name in rows[0]}
    return tuple(rows) if isinstance(rows[0], str) else np.array(rows)


def rows_of(obs: Any, rows: int | slice) -> Any:
    """One observation of a batch, or a smaller batch."""
    return (
        {name: rows_of(column, rows) for name, column in obs.items()} if isinstance(obs, dict) else obs[rows]
    )


def _scenario(level: Scenario | str) -> Scenario:
    return Scenario(level) if isinstance(level, str) else level
