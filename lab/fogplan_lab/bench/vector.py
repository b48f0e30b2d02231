"""CPU per decision of an embedded VectorAgent, taking turns with the bare simulator on the same steps."""

import time

from fogplan import VectorAgent
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.replay import record, step_again
from fogplan_ranker.load import DEFAULT_RANKER

_SLOTS = 256
_ROUNDS = 150


def measure(settings: Settings) -> list[Row]:
    return [_measure(env_id, settings) for env_id in settings.envs or ("BabyAI-BossLevel-v0",)]


def _measure(env_id: str, settings: Settings) -> Row:
    agents = VectorAgent(_SLOTS, settings.ranker or DEFAULT_RANKER)
    frames = record(env_id, agents, settings.episodes or _ROUNDS, settings.first_seed)
    deciding = stepping = 0
    for frame, simulated in zip(frames, step_again(env_id, frames, settings.first_seed), strict=True):
        started = time.thread_time_ns()
        agents.reset(frame.first)
        agents.act(frame.obs)
        deciding, stepping = deciding + time.thread_time_ns() - started, stepping + simulated
    steps = len(frames) * _SLOTS
    return {
        "env": env_id,
        "slots": _SLOTS,
        "decision_us": deciding / steps / 1000,
        "env_step_us": stepping / steps / 1000,
        "ratio": deciding / stepping,
    }
