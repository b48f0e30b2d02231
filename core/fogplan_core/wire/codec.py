"""Derives a protobuf conversion, with its checks, from the declarations of a belief's fields."""

import struct
from collections.abc import Collection, Sequence
from functools import partial
from itertools import starmap
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from google.protobuf.descriptor import FieldDescriptor

from fogplan_core.belief.schema import Bounds, Field, NoneAs, prefix_of, schema_of
from fogplan_core.errors import InvalidInput
from fogplan_core.wire.validation import at_most, under

Value = TypeVar("Value")


class Scope(NamedTuple):
    """The facts about a belief on which the bounds of its fields depend."""

    step: int
    tiles: bytes  # the numbers of the stock tiles and of the palette's


def _problem(value: int, bounds: Bounds, scope: Scope) -> str:
    """Why the value is not allowed, or "" if it is."""
    high = bounds.high if bounds.past_step is None else min(bounds.high, scope.step + bounds.past_step)
    if bounds.is_tile and not (bounds.low <= value <= high and value in scope.tiles):
        return f"{value} is not a tile" if value else "it cannot be the unseen tile"
    if not bounds.low <= value <= high:
        return f"{value} is not from {bounds.low} to {high}"
    return f"{value} is not allowed" if value in bounds.excluded else ""


def _proto_field(descriptor: Any, name: str) -> Any:
    if name not in descriptor.fields_by_name:
        raise TypeError(f"{descriptor.full_name} needs a field {name}; add it, and run `make proto`")
    return descriptor.fields_by_name[name]


class ListCodec:
    """A list, which the proto holds as repeated messages, as repeated numbers, or as rows in `bytes`."""

    def __init__(self, field: Field, descriptor: Any, name: str) -> None:
        assert field.item
        target = _proto_field(descriptor, name)
        self._name, self._limit = name, field.length.limit
        self._columns = field.item.parts or (field.item,)
        self._names = [column.proto_name for column in field.item.parts]
        self._row = (
            struct.Struct(field.item.row_format) if target.type == FieldDescriptor.TYPE_BYTES else None
        )
        self._make_row = partial(tuple.__new__, field.item.kind)
        if target.message_type:
            self._read_row = attrgetter(
                *(_proto_field(target.message_type, part).name for part in self._names)
            )

    def write(self, out: Any, rows: Sequence[Any]) -> None:
        if self._row:
            setattr(out, self._name, b"".join(starmap(self._row.pack, rows)))
        elif self._names:
            add = getattr(out, self._name).add
            for row in rows:
                add(**dict(zip(self._names, row, strict=True)))
        else:
            getattr(out, self._name).extend(rows)

    def read(self, message: Any, scope: Scope) -> tuple[Any, ...]:
        if not (given := getattr(message, self._name)):
            return ()
        if self._row:
            size = self._row.size
            if len(given) % size or len(given) > self._limit * size:
                raise InvalidInput(
                    self._name, f"{len(given)} bytes are not up to {self._limit} rows of {size}"
                )
            rows = tuple(map(self._make_row, self._row.iter_unpack(given)))
        else:
            at_most(self._name, given, self._limit)
            rows = tuple(map(self._make_row, map(self._read_row, given)) if self._names else given[:])
        for column, values in zip(
            self._columns, zip(*rows, strict=True) if self._names else (rows,), strict=True
        ):
            bounds = column.bounds
            assert bounds
            if bounds.is_range and bounds.low <= min(values) and max(values) <= bounds.high:
                continue
            for value in set(values):
                if problem := _problem(value, bounds, scope):
                    raise self._error(values.index(value), column.proto_name, problem)
        return rows

    def _error(self, row: int, column: str, problem: str) -> InvalidInput:
        if self._row:
            return InvalidInput(f"{self._name}[{row}]", f"{column}: {problem}")
        return InvalidInput(self._name, f"item {row}: {column}: {problem}")


class Codec(Generic[Value]):
    """Converts a named tuple to and from a message, matching their fields by name."""

    def __init__(
        self, group: Field, descriptor: Any, prefix: str = "", by_hand: Collection[str] = ()
    ) -> None:
        """Raises TypeError if the message lacks a field. The caller converts custom ones and `by_hand`."""
        # Each entry begins with the field's index in the tuple.
        self._numbers: list[tuple[int, str, int, int, Bounds | None]] = []
        self._enums: list[tuple[int, Any]] = []
        self._inline: list[tuple[int, Codec[Any]]] = []
        self._nested: list[tuple[int, str, bool, Codec[Any]]] = []
        self._lists: list[tuple[int, ListCodec]] = []
        self._by_hand: list[tuple[int, str]] = []
        self._group, self._size = group, len(group.parts)
        for index, field in enumerate(group.parts):
            name = prefix + field.proto_name
            if field.is_custom or field.name in by_hand:
                self._by_hand.append((index, field.name))
            elif bounds := field.bounds:
                special = None if bounds.is_range else bounds
                name = _proto_field(descriptor, name).name
                self._numbers.append((index, name, bounds.low, bounds.high, special))
                if field.kind not in (int, bool):
                    self._enums.append((index, field.kind))
            elif field.item:
                self._lists.append((index, ListCodec(field, descriptor, name)))
            elif (optional := field.marker(NoneAs) is not None) or name in descriptor.fields_by_name:
                nested: Codec[Any] = Codec(field, _proto_field(descriptor, name).message_type)
                self._nested.append((index, name, optional, nested))
            else:
                self._inline.append((index, Codec(field, descriptor, prefix_of(name))))

    def write(self, out: Any, value: Value) -> None:
        """Fill in a message that is empty so far."""
        parts: Any = value
        for index, name, _, _, _ in self._numbers:
            setattr(out, name, parts[index])
        for index, codec in self._inline:
            codec.write(out, parts[index])
        for index, name, _, codec in self._nested:
            if parts[index] is not None:
                codec.write(getattr(out, name), parts[index])
        for index, rows in self._lists:
            if parts[index]:
                rows.write(out, parts[index])

    def read(self, message: Any, scope: Scope, by_hand: dict[str, Any]) -> Value:
        """The value, given its other fields by name. Raises InvalidInput, naming the field at fault."""
        parts: list[Any] = [None] * self._size
        for index, name, low, high, special in self._numbers:
            parts[index] = value = getattr(message, name)
            if (special or not low <= value <= high) and (
                problem := _problem(value, special or Bounds(low, high), scope)
            ):
                raise InvalidInput(name, problem)
        for index, kind in self._enums:
            parts[index] = kind(parts[index])
        for index, codec in self._inline:
            parts[index] = codec.read(message, scope, by_hand)
        for index, name, optional, codec in self._nested:
            if not optional or message.HasField(name):
                try:
                    parts[index] = codec.read(getattr(message, name), scope, by_hand)
                except InvalidInput as error:
                    raise under(name, error) from None
        for index, rows in self._lists:
            parts[index] = rows.read(message, scope)
        for index, name in self._by_hand:
            parts[index] = by_hand[name]
        decoded: Value = tuple.__new__(self._group.kind, parts)
        return decoded

    def list_codec(self, name: str) -> ListCodec:
        """The codec of one of the tuple's own lists."""
        return next(rows for index, rows in self._lists if self._group.parts[index].name == name)


def codec_of(kind: type[Value], message: Any, by_hand: Collection[str] = ()) -> Codec[Value]:
    """The codec between a named tuple's class and a message's class."""
    return Codec(schema_of(kind), message.DESCRIPTOR, by_hand=by_hand)
