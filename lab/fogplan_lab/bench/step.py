"""CPU per step, with the agent and the simulator taking turns, and then the bot on the same seeds."""

import time
from typing import Any

import gymnasium as gym
from minigrid.wrappers import FullyObsWrapper

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, Expert, run_episode
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.evaluation.summary import cpu_us
from fogplan_lab.scenario import Scenario

_ENVS = "BabyAI-GoToObjMaze-v0", "BabyAI-GoTo-v0", "BabyAI-BossLevel-v0"


def measure(settings: Settings) -> list[Row]:
    agents = AgentSettings(settings.ranker)
    with agents.build() as agent, agents.build(costs=True) as pricing:
        return [_measure(env_id, agent, pricing, settings.seeds(100)) for env_id in settings.envs or _ENVS]


def _measure(env_id: str, agent: Expert, pricing: Expert, seeds: range) -> Row:
    with Scenario(env_id).make() as env:
        run_episode(env, agent, seeds.stop)
        timed = _Timed(env)
        ours = [run_episode(timed, agent, seed) for seed in seeds]
        priced = [run_episode(env, pricing, seed) for seed in seeds]
        full_view = FullyObsWrapper(env)
        seeing = [[run_episode(full_view, each, seed) for each in (agent, pricing)] for seed in seeds]
        bots = [run_bot(env, seed) for seed in seeds] if bot_plays(env) else []
    our_us, bot_us, step_us = cpu_us(ours), cpu_us(bots), timed.cpu_ns / timed.steps / 1000
    return {
        "env": env_id,
        "episodes": len(seeds),
        "fogplan_us": our_us,
        "with_costs_us": cpu_us(priced),
        "full_view_us": cpu_us([plain for plain, _ in seeing]),
        "full_view_with_costs_us": cpu_us([with_costs for _, with_costs in seeing]),
        "bot_us": bot_us,
        "env_step_us": step_us,
        "ratio_to_env_step": our_us and our_us / step_us,
        "ratio_to_bot": our_us and bot_us and our_us / bot_us,
        "slowest_ms": max(outcome.slowest_ns for outcome in ours) / 1e6,
    }


class _Timed(gym.Wrapper[Any, Any, Any, Any]):
    cpu_ns = steps = 0

    def step(self, action: Any) -> Any:
        started = time.thread_time_ns()
        result = self.env.step(action)
        self.cpu_ns, self.steps = self.cpu_ns + time.thread_time_ns() - started, self.steps + 1
        return result
