"""Named records with a fixed layout, which Python reads as ctypes and kernels read through a pointer.

A field is an `int` (32 bits), a `Word`, a `float`, another record, or an array. `Annotated[Ints, 8]` lies
inside the record. A bare `Ints`, or a record marked `LINK`, lies elsewhere, and whoever assigns it
keeps it alive. Kernels widen every whole number that they read to 64 bits.
"""

import ctypes
import mmap
from collections.abc import Callable, Iterator
from functools import partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

Item = TypeVar("Item")
Kind = TypeVar("Kind", bound="Record")


class Array(Protocol[Item]):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Item]: ...

    def __getitem__(self, index: int, /) -> Item: ...

    def __setitem__(self, index: int, item: Item, /) -> None: ...


LINK = "link"
Word: TypeAlias = Annotated[int, ctypes.c_int64]
Short: TypeAlias = Annotated[int, ctypes.c_int16]
Byte: TypeAlias = Annotated[int, ctypes.c_uint8]
Words: TypeAlias = Array[Word]
Ints: TypeAlias = Array[int]
Shorts: TypeAlias = Array[Short]
Bytes: TypeAlias = Array[Byte]
Floats: TypeAlias = Array[float]


class Layout(NamedTuple):
    """How an annotation lies in memory."""

    item: Any  # a ctypes number or a record's class
    linked: bool = False  # each item is a pointer to one
    length: int | None = None  # None for a single item, and 0 for an array that lies elsewhere


def layout_of(annotation: Any) -> Layout:
    if get_origin(annotation) is Annotated:
        inner, note = get_args(annotation)
        if note == LINK:
            return Layout(inner, linked=True)
        return layout_of(inner)._replace(length=note) if isinstance(note, int) else Layout(note)
    if get_origin(annotation) is Array:
        return layout_of(get_args(annotation)[0])._replace(length=0)
    return Layout(
        {int: ctypes.c_int32, bool: ctypes.c_bool, float: ctypes.c_float}.get(annotation, annotation)
    )


class Span(ctypes.Structure):
    _fields_ = (("address", ctypes.c_size_t), ("length", ctypes.c_int64))


def address_of(buffer: Any) -> int:
    if isinstance(buffer, ctypes.Structure | ctypes.Array):
        return ctypes.addressof(buffer)
    address: int = buffer.__array_interface__["data"][0]
    return address


def _link(name: str, kind: Any) -> property:
    return property(
        lambda self: kind.from_address(getattr(self, name)),
        lambda self, record: setattr(self, name, ctypes.addressof(record)),
    )


def _span(name: str, item: Any) -> property:
    def read(self: Any) -> Any:
        span = getattr(self, name)
        return (item * span.length).from_address(span.address)

    return property(read, lambda self, array: setattr(self, name, (address_of(array), len(array))))


def linking(record: "Record", name: str, array: Any) -> Callable[[], None]:
    """A call that points one of a record's array fields at `array`, and runs no Python bytecode."""
    return partial(setattr, record, f"_{name}", (address_of(array), len(array)))


class _RecordType(type(ctypes.Structure)):  # type: ignore[misc]
    def __init__(cls, *arguments: Any) -> None:
        super().__init__(*arguments)
        cls.layouts = {
            name: layout_of(hint) for name, hint in get_type_hints(cls, include_extras=True).items()
        }
        fields = []
        for name, (item, linked, length) in cls.layouts.items():
            stored = ctypes.c_size_t if linked else item
            if length == 0 or (linked and length is None):
                setattr(cls, name, _span(f"_{name}", stored) if length == 0 else _link(f"_{name}", item))
                fields.append((f"_{name}", Span if length == 0 else stored))
            else:
                fields.append((name, stored * length if length else stored))
        if fields:
            cls._fields_ = fields


if TYPE_CHECKING:

    class _Structure:
        def __init__(self, *fields: Any, **named: Any) -> None: ...

        def __buffer__(self, flags: int) -> memoryview: ...

        @classmethod
        def from_buffer(cls, buffer: Any, offset: int = 0) -> Self: ...

        @classmethod
        def from_buffer_copy(cls, buffer: Any, offset: int = 0) -> Self: ...

else:
    _Structure = _RecordType("_Structure", (ctypes.Structure,), {})


class Record(_Structure):
    @classmethod
    def size(cls) -> int:
        return ctypes.sizeof(cls)  # type: ignore[arg-type]

    @classmethod
    def many(cls, count: int) -> list[Self]:
        """Zeroed records that take memory only where they are used."""
        memory = mmap.mmap(-1, count * cls.size(), access=mmap.ACCESS_COPY)
        return [cls.from_buffer(memory, index * cls.size()) for index in range(count)]


def array_of(kind: type[Item], items: list[Any]) -> Array[Item]:
    """Records side by side, from records or from tuples of their fields."""
    array: Array[Item] = (kind * len(items))(*items)  # type: ignore[operator]
    return array


class Pool(Generic[Kind]):
    """Scratch records, as many as have been in use at once. One that a failed call kept is simply dropped."""

    def __init__(self, kind: type[Kind], prepare: Callable[[Kind], None] | None = None) -> None:
        self._kind, self._prepare, self._free = kind, prepare, list[Kind]()
        self.give_back = self._free.append

    def take(self) -> Kind:
        try:
            return self._free.pop()
        except IndexError:
            (record,) = self._kind.many(1)
            if self._prepare:
                self._prepare(record)
            return record
