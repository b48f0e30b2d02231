"""Batches that fit in a message."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.wire.checks import Part, parse_item, raw_items, under

Item = TypeVar("Item")


def split(
    items: Sequence[Item], encode: Callable[[Sequence[Item]], bytes]
) -> Iterator[tuple[Sequence[Item], bytes]]:
    """The items in order, in runs that are each within the limits, with each run's bytes."""
    if len(items) <= MAX_BATCH:
        data = encode(items)
        if len(data) <= MAX_MESSAGE_BYTES or len(items) == 1:
            yield items, data
            return
    half = len(items) // 2
    yield from split(items[:half], encode)
    yield from split(items[half:], encode)


def decode_all(field: str, data: bytes, kind: type[Part], decode: Callable[[Part], Item]) -> list[Item]:
    """The items of a batch request. One that is bad fails them all."""
    raw = raw_items(field, data)
    items: list[Item] = []
    try:
        for item in raw:
            items.append(decode(parse_item(kind, item)))
    except InvalidInput as error:
        raise under(f"{field}[{len(items)}]", error) from None
    return items
