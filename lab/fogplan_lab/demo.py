"""`make demo`: real episodes, planned by the three services, each a process of its own."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from fogplan_lab.servers import FOGPLAN, cluster

_WATCHED = "MiniGrid-BlockedUnlockPickup-v0"
_SCORED = (
    "MiniGrid-DoorKey-16x16-v0",
    "MiniGrid-UnlockPickup-v0",
    "MiniGrid-MultiRoom-N6-v0",
    "MiniGrid-LavaCrossingS9N2-v0",
    "MiniGrid-FourRooms-v0",
    "BabyAI-GoToObj-v0",
    "BabyAI-BossLevel-v0",
)


def _demonstrate() -> int:
    print("Starting the services. The first start compiles their kernels, in about a minute.", flush=True)
    with ExitStack() as running:
        with Progress(SpinnerColumn(), "starting", TimeElapsedColumn(), transient=True) as progress:
            progress.add_task("")
            servers = running.enter_context(cluster())
        for name, (server,) in servers._asdict().items():
            print(f"  {name[:-1]:8} {server.address}  pid {server.process.pid}", flush=True)
        remote = {**os.environ, "FOGPLAN_CONNECT": servers.address}
        for command in (
            ("run", _WATCHED, "--watch"),
            ("eval", *_SCORED, "--episodes", "10", "--workers", "1"),
        ):
            print("\n$ fogplan", *command, "--connect", servers.address, flush=True)
            if status := subprocess.call([*FOGPLAN, *command], env=remote):
                return status
    print("\nAll three services have stopped.")
    return 0


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    sys.exit(_demonstrate())
