"""Caches for the parts of a message that come back step after step."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_CAPACITY, _MIN_WEIGHT = 4 << 20, 1024


class SizedCache(Generic[Value]):
    """Caches a decoder's results. Its keys come from callers, so it is bounded in bytes, not in entries.

    It has two generations. When the recent one is full it becomes the earlier one, whose entries are dropped
    unless they are used again. `weigh` gives a value's size in addition to that of its key.
    """

    def __init__(self, decode: Callable[..., Value], weigh: Callable[[Value], int] = lambda _: 0) -> None:
        self._decode, self._weigh, self._weight = decode, weigh, 0
        self._recent: dict[tuple[Any, ...], Value] = {}
        self._earlier: dict[tuple[Any, ...], Value] = {}

    def __call__(self, *key: Any) -> Value:
        value = self._recent.get(key)
        if value is None:
            value = self._earlier.get(key) or self._decode(*key)
            size = sum(len(part) for part in key if isinstance(part, bytes | str)) + self._weigh(value)
            self._weight += max(size, _MIN_WEIGHT)
            if self._weight > _CAPACITY:
                self._earlier, self._recent, self._weight = self._recent, {}, 0
            self._recent[key] = value
        return value


def by_identity(work: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """Cache a function by the identity of its argument, for arguments that are slow to hash."""
    known: dict[int, tuple[Key, Value]] = {}

    def cached(key: Key) -> Value:
        if (entry := known.get(id(key))) is None:
            if len(known) >= _CAPACITY // _MIN_WEIGHT:
                known.clear()
            # Holding the key keeps its id from being used again.
            entry = known[id(key)] = key, work(key)
        return entry[1]

    return cached
