"""CPU per decision of an embedded VectorAgent, taking turns with the bare simulator on the same steps."""

import time
from itertools import product
from typing import Any

from fogplan import VectorAgent, World
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.replay import record, step_again
from fogplan_ranker.load import DEFAULT_RANKER

_SLOTS = 256
_ROUNDS = 150


def measure(settings: Settings) -> list[Row]:
    usual: dict[str, Any] = {"ranker": settings.ranker or DEFAULT_RANKER, "threads": 1}
    variants: dict[str, dict[str, Any]] = {
        "one thread": usual,
        "every core": usual | {"threads": None},
        "frontier score": usual | {"ranker": "frontier"},
        "50 more rules": usual | {"world": _many_rules()},
        "costs": usual | {"costs": True},
    }
    return [
        {"env": env_id, "agent": name, **_measure(env_id, VectorAgent(_SLOTS, **options), settings)}
        for env_id in settings.envs or ("BabyAI-BossLevel-v0",)
        for name, options in variants.items()
    ]


def _many_rules() -> World:
    """Rules of five kinds about ten more types, of which the level has none."""
    types = {f"thing{letter}": number for number, letter in enumerate("abcdefghij", 11)}
    kinds: tuple[dict[str, Any], ...] = (
        {"on": "toggle", "holding": "key", "becomes": "empty"},
        {"on": "bump", "pushes": True},
        {"on": "lift", "hand": "key"},
        {"on": "enter", "holding": "ball", "every": "locked door", "turns_into": "open door"},
        {"on": "meet", "beside": "box", "becomes": "ball"},
    )
    return World(types=types, rules=[{"tile": f"red {name}", **kind} for name, kind in product(types, kinds)])


def _measure(env_id: str, agents: VectorAgent, settings: Settings) -> Row:
    frames = record(env_id, agents, settings.episodes or _ROUNDS, settings.first_seed)
    deciding = waiting = stepping = 0
    for frame, simulated in zip(frames, step_again(env_id, frames, settings.first_seed), strict=True):
        cpu, wall = time.process_time_ns(), time.perf_counter_ns()
        agents.reset(frame.first)
        agents.act(frame.obs)
        waiting += time.perf_counter_ns() - wall
        deciding, stepping = deciding + time.process_time_ns() - cpu, stepping + simulated
    steps = len(frames) * _SLOTS
    return {
        "decision_us": deciding / steps / 1000,
        "env_step_us": stepping / steps / 1000,
        "ratio": deciding / stepping,
        "decisions_per_second": steps / waiting * 1e9,
    }
