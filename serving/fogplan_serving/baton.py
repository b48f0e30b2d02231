"""Lets one large call at a time run Python.

The thread that admits and refuses calls needs the GIL several times for each. Against one busy thread it
keeps up with ten times the load; against eight, refusals queue for seconds.
"""

import threading
import time

# A call that runs longer is most likely in a kernel, without the GIL, and holds the others up no further.
_LONGEST_TURN = 0.1

_changed = threading.Condition(threading.Lock())
_holder: int | None = None
_since = 0.0


def take() -> None:
    global _holder, _since
    with _changed:
        while _holder is not None and (left := _since + _LONGEST_TURN - time.monotonic()) > 0:
            _changed.wait(left)
        _holder, _since = threading.get_ident(), time.monotonic()


def drop() -> bool:
    """Whether this thread had it. One that is about to wait drops it, and takes it again afterwards."""
    global _holder
    if _holder is None:
        return False
    with _changed:
        if _holder != threading.get_ident():
            return False
        _holder = None
        _changed.notify()
    return True
