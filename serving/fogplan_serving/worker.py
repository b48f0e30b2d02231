"""A supervised server. Its standard input brings its settings, then leave to open its port.

Its standard output says how far it has come. When the input ends, the supervisor is gone.
"""

import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from importlib import import_module

from fogplan_core.errors import FogplanError
from fogplan_serving.dispatch import Service
from fogplan_serving.server import run_server
from fogplan_serving.settings import Settings

SERVING, FAILED = b"+", b"-"


def builder(name: str) -> Callable[[Settings], Service]:
    """The import is slow, so it waits until the ports have been claimed."""

    def build(settings: Settings) -> Service:
        service: Service = import_module(f"fogplan_{name}.service.server").build(settings)
        return service

    return build


def _work(name: str) -> None:
    # Unbuffered, since a thread that is blocked on a buffered stdin aborts the interpreter's exit.
    orders = open(0, "rb", buffering=0)  # noqa: SIM115
    settings, scratch = pickle.load(orders)
    may_open = threading.Event()

    def obey() -> None:
        while orders.read(1):
            may_open.set()
        os.kill(os.getpid(), signal.SIGTERM)
        shutil.rmtree(scratch, ignore_errors=True)

    def build_and_wait(settings: Settings) -> Service:
        service = builder(name)(settings)
        may_open.wait()
        return service

    threading.Thread(target=obey, name="orders", daemon=True).start()
    try:
        run_server(name, settings, build_and_wait, lambda: os.write(1, SERVING))
    except FogplanError as error:
        os.write(1, FAILED + str(error).encode())
        sys.exit(1)


if __name__ == "__main__":
    _work(sys.argv[1])
