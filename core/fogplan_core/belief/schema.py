"""The annotations with which a belief's fields are declared, and a parser for them.

A field is a number, a named tuple of fields, or a list of either. `layout.py` derives the kernels' records
and the packed bytes from these declarations, `validation.py` the compiled checks, and `wire/codec.py` the
protobuf conversion with its checks.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

from fogplan_core.limits import MAX_COORDINATE, MAX_STEP
from fogplan_core.record import Byte
from fogplan_core.world.actions import DONE
from fogplan_core.world.tiles import NOTHING, TILE_COUNT

_Marker = TypeVar("_Marker")


@dataclass(frozen=True)
class Bounds:
    """The values that a number may have. Both ends are included."""

    low: int
    high: int
    excluded: tuple[int, ...] = ()  # values between the ends, from 0 to 255, that are not allowed
    past_step: int | None = None  # if set, the number is also at most the belief's step plus this
    is_tile: bool = False  # it must be a stock tile, or one of the belief's palette

    @cached_property
    def is_range(self) -> bool:
        """Whether every value between the two ends is allowed."""
        return self == Bounds(self.low, self.high)


@dataclass(frozen=True)
class Length:
    """The most items that a list may have."""

    limit: int
    kept: int | None = None  # if set, kernels hold only this many of the latest items


@dataclass(frozen=True)
class ProtoName:
    """The field's name in belief.proto, where that differs."""

    name: str


@dataclass(frozen=True)
class RecordName:
    """The field's name in the kernels' record, where that differs.

    The parts of a named tuple are called `name_part` there, or just `part` if the name is empty. The same
    holds for a `ProtoName`, unless the proto has a nested message of that name.
    """

    name: str


@dataclass(frozen=True)
class HighBits:
    """Kernels hold the number in the bits from `shift` up of the sibling field `of`."""

    of: str
    shift: int


@dataclass(frozen=True)
class NoneAs:
    """Kernels hold None as zeros with `value` in one part. That value is just below the part's bounds."""

    part: str
    value: int


@dataclass(frozen=True)
class PartNames:
    """Names for the items of a plain tuple."""

    names: tuple[str, ...]


# Marks a field that is not made of numbers, such as an array or text. Hand-written code converts it.
CUSTOM = "custom"

Action: TypeAlias = Annotated[int, Bounds(0, DONE)]  # one of MiniGrid's seven
Count: TypeAlias = Annotated[int, Bounds(0, MAX_STEP)]
Coordinate: TypeAlias = Annotated[int, Bounds(-MAX_COORDINATE, MAX_COORDINATE)]
Cell: TypeAlias = Annotated[tuple[Coordinate, Coordinate], PartNames(("x", "y"))]
Heading: TypeAlias = Annotated[int, Bounds(0, 3)]
TILES = Bounds(0, TILE_COUNT - 1, is_tile=True)
AnyTile: TypeAlias = Annotated[int, TILES]
SeenTile: TypeAlias = Annotated[int, Bounds(NOTHING, TILE_COUNT - 1, is_tile=True)]  # any but UNSEEN


@dataclass(frozen=True)
class Field:
    """One parsed declaration. Unless it is custom, it has exactly one of `bounds`, `parts` and `item`."""

    name: str
    kind: Any  # its class
    markers: tuple[object, ...]
    bounds: Bounds | None = None  # of a number
    parts: tuple["Field", ...] = ()  # of a tuple
    item: "Field | None" = None  # of a list

    def marker(self, kind: type[_Marker]) -> _Marker | None:
        return next((each for each in self.markers if isinstance(each, kind)), None)

    @property
    def is_custom(self) -> bool:
        return CUSTOM in self.markers

    @property
    def is_byte(self) -> bool:
        """Whether a list's row holds this number in 8 bits, not 32."""
        return get_args(Byte)[1] in self.markers

    @property
    def proto_name(self) -> str:
        return (self.marker(ProtoName) or self).name

    @property
    def record_name(self) -> str:
        return (self.marker(RecordName) or self).name

    @property
    def length(self) -> Length:
        if length := self.marker(Length):
            return length
        raise TypeError(f"the list {self.name} needs a Length")

    @property
    def row_format(self) -> str:
        """The `struct` format of a list's row, which is a number or a tuple of numbers."""
        return "<" + "".join("B" if part.is_byte else "i" for part in self.parts or (self,))


def schema_of(kind: Any) -> Field:
    """Parse a named tuple's declarations. Raises TypeError for a number that has no bounds."""
    return _parse("", kind)


def _parse(name: str, annotation: Any, markers: tuple[object, ...] = ()) -> Field:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _parse(name, arguments[0], (*markers, *arguments[1:]))
    field = Field(name, origin or annotation, markers)
    if field.is_custom:
        return field
    if origin in (Union, UnionType):
        (present,) = set(arguments) - {NoneType}
        return _parse(name, present, markers)
    if origin is tuple and arguments[-1] is ...:
        return Field(name, tuple, markers, item=_parse(name, arguments[0]))
    if part_names := field.marker(PartNames):
        return Field(name, tuple, markers, parts=tuple(map(_parse, part_names.names, arguments)))
    if issubclass(field.kind, tuple):
        hints = get_type_hints(annotation, include_extras=True)
        return Field(name, annotation, markers, parts=tuple(map(_parse, hints, hints.values())))
    return Field(name, annotation, markers, bounds=_bounds_of(field))


def _bounds_of(field: Field) -> Bounds:
    if field.kind is bool:
        return Bounds(0, 1)
    if issubclass(field.kind, IntEnum):
        low, high = int(min(field.kind)), int(max(field.kind))
        return Bounds(low, high, tuple(sorted(set(range(low, high)) - set(field.kind))))
    if bounds := field.marker(Bounds):
        return bounds
    raise TypeError(f"the field {field.name} needs Bounds, or CUSTOM")


def prefix_of(name: str) -> str:
    """What the names of a tuple's parts begin with, where they lie among the parent's own fields."""
    return f"{name}_" if name else ""
