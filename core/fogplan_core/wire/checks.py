"""What the decoders share. Each names a field from its own message, and its caller adds the path."""

from collections.abc import Callable, Sized
from enum import IntEnum
from functools import lru_cache
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_COORDINATE
from fogplan_core.world.tiles import (
    COLOUR_COUNT,
    EMPTY,
    KIND_COUNT,
    NOTHING,
    OBSTACLE,
    PORTABLE,
    UNSEEN,
    tile_of,
)

Part = TypeVar("Part", bound=Message)
Value = TypeVar("Value")
Member = TypeVar("Member", bound=IntEnum)

TILES = bytes(
    [UNSEEN, NOTHING]
    + [tile_of(kind, c) for kind in range(EMPTY + 1, KIND_COUNT) for c in range(COLOUR_COUNT)]
)
HANDS = frozenset(tile for tile in TILES if (PORTABLE | 1 << EMPTY | 1 << OBSTACLE) >> (tile >> 3) & 1)

# Builds a NamedTuple from a tuple of all its fields, in a third of its constructor's time.
record: Callable[[type[Value], tuple[Any, ...]], Value] = tuple.__new__  # type: ignore[assignment]

# The largest valid request, with two charts of the greatest size, is under this.
MAX_ITEM_BYTES = 1 << 20
_LONGEST_REMEMBERED = 512


def parse(kind: type[Part], data: bytes, field: str) -> Part:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput(field, f"these bytes are not a {kind.DESCRIPTOR.full_name}") from None


def parse_item(kind: type[Part], data: bytes) -> Part:
    """A parser spends time and memory on each tiny part, so the size comes first."""
    if len(data) > MAX_ITEM_BYTES:
        raise InvalidInput("request", f"{len(data)} bytes for one step, but the limit is {MAX_ITEM_BYTES}")
    return parse(kind, data, "request")


def remembered(kind: type[Part]) -> Callable[[Callable[[Part], Value]], Callable[[Part], Value]]:
    """Caches a decoder by its message's bytes, for small parts that come back step after step."""

    def decorate(decode: Callable[[Part], Value]) -> Callable[[Part], Value]:
        from_bytes = lru_cache(maxsize=4096)(lambda data: decode(kind.FromString(data)))

        def decode_or_recall(message: Part) -> Value:
            data = message.SerializeToString()
            return from_bytes(data) if len(data) <= _LONGEST_REMEMBERED else decode(message)

        return decode_or_recall

    return decorate


def under(path: str, error: InvalidInput) -> InvalidInput:
    return InvalidInput(f"{path}.{error.field}", error.problem)


def within(field: str, value: int, low: int, high: int) -> int:
    if low <= value <= high:
        return value
    raise InvalidInput(field, f"{value} is not from {low} to {high}")


def coordinate(field: str, value: int) -> int:
    return within(field, value, -MAX_COORDINATE, MAX_COORDINATE)


def member(field: str, kind: type[Member], value: int) -> Member:
    try:
        return kind(value)
    except ValueError:
        raise InvalidInput(field, f"{value} is not a known {kind.__name__}") from None


def at_most(field: str, items: Sized, limit: int) -> None:
    if len(items) > limit:
        raise InvalidInput(field, f"its length is {len(items)}, but the limit is {limit}")


def check_tiles(field: str, tiles: bytes, width: int, height: int) -> None:
    if len(tiles) != width * height:
        raise InvalidInput(field, f"{len(tiles)} bytes for {width} x {height} cells")
    if strangers := tiles.translate(None, TILES):
        raise InvalidInput(field, f"{strangers[0]} is not a tile")


def held(field: str, tile: int) -> int:
    if tile in HANDS:
        return tile
    raise InvalidInput(field, f"tile {tile} cannot be in a hand")
