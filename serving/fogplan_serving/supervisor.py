"""Runs servers as spawned processes: opens them in order, restarts the dead, and leaves none behind."""

import itertools
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import TypeAlias

from prometheus_client import CollectorRegistry, multiprocess

from fogplan_core.errors import FogplanError
from fogplan_serving.address import UNIX
from fogplan_serving.dispatch import Service
from fogplan_serving.logs import log, start_logging
from fogplan_serving.metrics import serve_metrics
from fogplan_serving.reservation import hold_for_workers
from fogplan_serving.server import Probe
from fogplan_serving.settings import Settings
from fogplan_serving.worker import run_worker

# A stage's servers open once those of the stages before it serve. The last stage faces the clients.
Stages: TypeAlias = Sequence[Sequence[Settings]]

_LONGEST_PAUSE = 10.0
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGINT", "SIGHUP")]
# Not a fork, which gRPC does not survive.
_SPAWN = multiprocessing.get_context("spawn")


class _Child:
    """One supervised process, which is restarted with exponential backoff."""

    def __init__(self, settings: Settings, build: Callable[[Settings], Service], scratch: str) -> None:
        self._settings = settings.model_copy(update={"metrics": None, "probe": None})
        self._build, self._scratch = build, scratch
        self._pause, self._restart_at, self._cause = 0.0, 0.0, ""
        self.process: BaseProcess | None = None
        self.serving = self._may_open = False

    def poll(self, may_open: bool, may_restart: bool) -> None:
        """Start the process if it is due, exchange messages with it, and notice if it has exited."""
        if self.process is None:
            if time.monotonic() >= self._restart_at:
                self._spawn()
            return
        status = self.process.exitcode
        with suppress(EOFError, ConnectionError):
            self._exchange_messages(may_open)
        if status is None:
            return
        name = self._settings.name
        if not may_restart and status > 0:
            raise FogplanError(self._cause or f"the {name} failed to start, with status {status}")
        log.error(
            "restarting a worker", worker=name, worker_pid=self.process.pid, status=status, cause=self._cause
        )
        self.reap(0)
        self._restart_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE)

    def _spawn(self) -> None:
        self._pipe, theirs = _SPAWN.Pipe()
        self.process = _SPAWN.Process(
            target=run_worker, args=(self._settings, self._build, theirs, self._scratch)
        )
        with theirs:
            self.process.start()

    def _exchange_messages(self, may_open: bool) -> None:
        if self._pipe.poll():
            self._cause = self._pipe.recv() or ""
            if not self._cause:
                self.serving, self._pause = True, 0.0
        elif may_open and not self._may_open:
            self._may_open = True
            self._pipe.send(None)

    def reap(self, timeout: float) -> None:
        if self.process is not None:
            self.process.join(max(timeout, 0))
            self.process.kill()
            self.process.join()
            self._pipe.close()
            multiprocess.mark_process_dead(self.process.pid, self._scratch)  # type: ignore[no-untyped-call]
        self.process, self.serving, self._may_open, self._cause = None, False, False, ""


def supervise(
    settings: Settings,
    build: Callable[[Settings], Service],
    arrange: Callable[[str, Callable[[], str]], Stages],
) -> None:
    """Run the servers that `arrange` returns until a signal stops them.

    `arrange` gets the clients' address, and a function that allocates an address for an inner server.
    Each process calls `build` on its own settings, so `build` must be picklable.
    """
    start_logging("supervisor", settings.log_level)
    stopping: list[bool] = []
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.append(True))
    address = hold_for_workers("listen", settings.listen)
    probe = Probe(settings.probe) if settings.probe else None

    with tempfile.TemporaryDirectory(prefix="fogplan-") as scratch:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, scratch)  # type: ignore[no-untyped-call]
        metrics = settings.metrics and serve_metrics(settings.metrics, settings.tls, registry)
        arranged = arrange(address, _inner_addresses(settings, scratch))
        stages = [[_Child(each, build, scratch) for each in stage] for stage in arranged]
        started = False
        try:
            while not stopping:
                if _poll_all(stages, started) and not started:
                    started = True
                    log.info("ready", address=address, metrics=metrics)
                if probe:
                    probe.report(any(child.serving for child in stages[-1]))
                time.sleep(0.05)
        finally:
            for children in reversed(stages):
                _stop(children, settings.grace + 2)


def _inner_addresses(settings: Settings, scratch: str) -> Callable[[], str]:
    if not settings.tls_cert:
        return lambda: hold_for_workers("listen", "0")
    # The certificate is for the public address only. Sockets in a private folder protect the inner calls.
    numbers = itertools.count()
    return lambda: f"{UNIX}{scratch}/{next(numbers)}"


def _poll_all(stages: list[list[_Child]], started: bool) -> bool:
    """Poll every process. Returns whether all are serving."""
    serving = True
    for children in stages:
        for child in children:
            child.poll(started or serving, started)
        serving &= all(child.serving for child in children)
    return serving


def _stop(children: list[_Child], timeout: float) -> None:
    give_up_at = time.monotonic() + timeout
    for child in children:
        if child.process:
            child.process.terminate()
    for child in children:
        child.reap(give_up_at - time.monotonic())
