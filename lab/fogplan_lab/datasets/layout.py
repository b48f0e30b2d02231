"""The spaces and the environment that a dataset declares."""

import copy
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from fogplan import InvalidInput
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_lab.datasets.levels import Levels
from fogplan_lab.datasets.recording import OBSERVED
from fogplan_lab.shocks.base import Env

_MISSIONS = gym.spaces.Text(MAX_MISSION_LENGTH, min_length=0, charset=string.printable)
_LEVELS = f"{Levels.__module__}:{Levels.__name__}"
# The levels keep their own step limits.
_NO_LIMIT = 2**31 - 1


class Layout(NamedTuple):
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    env_spec: EnvSpec | None

    @property
    def is_dict(self) -> bool:
        return isinstance(self.observation_space, gym.spaces.Dict)

    @property
    def is_enclosed(self) -> bool:
        return self.env_spec is not None and self.env_spec.entry_point == _LEVELS


def layout_of(levels: Sequence[Env]) -> Layout:
    first, *others = layouts = [Layout(_stored_space(env), env.action_space, _spec(env)) for env in levels]
    for other in others:
        if other[:2] != first[:2]:
            names = " and ".join(each.env_spec.id for each in (first, other) if each.env_spec)
            raise InvalidInput(
                "environment", f"{names} differ in their views or actions, so need a dataset each"
            )
    # d3rlpy reads arrays alone, and takes the recovered environment unwrapped and with a step limit.
    if first.is_dict and not others:
        return first
    specs = [each.env_spec.to_json() for each in layouts if each.env_spec]
    spec = EnvSpec("Fogplan-Levels-v0", _LEVELS, disable_env_checker=True, kwargs={"specs": specs})
    spec.max_episode_steps = _NO_LIMIT
    return first._replace(env_spec=spec)


def _stored_space(env: Env) -> gym.Space[Any]:
    seen = env.observation_space
    if not isinstance(seen, gym.spaces.Dict):
        return seen
    spaces = {
        name: _MISSIONS if name == "mission" else seen[name] for name in OBSERVED if name in seen.spaces
    }
    return gym.spaces.Dict(list(spaces.items()))


def _spec(env: Env) -> Any:
    """The environment's spec, made serialisable: Gymnasium cannot write one whose entry point is a class."""
    spec: Any = copy.deepcopy(env.spec)
    if callable(spec.entry_point):
        spec.entry_point = f"{spec.entry_point.__module__}:{spec.entry_point.__name__}"
    return spec
