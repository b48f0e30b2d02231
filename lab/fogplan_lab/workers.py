"""Run jobs on all cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from loky import cpu_count

from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_lab.episode import AgentSettings

if TYPE_CHECKING:
    from fogplan import Agent

Job = TypeVar("Job")
Result = TypeVar("Result")

# Enough queued jobs that one slow job does not leave the other workers idle.
_JOBS_PER_WORKER = 8
# Enough that no worker runs out while this process does a job of its own.
_JOBS_IN_HAND = 3


def core_count() -> int:
    """Those that affinity and a container's quota leave."""
    return int(cpu_count())


def check_shard(shard: int, shards: int) -> None:
    if shard >= shards:
        raise InvalidInput("shard", f"{shard} is not below the number of shards, {shards}")


def shared_agent(settings: AgentSettings, explains: bool = False) -> "Agent":
    """This process's agent for these settings, and for what their world file now says."""
    return _shared_agent(settings, explains, settings.world and _stamp(settings.world))


def _stamp(path: str) -> tuple[str, int] | None:
    return (os.path.abspath(path), os.stat(path).st_mtime_ns) if os.path.isfile(path) else None


@cache
def _shared_agent(settings: AgentSettings, explains: bool, stamp: object) -> "Agent":
    agent = settings.build_to_explain() if explains else settings.build()
    # The libraries' objects last as long as the process, and the collector would walk them over and over.
    gc.freeze()
    return agent


@contextmanager
def worker_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    # gRPC does not survive a fork.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise FogplanError("a worker process died") from error
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None, joining: bool = False
) -> Generator[Result, None, None]:
    """`map`, on `workers` processes or one for each core. `jobs` is read only a little ahead.

    With `joining`, this process is one of them, which saves a start. That suits short jobs only, since
    none is handed out while it works.
    """
    workers = workers or core_count()
    if workers == 1:
        yield from map(work, jobs)
        return
    others = workers - joining
    running: deque[Future[Result]] = deque()
    with worker_pool(others) as pool:
        for job in jobs:
            if joining and sum(not each.done() for each in running) >= others * _JOBS_IN_HAND:
                running.append(Future())
                running[-1].set_result(work(job))
            else:
                running.append(pool.submit(work, job))
            if len(running) == workers * _JOBS_PER_WORKER:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def wait_and_exit() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_exit, daemon=True).start()
