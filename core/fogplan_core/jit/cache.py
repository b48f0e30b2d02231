"""Numba's disk cache, changed so that a bad file costs a compilation, never an error or stale code."""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_SEAL_BYTES = hashlib.sha256().digest_size
# By name, which before Numba 0.62 begins with an underscore.
_LOCATORS = {kind.__name__.lstrip("_"): kind for kind in caching.CacheImpl._locator_classes}
_USER_PROVIDED, _USER_WIDE = _LOCATORS["UserProvidedCacheLocator"], _LOCATORS["UserWideCacheLocator"]
_InTree: Any = _LOCATORS["InTreeCacheLocator"]


class _SealedFiles(caching.IndexDataCacheFile):
    """One kernel's files in one folder.

    Numba writes the index before the data and numbers data files by turn, so an index may point at code
    for other sources or other argument types. So each data file holds its key, and a digest.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        # A damaged pickle can raise anything.
        with suppress(Exception):
            index = super()._load_index()
            return {key: name for key, name in index.items() if Path(self._data_path(name)).is_file()}
        return {}

    def _load_data(self, name: str) -> Any:
        sealed = Path(self._data_path(name)).read_bytes()
        content = sealed[:-_SEAL_BYTES]
        return pickle.loads(content) if sealed == self._seal(content) else None

    def _dump(self, value: Any) -> bytes:
        return self._seal(super()._dump(value))

    def _seal(self, content: bytes) -> bytes:
        return content + hashlib.sha256(self._source_stamp + content).digest()


class _NowhereWritable(_InTree):
    """The last resort when no folder can be written: the code is compiled, and not saved."""

    def ensure_cache_path(self) -> None:
        pass


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = (*caching.CacheImpl._locator_classes, _NowhereWritable)


class KernelCache(caching.FunctionCache):
    """Writes where Numba would, and also reads the folders that Numba passes over as read-only."""

    _impl_class = _Results

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name, stamp = self._impl.filename_base, _stamp(function.__module__.partition(".")[0])
        self._cache_file = _SealedFiles(self.cache_path, name, stamp)
        self._read_only = [_SealedFiles(folder, name, stamp) for folder in _read_only_folders(function)]

    def _load_overload(self, signature: Any, context: Any) -> Any:
        key = self._index_key(signature, context.codegen())
        for files in (self._cache_file, *self._read_only):
            if data := files.load(key):
                return self._impl.rebuild(context, data)
        return None

    def _guard_against_spurious_io_errors(self) -> AbstractContextManager[None]:
        return suppress(OSError)


def _read_only_folders(function: Callable[..., Any]) -> list[str]:
    locators = _USER_PROVIDED, _InTree, _USER_WIDE
    folders = [locator(function, inspect.getfile(function)).get_cache_path() for locator in locators]
    # Without NUMBA_CACHE_DIR, the first is relative to the working folder.
    return [folder for folder in folders[not numba.config.CACHE_DIR :] if not os.access(folder, os.W_OK)]


@cache
def _stamp(package: str) -> bytes:
    """Numba stamps a kernel with its own file alone, but callees and constants are compiled into it."""
    settings = f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode()
    return hashlib.sha256(settings + _digest("fogplan_core") + _digest(package)).digest()


@cache
def _digest(package: str) -> bytes:
    first = Path(inspect.getfile(sys.modules[package]))
    sources = sorted(first.parent.rglob("*.py")) if first.stem == "__init__" else [first]
    return b"".join(hashlib.sha256(source.read_bytes()).digest() for source in sources)
