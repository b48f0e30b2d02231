"""xminigrid behind Gymnasium's calls. Its images and action numbers pass through as they are.

Importing this registers each of its levels that has no ruleset, "MiniGrid-X", as "XMiniGrid-X-v0". Those
get a mission, as their namesakes in MiniGrid have.
"""

import string
from functools import cache
from typing import Any

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import xminigrid
from xminigrid.envs.minigrid.memory import Memory
from xminigrid.types import RuleSet

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.world.names import nearest
from fogplan_lab.xland.rulesets import Ruleset, mission_for

_MISSIONS = gym.spaces.Text(MAX_MISSION_LENGTH, min_length=0, charset=string.printable)
# xminigrid's Memory checks for success in its own `step`, and encodes no goal.
_MEMORY_MISSION = "go to the matching object at the end of the hallway"


class XMiniGrid(gym.Env[Any, Any]):
    def __init__(self, name: str, ruleset: Ruleset | None = None) -> None:
        env, self._params, self._reset, self._step = _compiled(name)
        if ruleset:
            arrays = {field: jnp.array(rows, jnp.uint8) for field, rows in ruleset._asdict().items()}
            self._params = self._params.replace(ruleset=RuleSet(**arrays))
        self._is_memory = isinstance(env, Memory)
        self._shape = env.observation_shape(self._params)
        self.action_space = gym.spaces.Discrete(env.num_actions(self._params))
        self._told: dict[str, str] | None = None if ruleset else {}
        spaces: dict[str, gym.Space[Any]] = {
            "image": gym.spaces.Box(0, 255, self._shape, np.uint8),
            "direction": gym.spaces.Discrete(4),
        }
        self.observation_space = gym.spaces.Dict(spaces if ruleset else spaces | {"mission": _MISSIONS})

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.timestep, report = self._reset(self._params, int(self.np_random.integers(1 << 31)))
        if self._told is not None:
            goal = tuple(self.timestep.state.goal_encoding.tolist())
            self._told["mission"] = _MEMORY_MISSION if self._is_memory else mission_for(goal)
        return self._read(report)[0], {}

    def step(self, action: Any) -> Any:
        self.timestep, report = self._step(self._params, self.timestep, int(action))
        return *self._read(report), {}

    def _read(self, report: Any) -> tuple[dict[str, Any], float, bool, bool]:
        numbers = np.asarray(report)
        direction, reward, discount, is_last = numbers[:4].tolist()
        image = numbers[4:].astype(np.uint8).reshape(self._shape)
        seen = {"image": image, "direction": int(direction), **(self._told or {})}
        return seen, reward, not discount, bool(is_last and discount)


def level_named(name: str) -> str:
    """xminigrid's own spelling of a name in any letter case."""
    known: dict[str, str] = {each.lower(): each for each in xminigrid.registered_environments()}
    if name.lower() not in known:
        raise InvalidInput("environment", f"xminigrid has no {name!r}{nearest(name, known.values())}")
    return known[name.lower()]


@cache
def _compiled(name: str) -> tuple[Any, ...]:
    env, params = xminigrid.make(level_named(name))
    reset = jax.jit(lambda params, seed: _reported(env.reset(params, jax.random.key(seed))))
    step = jax.jit(lambda params, timestep, action: _reported(env.step(params, timestep, action)))
    return env, params, reset, step


def _reported(timestep: Any) -> tuple[Any, Any]:
    """With all that the agent may know in one array, since each array costs a transfer."""
    figures = timestep.state.agent.direction, timestep.reward, timestep.discount, timestep.last()
    return timestep, jnp.concatenate([jnp.array(figures, jnp.float32), timestep.observation.ravel()])


for _name in xminigrid.registered_environments():
    if _name.startswith("MiniGrid-"):
        gym.register(f"X{_name}-v0", f"{__name__}:XMiniGrid", kwargs={"name": _name})
