"""How long a new process takes, with the kernels cached."""

import resource
import subprocess
import sys
import time
from statistics import median

from fogplan_lab.bench import Row, Settings

FOGPLAN = sys.executable, "-m", "fogplan_cli"
_FIRST_ACTION = """
import os, gymnasium, minigrid, fogplan
fogplan.Agent().act(gymnasium.make("BabyAI-BossLevel-v0").reset(seed=0)[0])
os._exit(0)
"""
_COMMANDS = {
    "fogplan --help": (*FOGPLAN, "--help"),
    "imports, reset and first action": (sys.executable, "-c", _FIRST_ACTION),
}


def measure(settings: Settings) -> list[Row]:
    rows = []
    for name, command in _COMMANDS.items():
        _warm_up, *runs = (time_command(*command) for _ in range(4))
        wall, cpu = map(median, zip(*runs, strict=True))
        rows.append({"what": name, "seconds": wall, "cpu_seconds": cpu})
    return rows


def time_command(*command: str, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Seconds by the clock, and of CPU over the command's processes."""
    started, cpu = time.perf_counter(), children_cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=env)
    return time.perf_counter() - started, children_cpu() - cpu


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
