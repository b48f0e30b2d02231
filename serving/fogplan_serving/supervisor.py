"""Runs servers as spawned processes: starts them in order, restarts the dead, and leaves none behind."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

from prometheus_client import CollectorRegistry, multiprocess

from fogplan_core.errors import FogplanError
from fogplan_serving.address import UNIX
from fogplan_serving.logs import log, start_logging
from fogplan_serving.metrics import serve_metrics
from fogplan_serving.reservation import Reservation
from fogplan_serving.server import STOP_SIGNALS, Probe
from fogplan_serving.settings import Settings
from fogplan_serving.tls import Tls
from fogplan_serving.worker import FAILED, SERVING

_PLANNERS_PER_RANKER = 4
_LONGEST_PAUSE = 10.0


class _Child:
    def __init__(self, name: str, settings: Settings, scratch: str) -> None:
        self.name, self._settings, self._scratch = name, settings, scratch
        self._pause, self._restart_at, self._cause = 0.0, 0.0, ""
        self.process: subprocess.Popen[bytes] | None = None
        self.serving = self._may_open = False

    def tend(self, may_open: bool, may_restart: bool) -> None:
        if self.process is None:
            if time.monotonic() >= self._restart_at:
                self._spawn()
            return
        assert self.process.stdout
        status = self.process.poll()
        report = self.process.stdout.read() or b""
        if report.startswith(FAILED):
            self._cause = report[1:].decode()
        if status is not None:
            cause, self._cause = self._cause, ""
            if not may_restart and status > 0:
                raise FogplanError(cause or f"the {self.name} failed to start, with status {status}")
            log.error(
                "restarting a worker",
                worker=self.name,
                worker_pid=self.process.pid,
                status=status,
                cause=cause,
            )
            self.reap(0)
            self._restart_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE)
        elif report == SERVING:
            self.serving, self._pause = True, 0.0
        elif may_open and not self._may_open:
            self._may_open = True
            self._tell(b"!")

    def _spawn(self) -> None:
        # Not a fork, which gRPC does not survive.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fogplan_serving.worker", self.name],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PROMETHEUS_MULTIPROC_DIR": self._scratch},
        )
        assert self.process.stdout
        os.set_blocking(self.process.stdout.fileno(), False)
        self._tell(pickle.dumps((self._settings, self._scratch)))

    def _tell(self, message: bytes) -> None:
        assert self.process and self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(message)

    def reap(self, patience: float) -> None:
        if self.process is not None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
            with self.process:
                self.process.kill()
            multiprocess.mark_process_dead(self.process.pid, self._scratch)  # type: ignore[no-untyped-call]
        self.process, self.serving, self._may_open = None, False, False


def supervise(service: str | None, settings: Settings, workers: int) -> None:
    """`workers` processes share the port. With no `service`, they are planners, with the rest behind."""
    start_logging("supervisor", settings.log_level)
    stopping = []
    for number in (*STOP_SIGNALS, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.append(True))
    claims = [Reservation("listen", settings.listen)]
    probe = Probe(settings.probe) if settings.probe else None
    shared = replace(settings, listen=claims[0].address, shares_port=True, metrics=None, probe=None)

    with tempfile.TemporaryDirectory(prefix="fogplan-") as scratch:
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, scratch)  # type: ignore[no-untyped-call]
        metrics = settings.metrics and serve_metrics(settings.metrics, settings.tls, registry)
        back: list[_Child] = []
        if service:
            front = [_Child(service, shared, scratch) for _ in range(workers)]
        else:
            front, back = _all_three(shared, workers, scratch, claims)
        started = False
        try:
            while not stopping:
                # Nothing opens, or logs, until the ranker has accepted its model and device.
                ranked = started or all(child.serving for child in back if child.name == "ranker")
                for child in back:
                    child.tend(ranked or child.name == "ranker", started)
                backed = all(child.serving for child in back)
                for child in front:
                    child.tend(backed, started)
                if probe:
                    probe.report(any(child.serving for child in front))
                if not started and all(child.serving for child in front):
                    started = True
                    log.info("ready", address=shared.listen, metrics=metrics)
                time.sleep(0.05)
        finally:
            for children in (front, back):
                _stop(children, settings.grace + 2)


def _all_three(
    shared: Settings, workers: int, scratch: str, claims: list[Reservation]
) -> tuple[list[_Child], list[_Child]]:
    """A shared port balances only connections, so each planner gets a monitor of its own."""
    front: list[_Child] = []
    back: list[_Child] = []

    def behind(name: str) -> str:
        if shared.tls.cert:
            # The certificate names the outside address. A private folder keeps these hops as closed.
            address = f"{UNIX}{scratch}/{len(back)}"
        else:
            claims.append(Reservation(name, "0"))
            address = claims[-1].address
        back.append(_Child(name, replace(shared, listen=address, tls=Tls()), scratch))
        return address

    for index in range(workers):
        if index % _PLANNERS_PER_RANKER == 0:
            ranker = behind("ranker")
        settings = replace(shared, ranker=ranker, monitor=behind("monitor"), upstream_tls=Tls())
        front.append(_Child("planner", settings, scratch))
    return front, back


def _stop(children: list[_Child], patience: float) -> None:
    give_up_at = time.monotonic() + patience
    for child in children:
        if child.process:
            child.process.terminate()
    for child in children:
        child.reap(give_up_at - time.monotonic())
