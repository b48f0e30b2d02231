"""A VectorAgent on EnvPool's batches as they come, beside a BabyAIBot loop on minigrid."""

import time
from contextlib import closing
from typing import Any

import envpool
import numpy as np

from fogplan import VectorAgent, action_array
from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import load_kernels
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.scenario import Scenario
from fogplan_ranker.load import DEFAULT_RANKER

_SLOTS = 256
_EPISODES, _BOT_SHARE = 20_000, 50


def measure(settings: Settings) -> list[Row]:
    load_kernels(settings.ranker)
    return [_measure(env_id, settings) for env_id in settings.envs or ("BabyAI-BossLevel-v0",)]


def _measure(env_id: str, settings: Settings) -> Row:
    if env_id not in envpool.list_all_envs():
        raise InvalidInput("env", f"EnvPool has no {env_id}")
    seeds = settings.seeds(_EPISODES)
    slots = min(_SLOTS, len(seeds))
    envs = envpool.make_gymnasium(env_id, num_envs=slots, num_threads=1, seed=seeds.start)
    agents = VectorAgent(slots, settings.ranker or DEFAULT_RANKER, threads=1)
    started = time.process_time()
    wins, steps, deciding = play_batches(envs, agents, len(seeds))
    seconds = time.process_time() - started
    rate, bot_rate = len(wins) / seconds, _bot_rate(env_id, seeds[: max(len(seeds) // _BOT_SHARE, 1)])
    return {
        "env": env_id,
        "episodes": len(wins),
        "lost": wins.count(False),
        "success": float(np.mean(wins)),
        "decision_us": deciding / steps * 1e6,
        "simulator_us": (seconds - deciding) / steps * 1e6,
        "fogplan_per_second": rate,
        "bot_per_second": bot_rate,
        "speedup_in_cpu": bot_rate and rate / bot_rate,
    }


def play_batches(envs: Any, agents: VectorAgent, episodes: int) -> tuple[list[bool], int, float]:
    """Whether each episode was won, the steps, and the agents' seconds of CPU.

    It plays until that many episodes have ended, so the work on those still under way counts against it.
    """
    (obs, _), wins, steps, deciding = envs.reset(), list[bool](), 0, 0.0
    while len(wins) < episodes:
        started = time.thread_time()
        actions = action_array(agents.act(obs))
        deciding, steps = deciding + time.thread_time() - started, steps + agents.n
        obs, reward, terminated, truncated, _ = envs.step(actions)
        agents.finish(terminated | truncated, "next step")
        wins += (reward[terminated | truncated] > 0).tolist()
    return wins, steps, deciding


def _bot_rate(env_id: str, seeds: range) -> float | None:
    with closing(Scenario(env_id).make()) as env:
        if not bot_plays(env):
            return None
        started = time.process_time()
        for seed in seeds:
            run_bot(env, seed)
        return len(seeds) / (time.process_time() - started)
