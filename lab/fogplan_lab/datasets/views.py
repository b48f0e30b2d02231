"""The views that a dataset can store in place of the symbols that the expert reads."""

from typing import Any

import gymnasium as gym
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper, RGBImgObsWrapper, RGBImgPartialObsWrapper

from fogplan import InvalidInput
from fogplan_lab.scenario import need_minigrid
from fogplan_lab.shocks.base import Env

_WRAPPERS = {
    "full": [FullyObsWrapper],
    "pixels": [RGBImgPartialObsWrapper],
    "full-pixels": [RGBImgObsWrapper],
    "image": [ImgObsWrapper],
    "pixel-image": [RGBImgPartialObsWrapper, ImgObsWrapper],
}


def viewed(env: Env, view: str) -> Env:
    return env if view == "symbols" else StoredView(env, view)


class StoredView(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    """MiniGrid's observation wrappers, in a form that `recover_environment` can rebuild."""

    def __init__(self, env: Env, view: str) -> None:
        if view not in _WRAPPERS:
            raise InvalidInput("view", f"{view!r} is not one of symbols, {', '.join(_WRAPPERS)}")
        if not isinstance(env.observation_space, gym.spaces.Dict):
            raise InvalidInput("view", f"{view} is made from MiniGrid's dict, but this gives an image alone")
        if view != "image":
            need_minigrid(env, f"the view {view}")
        gym.utils.RecordConstructorArgs.__init__(self, view=view)
        gym.ObservationWrapper.__init__(self, env)
        self._wrappers = []
        for wrapper in _WRAPPERS[view]:
            env = wrapper(env)
            self._wrappers.append(env)
        self.observation_space = env.observation_space

    def observation(self, observation: Any) -> Any:
        try:
            for wrapper in self._wrappers:
                observation = wrapper.observation(observation)  # type: ignore[attr-defined]
        except NotImplementedError as error:
            raise InvalidInput(
                "view", "pixels need a `render` method on each of the level's objects"
            ) from error
        return observation
