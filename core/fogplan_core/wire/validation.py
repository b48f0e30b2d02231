"""Checks that the decoders share. Each names a field of its own message, and callers prefix the path."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_STEP

Part = TypeVar("Part", bound=Message)
Member = TypeVar("Member", bound=IntEnum)

# Enough for two maps of the greatest size. A hostile message can take 70 times its size once parsed.
MAX_ITEM_BYTES = 1 << 20


def parse(kind: type[Part], data: bytes, field: str) -> Part:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput(field, f"these bytes are not a {kind.DESCRIPTOR.full_name}") from None


def parse_item(kind: type[Part], data: bytes, field: str = "request") -> Part:
    """Parse one step's message, after a check of its size, since parsing costs time and memory."""
    if len(data) > MAX_ITEM_BYTES:
        raise InvalidInput(field, f"{len(data)} bytes for one step, but the limit is {MAX_ITEM_BYTES}")
    return parse(kind, data, field)


def under(path: str, error: InvalidInput) -> InvalidInput:
    """The same error, with `path` before its field."""
    return InvalidInput(f"{path}.{error.field}", error.problem)


@contextmanager
def field_path(path: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise under(path, error) from None


def within(field: str, value: int, low: int, high: int) -> int:
    if low <= value <= high:
        return value
    raise InvalidInput(field, f"{value} is not from {low} to {high}")


def count(field: str, value: int) -> int:
    """A number from 0 to MAX_STEP."""
    return within(field, value, 0, MAX_STEP)


def member(field: str, kind: type[Member], value: int) -> Member:
    try:
        return kind(value)
    except ValueError:
        raise InvalidInput(field, f"{value} is not a known {kind.__name__}") from None


def at_most(field: str, items: Sized, limit: int) -> None:
    if len(items) > limit:
        raise InvalidInput(field, f"its length is {len(items)}, but the limit is {limit}")
