"""A cache for decoders, whose keys come from callers: it is bounded by their size, not their number."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_ROOM, _LEAST_WEIGHT = 4 << 20, 1024


class Recall(Generic[Value]):
    """Keeps what has been used since its room was last filled, and what was used in the spell before."""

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
