"""The one way code is compiled here: Numba without the GIL, with a cache that never goes stale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import types

from fogplan_core.jit.cache import KernelCache
from fogplan_core.jit.interrupts import Pipeline, check_signals, interrupted_between_passes

__all__ = ["check_signals", "kernel", "wide"]

Function = TypeVar("Function", bound=Callable[..., Any])

# Reads an array item in a kernel. Numba's `int` keeps a byte unsigned, which then mixes to a float.
wide = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It may use the code of its own package and of fogplan_core."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, error_model="numpy", pipeline_class=Pipeline)(
        function
    )
    if numba.config.DISABLE_JIT:
        return function
    compiled._cache = KernelCache(function)
    compiled.compile = interrupted_between_passes()(compiled.compile)

    # Numba would compile a callee once more for every constant that is passed to it.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve([types.unliteral(arg) for arg in args], kws)
    return cast(Function, compiled)
