"""The views that a dataset can store in place of the symbols that the expert reads."""

from typing import Any

import gymnasium as gym
from minigrid.wrappers import FullyObsWrapper, RGBImgObsWrapper, RGBImgPartialObsWrapper

from fogplan_core.errors import InvalidInput
from fogplan_lab.shocks.base import Env

_WRAPPERS = {"full": FullyObsWrapper, "pixels": RGBImgPartialObsWrapper, "full-pixels": RGBImgObsWrapper}


class StoredView(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    """One of MiniGrid's observation wrappers, in a form that `recover_environment` can rebuild."""

    def __init__(self, env: Env, view: str) -> None:
        if view not in _WRAPPERS:
            raise InvalidInput("view", f"{view!r} is not one of symbols, {', '.join(_WRAPPERS)}")
        gym.utils.RecordConstructorArgs.__init__(self, view=view)
        gym.ObservationWrapper.__init__(self, env)
        self._wrapper = _WRAPPERS[view](env)
        self.observation_space = self._wrapper.observation_space

    def observation(self, observation: Any) -> Any:
        return self._wrapper.observation(observation)
