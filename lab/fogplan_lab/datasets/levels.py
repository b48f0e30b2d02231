"""Levels and their wrappers as one environment, which a dataset names as its own."""

from collections.abc import Sequence
from typing import Any, TypeVar

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

Level = TypeVar("Level")


def level_of(seed: int, levels: Sequence[Level]) -> Level:
    return levels[seed % len(levels)]


class Levels(gym.Env[Any, Any]):
    """The seed of a reset picks the level. `specs` are Gymnasium's, as JSON."""

    def __init__(self, specs: list[str], **arguments: Any) -> None:
        self.levels = [gym.make(EnvSpec.from_json(spec), **arguments) for spec in specs]
        self.level = self.levels[0]
        self.observation_space, self.action_space = self.level.observation_space, self.level.action_space
        self.metadata, self.render_mode = self.level.metadata, self.level.render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(1 << 62)) if seed is None else seed
        self.level = level_of(seed, self.levels)
        return self.level.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        return self.level.step(action)

    def render(self) -> Any:
        return self.level.render()

    def close(self) -> None:
        for level in self.levels:
            level.close()
