"""Derives the kernels' records from a belief's declarations, and converts between the two by field name."""

import ctypes
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import starmap
from typing import Annotated, Any, NamedTuple

from fogplan_core.belief.schema import Bounds, Field, HighBits, NoneAs, prefix_of, schema_of
from fogplan_core.record import Array, Byte, Record

WORD_BYTES = 4
ALL_BITS = -1


def scalar_fields(kind: type, nested: Mapping[type, type[Record]] | None = None) -> dict[str, Any]:
    """The annotations of a record for `kind`: a field for each number, and `NAME_count` for each list.

    The parts of a tuple become fields of this same record, unless `nested` has a record for that tuple.
    """
    return dict(_scalar_fields(schema_of(kind), "", nested or {}))


def _scalar_fields(group: Field, prefix: str, nested: Mapping[type, Any]) -> Iterator[tuple[str, Any]]:
    for field in group.parts:
        name = prefix + field.record_name
        if field.bounds and not field.marker(HighBits):
            yield name, Byte if field.is_byte else int
        elif field.item:
            yield f"{name}_count", int
        elif field.kind in nested:
            yield name, nested[field.kind]
        else:
            yield from _scalar_fields(field, prefix_of(name), nested)


class Number(NamedTuple):
    """Where a record holds one declared number, which is `words[word] >> shift & mask`."""

    word: int  # the index of a 32-bit word
    shift: int
    mask: int
    bounds: Bounds


class List:
    """One declared list. Its length lies in a record, and its rows in an array of their own."""

    def __init__(self, name: str, field: Field, count_word: int) -> None:
        assert field.item
        self.name, self.item, self.count_word = name, field.item, count_word
        self.capacity = field.length.kept or field.length.limit
        self.row = struct.Struct(field.item.row_format)
        if self.row.size % WORD_BYTES:
            raise TypeError(f"a row of {name} must fill whole 32-bit words")
        self._make_row = partial(tuple.__new__, field.item.kind)

    def numbers(self) -> Iterator[Number]:
        """Where a row holds each of its numbers."""
        offset = 0
        for part in self.item.parts or (self.item,):
            assert part.bounds
            word, byte = divmod(offset, WORD_BYTES)
            yield Number(word, 8 * byte, 0xFF if part.is_byte else ALL_BITS, part.bounds)
            offset += 1 if part.is_byte else WORD_BYTES

    def pack(self, rows: Sequence[Any]) -> bytes:
        return b"".join(starmap(self.row.pack, rows) if self.item.parts else map(self.row.pack, rows))

    def unpack(self, data: bytes) -> tuple[Any, ...]:
        rows = self.row.iter_unpack(data)
        return tuple(map(self._make_row, rows) if self.item.parts else [number for (number,) in rows])


class Layout:
    """Where a record holds each field of a named tuple. The record is treated as a list of 32-bit words."""

    def __init__(self, group: Field, record: Any, prefix: str = "", first_word: int = 0) -> None:
        """`prefix` begins the names of the tuple's fields in `record`, which starts at `first_word`."""

        def word_of(name: str) -> int:
            return int(first_word + record.offset_of(name) // WORD_BYTES)

        # Each entry begins with the field's index in the tuple.
        self._numbers: list[tuple[int, int, int, int]] = []
        self._conversions: list[tuple[int, Any]] = []
        self._groups: list[tuple[int, Layout]] = []
        self._lists: list[tuple[int, List]] = []
        self._custom: list[tuple[int, str]] = []
        self._kind, self._size = group.kind, len(group.parts)
        self.numbers: list[Number] = []  # with those of nested tuples
        none = group.marker(NoneAs)
        self._none = none and (word_of(prefix + none.part), none.value)
        low_bits = {bits.of: bits.shift for field in group.parts if (bits := field.marker(HighBits))}

        for index, field in enumerate(group.parts):
            name, bits = prefix + field.record_name, field.marker(HighBits)
            if bounds := field.bounds:
                word, shift = (word_of(prefix + bits.of), bits.shift) if bits else (word_of(name), 0)
                mask = (1 << low_bits[field.name]) - 1 if field.name in low_bits else ALL_BITS
                if none and none.part == field.name:
                    bounds = Bounds(none.value, bounds.high)
                self.numbers.append(Number(word, shift, mask, bounds))
                self._numbers.append((index, word, shift, mask))
                if field.kind is not int:
                    self._conversions.append((index, field.kind))
            elif field.item:
                rows = List(name, field, word_of(f"{name}_count"))
                self.numbers.append(Number(rows.count_word, 0, ALL_BITS, Bounds(0, rows.capacity)))
                self._lists.append((index, rows))
            elif field.parts:
                part = (
                    Layout(field, record.layouts[name].item, "", word_of(name))
                    if name in record.layouts
                    else Layout(field, record, prefix_of(name), first_word)
                )
                self.numbers += part.numbers
                self._groups.append((index, part))
            else:
                self._custom.append((index, field.name))
        # In the order in which `write` appends them.
        self.lists: list[List] = [each for _, each in self._lists]
        self.lists += [each for _, part in self._groups for each in part.lists]

    def write(self, value: Any, words: list[int], lists: list[bytes]) -> None:
        """Put the value's numbers into `words`, which must be zeros, and append its lists to `lists`."""
        if value is None and self._none:
            words[self._none[0]] = self._none[1]
            return
        for index, word, shift, _ in self._numbers:
            words[word] |= value[index] << shift
        for index, each in self._lists:
            if rows := value[index]:
                rows = rows[-each.capacity :]
                words[each.count_word] = len(rows)
                lists.append(each.pack(rows))
        for index, part in self._groups:
            part.write(value[index], words, lists)

    def read(self, words: Sequence[int], lists: Mapping[str, Any], custom: Mapping[str, Any]) -> Any:
        """The value, given its non-empty lists and its custom fields by name."""
        if self._none and words[self._none[0]] == self._none[1]:
            return None
        parts: list[Any] = [()] * self._size
        for index, word, shift, mask in self._numbers:
            parts[index] = words[word] >> shift & mask
        for index, convert in self._conversions:
            parts[index] = convert(parts[index])
        for index, each in self._lists:
            parts[index] = lists.get(each.name, ())
        for index, part in self._groups:
            parts[index] = part.read(words, lists, custom)
        for index, name in self._custom:
            parts[index] = custom[name]
        return tuple.__new__(self._kind, parts)


def list_fields(layout: Layout, row_records: Mapping[type, type[Record]]) -> dict[str, Any]:
    """The annotations of an array for each list. A row that `row_records` lacks gets a new record."""
    fields = {}
    for each in layout.lists:
        row: Any = row_records.get(each.item.kind) or _row_record(each)
        fields[each.name] = Annotated[Array[row], each.capacity]
        if each.item.parts and ctypes.sizeof(row) != each.row.size:
            raise TypeError(f"a row of {each.name} has padding: declare its bytes in runs of four")
    return fields


def _row_record(rows: List) -> type:
    if not rows.item.parts:
        return int
    fields = dict(_scalar_fields(rows.item, "", {}))
    return type(f"{rows.name}_row", (Record,), {"derived_fields": fields, "__module__": __name__})
