"""The one way code is compiled here: Numba without the GIL, with a cache that never goes stale."""

import contextlib
import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, types

Function = TypeVar("Function", bound=Callable[..., Any])

# Reads an array item in a kernel. Numba's `int` keeps a byte unsigned, which then mixes to a float.
wide = cast(Callable[[Any], int], np.int64)

_OWN_IMPORT = re.compile(rb"^from (fogplan_\w+\.[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Its module takes names by `from fogplan_x.module import name`."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, error_model="numpy")(function)
    if numba.config.DISABLE_JIT:
        return function

    # Numba raises this when no folder is writable; each process then compiles for itself.
    with contextlib.suppress(RuntimeError):
        disk = caching.FunctionCache(function)
        # Numba stamps a kernel with its own file alone, but callees and constants are compiled into it.
        stamp = _sources_digest(function.__module__), numba.config.BOUNDSCHECK
        disk._cache_file = caching.IndexDataCacheFile(disk.cache_path, disk._impl.filename_base, stamp)
        compiled._cache = disk

    # Numba would compile a callee once more for every constant that is passed to it.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve([types.unliteral(arg) for arg in args], kws)
    return cast(Function, compiled)


@cache
def _sources_digest(module: str) -> bytes:
    """A digest of the module's source and, transitively, of the fogplan modules that it imports."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = [name.decode() for name in _OWN_IMPORT.findall(source)]
    parts = [_sources_digest(name) for name in imported if name in sys.modules]
    return hashlib.sha256(b"".join([source, *parts])).digest()
