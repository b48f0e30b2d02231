"""Real server processes on loopback, for the demo, the benchmark and the tests."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self

from fogplan_core.errors import FogplanError
from fogplan_serving.reservation import Reservation

FOGPLAN = (sys.executable, "-m", "fogplan_cli")
SERVE = (*FOGPLAN, "serve")
# A first start compiles the kernels.
_LONGEST_START = 300


def free_address() -> str:
    claim = Reservation("listen", "0")
    claim.release()
    return claim.address


class Server:
    """A process that logs as `fogplan serve` does. It inherits none of the caller's FOGPLAN_* settings."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FOGPLAN_")}
        self._command, self._variables = command, inherited | dict(variables or {})
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.start()

    def start(self) -> None:
        self._log.seek(0)
        self._log.truncate()
        self.process = subprocess.Popen(self._command, env=self._variables, stderr=self._log)

    @property
    def output(self) -> str:
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    @property
    def cpu_clock(self) -> int:
        """Linux's number for the CPU clock of the process, as clock_getcpuclockid gives it."""
        if sys.platform != "linux":
            raise FogplanError("this benchmark reads other processes' CPU clocks, which needs Linux")
        return ~self.process.pid << 3 | 2

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def wait(self) -> Self:
        """Block until the process is serving, and set `address` and `metrics`."""
        give_up_at = time.monotonic() + _LONGEST_START
        while self.process.poll() is None and time.monotonic() < give_up_at:
            for event in self.events("serving") + self.events("ready"):
                if event["pid"] == self.process.pid:
                    self.address: str = event["address"]
                    self.metrics: str = event["metrics"]
                    return self
            time.sleep(0.02)
        raise FogplanError(f"a server did not start: {self.output}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        self.process.send_signal(signal.SIGCONT)
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._log:
            self.stop()


class Cluster(NamedTuple):
    planners: list[Server]
    rankers: list[Server]
    monitors: list[Server]

    @property
    def address(self) -> str:
        return ",".join(planner.address for planner in self.planners)

    @property
    def servers(self) -> list[Server]:
        return [*self.planners, *self.rankers, *self.monitors]


@contextmanager
def cluster(
    replicas: int = 1, flags: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> Iterator[Cluster]:
    """Each service as `replicas` processes, which come back on the same ports when started again."""
    with ExitStack() as running:
        claims = [Reservation("listen", "0") for _ in range(3 * replicas)]
        planners, rankers, monitors = ([claim.address for claim in claims[i::3]] for i in range(3))
        for claim in claims:
            claim.release()

        def start(name: str, addresses: list[str], *own: str) -> list[Server]:
            commands = [
                [*SERVE, name, "--listen", address, "--metrics", "0", *own, *flags] for address in addresses
            ]
            return [running.enter_context(Server(command, variables)) for command in commands]

        servers = Cluster(
            start("planner", planners, "--ranker", ",".join(rankers), "--monitor", ",".join(monitors)),
            start("ranker", rankers),
            start("monitor", monitors),
        )
        for server in servers.servers:
            server.wait()
        yield servers
