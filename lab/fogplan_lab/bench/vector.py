"""A VectorAgent's CPU per decision, beside that of one `env.step` in the same rounds."""

import time
from typing import Any

import numpy as np

from fogplan import VectorAgent, action_array
from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import load_kernels
from fogplan_lab.scenario import Scenario

_ROUNDS = 200


def measure(settings: Settings) -> list[Row]:
    load_kernels()
    rankers = [settings.ranker] if settings.ranker else ["frontier", None]
    env_ids = settings.envs or ("BabyAI-BossLevel-v0",)
    return [_measure(env_id, ranker, settings.seeds(256)) for env_id in env_ids for ranker in rankers]


def _measure(env_id: str, ranker: str | None, seeds: range) -> Row:
    # Stepped one by one, so that neither resets nor Gymnasium's batching count as the simulator's cost.
    envs = [Scenario(env_id).make() for _ in seeds]
    seen = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
    options: dict[str, Any] = {"ranker": ranker} if ranker else {}
    agent_ns = env_ns = 0
    with VectorAgent(len(envs), **options) as agents:
        agents.act(_batched(seen))
        agents.reset()
        for _ in range(_ROUNDS):
            batch = _batched(seen)
            started = time.thread_time_ns()
            decisions = agents.act(batch)
            agent_ns += time.thread_time_ns() - started
            actions = action_array(decisions).tolist()
            started = time.thread_time_ns()
            results = [env.step(action) for env, action in zip(envs, actions, strict=True)]
            env_ns += time.thread_time_ns() - started
            ended = np.array([result[2] or result[3] for result in results])
            seen = [
                env.reset()[0] if over else r[0] for env, r, over in zip(envs, results, ended, strict=True)
            ]
            agents.reset(ended)
    steps = _ROUNDS * len(envs)
    return {
        "env": env_id,
        "ranker": ranker or "default",
        "environments": len(envs),
        "decision_us": agent_ns / steps / 1e3,
        "env_step_us": env_ns / steps / 1e3,
        "ratio_to_env_step": agent_ns / env_ns,
    }


def _batched(observations: list[Any]) -> dict[str, Any]:
    return {
        "image": np.stack([each["image"] for each in observations]),
        "direction": np.array([each["direction"] for each in observations]),
        "mission": tuple(each["mission"] for each in observations),
    }
