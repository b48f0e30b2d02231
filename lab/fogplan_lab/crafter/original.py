"""Crafter, with its image and the parts of its `info` that the image shows."""

from typing import Any

import crafter
import gymnasium as gym
import numpy as np

from fogplan.presets.crafter import REACH, window
from fogplan_lab.crafter.game import Game

_NOOP = crafter.constants.actions.index("noop")


class _Undrawn(crafter.Env):
    def render(self, size: Any = None) -> None:
        """Drawing takes most of a step's time."""


class Crafter(Game):
    """Crafter's `reset` gives no `info`, so an episode begins with one idle step."""

    preset = "crafter"

    def __init__(self, pixels: bool = True, **settings: Any) -> None:
        super().__init__(**settings)
        self._pixels = pixels
        items: dict[str, Any] = {
            name: gym.spaces.Discrete(item["max"] + 1) for name, item in crafter.constants.items.items()
        }
        spaces: dict[str, gym.Space[Any]] = {
            "semantic": gym.spaces.Box(0, 255, (2 * REACH[0] + 1, 2 * REACH[1] + 1), np.uint8),
            "player_pos": gym.spaces.Box(0, max(REACH), (2,), np.int64),
            "inventory": gym.spaces.Dict(items),
        }
        if pixels:
            spaces["image"] = gym.spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.observation_space = gym.spaces.Dict(spaces)

    def begin(self, seed: int) -> Any:
        self._game = (crafter.Env if self._pixels else _Undrawn)(seed=seed)
        self._game.reset()
        return self.advance(_NOOP)[0]

    def advance(self, action: int) -> tuple[Any, float, bool, dict[str, bool]]:
        image, reward, _, info = self._game.step(action)
        observation = {
            "semantic": window(info["semantic"], *info["player_pos"]),
            "player_pos": np.array(REACH),
            "inventory": info["inventory"],
            **({"image": image} if self._pixels else {}),
        }
        unlocked = {name: count > 0 for name, count in info["achievements"].items()}
        return observation, reward, not info["discount"], unlocked
