"""Craftax-Classic, with its symbolic observation as it comes."""

import io
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from fogplan.presets.craftax import SIZE
from fogplan_lab.crafter.game import Game

# Craftax prints as it loads its textures, which would end up in the commands' JSON and CSV.
with redirect_stdout(io.StringIO()):
    from craftax.craftax_classic.constants import Achievement
    from craftax.craftax_classic.envs.craftax_symbolic_env import CraftaxClassicSymbolicEnvNoAutoReset

import jax
import jax.numpy as jnp

_NAMES = [each.name.lower() for each in sorted(Achievement, key=lambda each: each.value)]


class CraftaxClassic(Game):
    preset = "craftax"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.observation_space = gym.spaces.Box(0, 1, (SIZE,), np.float32)

    def begin(self, seed: int) -> Any:
        self._packed, observation = _compiled()[0](seed)
        return np.asarray(observation)

    def advance(self, action: int) -> tuple[Any, float, bool, dict[str, bool]]:
        self._packed, report = _compiled()[1](self._packed, action)
        numbers = np.asarray(report)
        reward, is_dead, *unlocked = numbers[SIZE:].tolist()
        return numbers[:SIZE], reward, bool(is_dead), dict(zip(_NAMES, map(bool, unlocked), strict=True))


@cache
def _compiled() -> tuple[Any, Any]:
    """Reset and step. Each array costs a transfer, so the state is one, and all that is reported another."""
    env = CraftaxClassicSymbolicEnvNoAutoReset()
    params = env.default_params
    leaves, tree = jax.tree.flatten(jax.eval_shape(lambda: _begin(env, 0)[1:]))
    ends = np.cumsum([leaf.size for leaf in leaves])[:-1]

    def pack(*parts: Any) -> Any:
        typed = (
            jnp.asarray(part, leaf.dtype) for part, leaf in zip(jax.tree.leaves(parts), leaves, strict=True)
        )
        return jnp.concatenate(
            [(part.astype(int) if part.dtype == bool else part.view(jnp.int32)).ravel() for part in typed]
        )

    def unpack(packed: Any) -> Any:
        parts = zip(jnp.split(packed, ends), leaves, strict=True)
        typed = [
            (part != 0 if leaf.dtype == bool else part.view(leaf.dtype)).reshape(leaf.shape)
            for part, leaf in parts
        ]
        return jax.tree.unflatten(tree, typed)

    def reset(seed: int) -> tuple[Any, Any]:
        observation, state, key = _begin(env, seed)
        return pack(state, key), observation

    def step(packed: Any, action: int) -> tuple[Any, Any]:
        state, key = unpack(packed)
        key, draw = jax.random.split(key)
        observation, state, reward, _, _ = env.step(draw, state, action, params)
        return pack(state, key), jnp.concatenate(
            [observation, jnp.array([reward, state.player_health <= 0]), state.achievements]
        )

    return jax.jit(reset), jax.jit(step)


def _begin(env: Any, seed: int) -> tuple[Any, Any, Any]:
    """The first observation and state, and the key for the steps."""
    key, draw = jax.random.split(jax.random.PRNGKey(seed))
    return *env.reset(draw, env.default_params), key
