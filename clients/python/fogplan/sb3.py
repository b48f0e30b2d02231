"""The expert as a stable-baselines3 policy. It needs the `sb3` extra."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from fogplan.vector import action_array
from fogplan.wrapper import ExpertWrapper
from fogplan_core.errors import InvalidInput


class ExpertPolicy(BasePolicy):
    """Gives the advice of the `ExpertWrapper` in each of `env`'s environments, so it plays in `env` alone.

    An abstention becomes a left turn.
    """

    def __init__(self, env: VecEnv | gym.Env[Any, Any]) -> None:
        super().__init__(observation_space=env.observation_space, action_space=env.action_space)
        if not _has_experts(env):
            raise InvalidInput("env", "wrap each environment in fogplan.ExpertWrapper")
        self._env = env
        self._last: tuple[list[int], bytes] = [], b""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[NDArray[np.int64], None]:
        image, space = np.asarray(_image(observation)), _image(self.observation_space)
        seen, decisions = self._read("observations_seen"), self._read("decision")
        # A new image while the wrappers have seen none comes from another environment.
        foreign = self._last[0] == seen and self._last[1] != image.tobytes()
        if foreign or any(decision is None for decision in decisions):
            raise InvalidInput("observation", "it is not from a running episode of this policy's own env")
        self._last = seen, image.tobytes()
        actions = action_array(decisions)
        return actions if image.ndim > len(space.shape) else actions.squeeze(), None

    def _predict(self, observation: Any, deterministic: bool = False) -> torch.Tensor:
        return torch.as_tensor(self.predict(observation)[0])

    def _read(self, name: str) -> list[Any]:
        if isinstance(self._env, VecEnv):
            return self._env.env_method("get_wrapper_attr", name)
        return [self._env.get_wrapper_attr(name)]


def _has_experts(env: VecEnv | gym.Env[Any, Any]) -> bool:
    return (
        all(env.env_is_wrapped(ExpertWrapper)) if isinstance(env, VecEnv) else is_wrapped(env, ExpertWrapper)
    )


def _image(parts: Any) -> Any:
    return parts["image"] if isinstance(parts, dict | gym.spaces.Dict) else parts
