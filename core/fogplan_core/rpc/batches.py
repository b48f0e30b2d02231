"""Batches that fit in a message."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.wire.checks import at_most, under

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


def decode_all(field: str, messages: Any, decode: Callable[[Any], Item]) -> list[Item]:
    at_most(field, messages, MAX_BATCH)
    items: list[Item] = []
    try:
        for message in messages:
            items.append(decode(message))
    except InvalidInput as error:
        raise under(f"{field}[{len(items)}]", error) from None
    return items
