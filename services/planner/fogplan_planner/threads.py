"""Runs the parts of a large batch on several threads. The compiled step holds no GIL."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from fogplan_planner.slot import PlannerBatch

# With fewer slots than this, a thread costs more to wake than it saves.
MIN_SLOTS_PER_THREAD = 64


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_in_parts(
    work: Callable[[PlannerBatch], None], batch: PlannerBatch, threads: int, running: list[Future[None]]
) -> None:
    """Call `work` on each part of the batch, with the first part on this thread.

    The other parts' futures are added to `running`. If this raises, pass that list to `abandon`.
    """
    count = min(threads, batch.size // MIN_SLOTS_PER_THREAD)
    first, *others = (
        batch.part(batch.size * part // count, batch.size * (part + 1) // count) for part in range(count)
    )
    # The futures come first, so that a Ctrl-C inside `submit` leaves no thread that `abandon` cannot see.
    running += [Future() for _ in others]
    for future, part in zip(running, others, strict=True):
        _pool(os.getpid()).submit(_run_part, future, work, part)
    work(first)
    for future in running:
        future.result()


def abandon(running: list[Future[None]], stop: bytearray) -> None:
    """Stop the other threads through the byte that kernels poll, and wait until they have left the batch."""
    stop[0] = bool(running)
    wait([future for future in running if not future.cancel()])


def _run_part(future: Future[None], work: Callable[[PlannerBatch], None], part: PlannerBatch) -> None:
    if future.set_running_or_notify_cancel():
        try:
            work(part)
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(None)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="fogplan")
