"""The whole `fogplan collect` command, beside a BabyAIBot loop that stores nothing."""

import os
import tempfile
import time

from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.start import FOGPLAN, children_cpu, time_command
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.scenario import Scenario
from fogplan_lab.workers import core_count, in_order


def measure(settings: Settings) -> list[Row]:
    return [_measure(env_id, settings) for env_id in settings.envs or ("BabyAI-BossLevel-v0",)]


def _measure(env_id: str, settings: Settings) -> Row:
    if not bot_plays(Scenario(env_id).make()):
        raise InvalidInput("env", f"BabyAIBot cannot play {env_id}")
    seeds = settings.seeds(1000)
    command = [*FOGPLAN, "collect", env_id, "--seed", str(seeds.start)]
    command += ["--ranker", settings.ranker] if settings.ranker else []
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"MINARI_DATASETS_PATH": folder}
        time_command(*command, "--episodes", "1", "--dataset", "warm-up-v0", env=env)
        seconds, cpu = time_command(*command, "--episodes", str(len(seeds)), "--dataset", "bench-v0", env=env)

    started, cpu_before = time.perf_counter(), children_cpu() + time.process_time()
    list(in_order(_play_bot, [(env_id, seeds[i : i + 16]) for i in range(0, len(seeds), 16)], None))
    bot_seconds, bot_cpu = time.perf_counter() - started, children_cpu() + time.process_time() - cpu_before
    return {
        "env": env_id,
        "episodes": len(seeds),
        "cores": core_count(),
        "fogplan_per_second": len(seeds) / seconds,
        "bot_per_second": len(seeds) / bot_seconds,
        "speedup": bot_seconds / seconds,
        "speedup_in_cpu": bot_cpu / cpu,
    }


def _play_bot(job: tuple[str, range]) -> None:
    with Scenario(job[0]).make() as env:
        for seed in job[1]:
            run_bot(env, seed)
