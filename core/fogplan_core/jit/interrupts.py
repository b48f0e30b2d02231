"""Defers Ctrl-C while compiling, since an exception in one of LLVM's Python callbacks would be lost."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock


class _HeldSignal(event.Listener):
    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler, self._waiting = handler, False

    def hold(self, *signal: object) -> None:
        self._waiting = True

    def deliver(self, *event: object) -> None:
        if self._waiting:
            self._waiting = False
            self._handler(signal.SIGINT, None)

    on_start = on_end = deliver


@contextmanager
def interrupted_between_passes() -> Iterator[None]:
    """Hold Ctrl-C back while a kernel is loaded or compiled, until the compiler's next pass."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held = _HeldSignal(handler)
    with global_compiler_lock, event.install_listener("numba:run_pass", held):
        signal.signal(signal.SIGINT, held.hold)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            held.deliver()
