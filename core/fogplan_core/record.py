"""Structs with named fields, which Python accesses through ctypes and kernels through a pointer.

A field is an `int` (32 bits), a `Word` (64), a `float`, a `Double`, a record, or an array. An array with a
length, such as `Annotated[Ints, 8]`, is stored inside the record. An array without one, or a record marked
`LINK`, is stored as a pointer, and whoever assigns it must keep its target alive. Kernels widen every
integer that they read to 64 bits.
"""

import ctypes
import inspect
import mmap
from collections.abc import Callable, Iterator
from functools import partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
)

Item = TypeVar("Item")
Kind = TypeVar("Kind", bound="Record")


class Array(Protocol[Item]):
    """The annotation of an array. An entry accepts any contiguous buffer for it."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Item]: ...

    def __getitem__(self, index: int, /) -> Item: ...

    def __setitem__(self, index: int, item: Item, /) -> None: ...


LINK = "link"
Word: TypeAlias = Annotated[int, ctypes.c_int64]
Short: TypeAlias = Annotated[int, ctypes.c_int16]
Byte: TypeAlias = Annotated[int, ctypes.c_uint8]
Double: TypeAlias = Annotated[float, ctypes.c_double]
Words: TypeAlias = Array[Word]
Ints: TypeAlias = Array[int]
Shorts: TypeAlias = Array[Short]
Bytes: TypeAlias = Array[Byte]
Floats: TypeAlias = Array[float]
Doubles: TypeAlias = Array[Double]


class Layout(NamedTuple):
    """How a field with a given annotation is stored."""

    item: Any  # a ctypes number or a record's class
    linked: bool = False  # each item is a pointer to one
    length: int | None = None  # None for a single item, and 0 for an array behind a pointer


def layout_of(annotation: Any) -> Layout:
    if get_origin(annotation) is Annotated:
        inner, marker = get_args(annotation)
        if marker == LINK:
            return Layout(inner, linked=True)
        return layout_of(inner)._replace(length=marker) if isinstance(marker, int) else Layout(marker)
    if get_origin(annotation) is Array:
        return layout_of(get_args(annotation)[0])._replace(length=0)
    return Layout(
        {int: ctypes.c_int32, bool: ctypes.c_bool, float: ctypes.c_float}.get(annotation, annotation)
    )


class Span(ctypes.Structure):
    """A pointer to an array, with its length in items."""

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
    """Turns a class's annotations, and its `derived_fields`, into ctypes fields."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        # With no instance dictionary, a misspelt keyword or attribute raises AttributeError.
        return super().__new__(cls, name, bases, {"__slots__": (), **namespace})

    def __init__(cls, *arguments: Any) -> None:
        super().__init__(*arguments)
        hints = inspect.get_annotations(cls, eval_str=True) | vars(cls).get("derived_fields", {})
        own = {name: layout_of(hint) for name, hint in hints.items()}
        cls.layouts = getattr(cls, "layouts", {}) | own
        fields = []
        for name, (item, linked, length) in own.items():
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
        layouts: ClassVar[dict[str, Layout]]

        def __init__(self, *fields: Any, **named: Any) -> None: ...

        def __buffer__(self, flags: int) -> memoryview: ...

        @classmethod
        def from_buffer(cls, buffer: Any, offset: int = 0) -> Self: ...

        @classmethod
        def from_buffer_copy(cls, buffer: Any, offset: int = 0) -> Self: ...

else:
    _Structure = _RecordType("_Structure", (ctypes.Structure,), {})


class Record(_Structure):
    """Subclass it, and annotate the fields. A subclass of another record adds its fields at the end.

    The class attribute `derived_fields` may hold further annotations by name, computed at import.
    """

    @classmethod
    def size(cls) -> int:
        return ctypes.sizeof(cls)  # type: ignore[arg-type]

    @classmethod
    def offset_of(cls, name: str, *inner: str) -> int:
        """The offset in bytes of a field, or of the field `inner` of a nested record."""
        own: int = getattr(cls, name).offset
        return own + int(cls.layouts[name].item.offset_of(*inner)) if inner else own

    @classmethod
    def many(cls, count: int) -> list[Self]:
        """Zeroed records in one mapping, whose pages take memory only once they are written."""
        memory = mmap.mmap(-1, count * cls.size(), access=mmap.ACCESS_COPY)
        return [cls.from_buffer(memory, index * cls.size()) for index in range(count)]


class DerivedRecord(Record):
    """A record whose `derived_fields` a type checker cannot see. Numba and `Record` still check the names."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> int: ...

        def __setattr__(self, name: str, value: int) -> None: ...


def array_of(kind: type[Item], items: list[Any]) -> Array[Item]:
    """A contiguous array of records."""
    array: Array[Item] = (kind * len(items))(*items)  # type: ignore[operator]
    return array


class Pool(Generic[Kind]):
    """Reusable scratch records. One that a failed call does not give back is garbage-collected."""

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
