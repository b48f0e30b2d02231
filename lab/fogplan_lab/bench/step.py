"""CPU per step, with the agent, the bot and the bare simulator taking turns on each seed."""

import time

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, Expert, Outcome, run_episode
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.evaluation.summary import cpu_us
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env

_ENVS = "BabyAI-GoToObjMaze-v0", "BabyAI-GoTo-v0", "BabyAI-BossLevel-v0"


def measure(settings: Settings) -> list[Row]:
    agents = AgentSettings(settings.ranker)
    with agents.build() as agent, agents.build(costs=True) as pricing:
        return [_measure(env_id, agent, pricing, settings.seeds(50)) for env_id in settings.envs or _ENVS]


def _measure(env_id: str, agent: Expert, pricing: Expert, seeds: range) -> Row:
    ours, priced, bots, simulator = [], [], [], []
    with Scenario(env_id).make() as env:
        run_episode(env, agent, seeds.stop)
        for seed in seeds:
            ours.append(run_episode(env, agent, seed))
            simulator.append(_replay(env, ours[-1]))
            priced.append(run_episode(env, pricing, seed))
            if bot_plays(env):
                bots.append(run_bot(env, seed))
    our_us, bot_us, step_us = cpu_us(ours), cpu_us(bots), cpu_us(simulator)
    return {
        "env": env_id,
        "episodes": len(seeds),
        "fogplan_us": our_us,
        "with_costs_us": cpu_us(priced),
        "bot_us": bot_us,
        "env_step_us": step_us,
        "ratio_to_env_step": our_us and step_us and our_us / step_us,
        "ratio_to_bot": our_us and bot_us and our_us / bot_us,
        "slowest_ms": max(outcome.slowest_ns for outcome in ours) / 1e6,
    }


def _replay(env: Env, played: Outcome) -> Outcome:
    env.reset(seed=played.seed)
    started = time.thread_time_ns()
    for action in played.actions:
        env.step(action)
    return Outcome(played.seed, steps=played.steps, cpu_ns=time.thread_time_ns() - started)
