"""Tell one environment from another of the same name."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from minigrid.minigrid_env import MiniGridEnv

from fogplan_lab.origin.sources import digest_modules, digest_of
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env

_SEEDS, _STEPS = range(4), 32


def fingerprint(scenario: Scenario) -> dict[str, str | None]:
    """Digests of an environment's source and behaviour. The latter is None if a seed does not decide it."""
    with closing(scenario.make()) as env, closing(scenario.make()) as twin:
        behaviour, again = digest_of(_behaviour(env)), digest_of(_behaviour(twin))
        spec: Any = env.spec
        settings = [spec.kwargs, spec.max_episode_steps, *map(asdict, spec.additional_wrappers)]
        return {
            "registration": digest_of([json.dumps(settings, skipkeys=True, default=_class_name)]),
            "code": digest_modules([scenario.env_id.rpartition(":")[0], *modules_of(env)]),
            "behaviour": behaviour if behaviour == again and not spec.nondeterministic else None,
        }


def modules_of(env: Env) -> Iterator[str]:
    """Where the environment's entry point, its wrappers and their base classes are written."""
    entry_point = env.spec.entry_point if env.spec else None
    yield getattr(entry_point, "__module__", str(entry_point).partition(":")[0])
    yield from (base.__module__ for base in type(env).__mro__)
    if isinstance(env, gym.Wrapper):
        yield from modules_of(env.env)


def _class_name(value: object) -> str:
    # A repr may hold an address, which differs from one process to the next.
    return type(value).__name__


def _behaviour(env: Env) -> Iterator[str]:
    world: Any = env.unwrapped
    for seed in _SEEDS:
        yield _text(env.reset(seed=seed)[0])
        if isinstance(world, MiniGridEnv):
            yield f"{world.max_steps} {_text(world.grid.encode())}"
        for action in np.random.default_rng(seed).integers(env.action_space.n, size=_STEPS):  # type: ignore[attr-defined]
            observation, reward, terminated, truncated, _ = env.step(int(action))
            yield f"{_text(observation)} {reward}"
            if terminated or truncated:
                break


def _text(seen: Any) -> str:
    if isinstance(seen, dict):
        return " ".join(map(_text, seen.values()))
    return seen.tobytes().hex() if isinstance(seen, np.ndarray) else str(seen)
