"""Runs an entry as plain Python, under NUMBA_DISABLE_JIT=1, so that a debugger can step through it."""

import ctypes
from collections.abc import Callable
from typing import Any, get_type_hints

from fogplan_core.record import Layout, Record, layout_of


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The entry, with its arguments converted as the compiled one converts them."""
    hints = get_type_hints(function, include_extras=True)
    layouts = [layout_of(hint) for name, hint in hints.items() if name != "return"]

    def call(*arguments: Any) -> Any:
        return function(*(_converted(*each) for each in zip(layouts, arguments, strict=True)))

    return call


def _converted(layout: Layout, given: Any) -> Any:
    """A buffer as the record or the ctypes array that `layout` says, or a NumPy number as a Python one."""
    if layout.length is not None:
        item = ctypes.c_size_t if layout.linked else layout.item
        array = _view(item * (memoryview(given).nbytes // ctypes.sizeof(item)), given)
        return [layout.item.from_address(address) for address in array] if layout.linked else array
    if issubclass(layout.item, Record):
        return given if isinstance(given, layout.item) else _view(layout.item, given)
    return {ctypes.c_bool: bool, ctypes.c_float: float}.get(layout.item, int)(given)


def _view(kind: Any, buffer: Any) -> Any:
    # ctypes cannot view read-only memory, and no kernel writes to it.
    return kind.from_buffer_copy(buffer) if memoryview(buffer).readonly else kind.from_buffer(buffer)
