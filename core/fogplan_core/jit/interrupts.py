"""Ctrl-C around compiled code.

Python raises KeyboardInterrupt in whatever bytecode runs next. Numba runs some where it expects no error:
while it boxes a result, and in LLVM's callbacks. Both are kept clear here.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, compiler, event, pythonapi, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload


def check_signals() -> None:
    """In a kernel, raise what a waiting signal would. It takes the GIL, so call it milliseconds apart."""


def _check_signals(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        check = api._get_function(ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals")
        gil = api.gil_ensure()
        raised = cgutils.is_not_null(builder, builder.call(check, []))
        api.gil_release(gil)
        with cgutils.if_unlikely(builder, raised):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


_compiled_check = intrinsic(_check_signals)
overload(check_signals)(lambda: lambda: _compiled_check())


class _BoxesInC(pythonapi.PythonAPI):
    """Boxes arrays and tuples, named or not, without running bytecode."""

    def from_native_return(self, kind: Any, value: Any, constants: Any) -> Any:
        self._constants = constants
        # Numba would unpickle the class of each array, in Python.
        self.serialize_object, self.unserialize = lambda thing: thing, self._constant
        try:
            return self._box(kind, value)
        finally:
            del self.serialize_object, self.unserialize

    def _constant(self, thing: object) -> Any:
        reference = self._constants.read_const(self._constants.add_const(thing))
        self.incref(reference)
        return reference

    def _box(self, kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.BaseTuple):
            return self.from_native_value(kind, value, self._constants)
        items = self.tuple_new(len(kind))
        for index, item in enumerate(kind):
            self.tuple_setitem(items, index, self._box(item, self.builder.extract_value(value, index)))
        if not isinstance(kind, types.BaseNamedTuple):
            return items
        # The class's own __new__ is Python.
        parts = [self._constant(tuple.__new__), self._constant(kind.instance_class), items]
        named = self.call_function_objargs(parts[0], parts[1:])
        for part in parts:
            self.decref(part)
        return named


class Pipeline(compiler.Compiler):
    def define_pipelines(self) -> Any:
        # The context is this compilation's own copy, so other users of Numba are not touched.
        context = self.state.targetctx
        context.get_python_api = lambda builder: _BoxesInC(context, builder)
        return super().define_pipelines()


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
