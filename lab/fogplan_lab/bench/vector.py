"""CPU per decision of an embedded VectorAgent, taking turns with the bare simulator on the same steps."""

import time

from fogplan import VectorAgent
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.replay import record
from fogplan_lab.scenario import Scenario
from fogplan_ranker.load import DEFAULT_RANKER

_SLOTS = 256
_ROUNDS = 150


def measure(settings: Settings) -> list[Row]:
    return [_measure(env_id, settings) for env_id in settings.envs or ("BabyAI-BossLevel-v0",)]


def _measure(env_id: str, settings: Settings) -> Row:
    agents = VectorAgent(_SLOTS, settings.ranker or DEFAULT_RANKER)
    frames = record(env_id, agents, settings.episodes or _ROUNDS, settings.first_seed)
    envs = [Scenario(env_id).make() for _ in range(_SLOTS)]
    deciding = stepping = 0
    for number, (first, obs, actions) in enumerate(frames):
        for slot in first.nonzero()[0].tolist():
            envs[slot].reset(seed=None if number else settings.first_seed + slot)
        moves = list(zip(envs, actions.tolist(), strict=True))
        started = time.thread_time_ns()
        agents.reset(first)
        agents.act(obs)
        decided = time.thread_time_ns()
        for env, action in moves:
            env.step(action)
        deciding, stepping = deciding + decided - started, stepping + time.thread_time_ns() - decided
    steps = len(frames) * _SLOTS
    return {
        "env": env_id,
        "slots": _SLOTS,
        "decision_us": deciding / steps / 1000,
        "env_step_us": stepping / steps / 1000,
        "ratio": deciding / stepping,
    }
