"""CPU per step on pictures, compared with the CPU that MiniGrid's wrapper takes to render them."""

import time
from itertools import product
from typing import Any

import gymnasium as gym
from minigrid.wrappers import RGBImgObsWrapper, RGBImgPartialObsWrapper

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, Expert, run_episode
from fogplan_lab.evaluation.summary import cpu_us
from fogplan_lab.scenario import Scenario

_ENVS = "MiniGrid-DoorKey-8x8-v0", "BabyAI-BossLevel-v0"
_WRAPPERS = {"partial": RGBImgPartialObsWrapper, "full": RGBImgObsWrapper}
_TILE_SIZES = 8, 16, 32


def measure(settings: Settings) -> list[Row]:
    with AgentSettings(settings.ranker).build() as agent:
        cases = product(settings.envs or _ENVS, _WRAPPERS, _TILE_SIZES)
        return [_measure(env_id, view, size, agent, settings.seeds(20)) for env_id, view, size in cases]


def _measure(env_id: str, view: str, tile_size: int, agent: Expert, seeds: range) -> Row:
    with Scenario(env_id).make() as env:
        wrapped = _WRAPPERS[view](env, tile_size)
        # The first pass fills MiniGrid's cache of tiles, and the agent's.
        for timed in (_TimedRendering(wrapped), _TimedRendering(wrapped)):
            outcomes = [run_episode(timed, agent, seed) for seed in seeds]
    our_us, render_us = cpu_us(outcomes), timed.cpu_ns / timed.pictures / 1000
    return {
        "env": env_id,
        "view": view,
        "tile_size": tile_size,
        "won": sum(outcome.success for outcome in outcomes),
        "fogplan_us": our_us,
        "render_us": render_us,
        "ratio_to_render": our_us and our_us / render_us,
    }


class _TimedRendering(gym.ObservationWrapper[Any, Any, Any]):
    cpu_ns = pictures = 0

    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped.env)
        self._render = wrapped.observation

    def observation(self, observation: Any) -> Any:
        started = time.thread_time_ns()
        rendered = self._render(observation)
        self.cpu_ns, self.pictures = self.cpu_ns + time.thread_time_ns() - started, self.pictures + 1
        return rendered
