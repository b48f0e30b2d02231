"""Caches for the parts of a message that come back step after step."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_ROOM, _LEAST_WEIGHT = 4 << 20, 1024


class SizedCache(Generic[Value]):
    """For a decoder. Its keys come from callers, so it is bounded by their size, not their number.

    It keeps what has been used since its room was last filled, and what was used in the spell before.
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
            self._weight += max(size, _LEAST_WEIGHT)
            if self._weight > _ROOM:
                self._earlier, self._recent, self._weight = self._recent, {}, 0
            self._recent[key] = value
        return value


def by_identity(work: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """A cache for values that are slow to hash and compare, and come back as the very same object."""
    known: dict[int, tuple[Key, Value]] = {}

    def recalled(key: Key) -> Value:
        if (entry := known.get(id(key))) is None:
            if len(known) >= _ROOM // _LEAST_WEIGHT:
                known.clear()
            # Holding the key keeps its id from being used again.
            entry = known[id(key)] = key, work(key)
        return entry[1]

    return recalled
