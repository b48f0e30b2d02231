"""A level under one of MiniGrid's observation wrappers, with an id, so that the commands can play it too."""

from typing import Any

import gymnasium as gym
from minigrid import wrappers

WRAPPED = f"{__name__}:Wrapped-v0"


def wrapped(level: str, wrapper: str) -> gym.Env[Any, Any]:
    env: gym.Env[Any, Any] = getattr(wrappers, wrapper)(gym.make(level, disable_env_checker=True))
    return env


gym.register("Wrapped-v0", f"{__name__}:wrapped")
