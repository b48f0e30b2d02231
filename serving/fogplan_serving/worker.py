"""The main function of a supervised server process.

It builds its service and waits for the supervisor's message before it opens its port. It then sends the
supervisor None once it is serving, or else the reason that it failed.
"""

import multiprocessing
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

from fogplan_core.errors import FogplanError
from fogplan_serving.dispatch import Service
from fogplan_serving.server import run_server
from fogplan_serving.settings import Settings


def run_worker(
    settings: Settings, build: Callable[[Settings], Service], supervisor: Connection, scratch: str
) -> None:
    def build_and_wait(settings: Settings) -> Service:
        service = build(settings)
        supervisor.recv()
        return service

    threading.Thread(target=_stop_if_orphaned, args=(scratch,), name="orphan watch", daemon=True).start()
    try:
        run_server(settings, build_and_wait, lambda: supervisor.send(None), supervised=True)
    except FogplanError as error:
        supervisor.send(str(error))
        sys.exit(1)
    except (EOFError, ConnectionError):
        sys.exit(1)  # the supervisor is gone


def _stop_if_orphaned(scratch: str) -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor
    supervisor.join()
    shutil.rmtree(scratch, ignore_errors=True)
    signal.raise_signal(signal.SIGTERM)
