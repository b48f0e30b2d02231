"""Tells the user that a compilation has begun, since it takes long enough to look like a hang.

The notice is a warning of the standard `logging` module. Python prints it on standard error, unless the
program has a handler of its own, as the servers do.
"""

import atexit
import logging
import multiprocessing
import os
import tempfile
from functools import cache
from pathlib import Path

LOGGER = logging.getLogger("fogplan.compiler")


@cache
def announce_compilation() -> None:
    """Give the notice at most once in this process, and once among a process and its workers."""
    if _is_first_of_its_pool():
        LOGGER.warning(
            "fogplan is compiling its planner, which takes up to a minute. "
            "This happens once: later runs load it from a cache."
        )


def _is_first_of_its_pool() -> bool:
    """Workers all miss the cache at the same time, so the one that creates a marker file speaks for all."""
    parent = multiprocessing.parent_process()
    if parent is None and not multiprocessing.active_children():
        return True
    try:
        marker = Path(tempfile.gettempdir(), f"fogplan-compiling-{parent.pid if parent else os.getpid()}")
        marker.touch(exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    atexit.register(marker.unlink, missing_ok=True)
    return True
