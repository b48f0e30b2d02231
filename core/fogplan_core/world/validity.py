"""Checks that a row names known tiles, and has every key that its other keys need."""

from fogplan_core.errors import InvalidInput
from fogplan_core.world.names import ANYTHING, OBJECT, SAME, Names
from fogplan_core.world.rows import Row, Traits, non_default_fields

_CLASSES = (
    "tile",
    "holding",
    "beside",
    "becomes",
    "hand",
    "beside_becomes",
    "every",
    "turns_into",
    "lands_on",
)
_PRODUCTS = ("becomes", "hand", "beside_becomes", "turns_into")
_NEEDS = {"every": "turns_into", "turns_into": "every", "linked": "every", "beside_becomes": "beside"}


def checked_classes(row: Row, names: Names) -> Row:
    """The row with its classes spelled one way. Raises InvalidInput, naming the field."""
    fields, spelled = non_default_fields(row), {}
    for field in fields.keys() & set(_CLASSES):
        try:
            tile = names.read(str(fields[field]))
        except ValueError as error:
            raise InvalidInput(field, str(error)) from None
        if tile.kind in ("unseen", "agent") or (field == "tile" and tile.colour == SAME):
            raise InvalidInput(field, f"{fields[field]!r} cannot stand here")
        if field in _PRODUCTS and (tile.kind == OBJECT or (tile == ANYTHING and field != "becomes")):
            raise InvalidInput(field, "it must name one type, colour or state")
        spelled[field] = "nothing" if tile.kind == "empty" and field in ("holding", "hand") else str(tile)
    return row._replace(**spelled)  # type: ignore[arg-type]


def checked_row(row: Row, names: Names) -> Row:
    """As `checked_classes`, for a row that must also make sense as a whole."""
    fields, spelled = non_default_fields(row), checked_classes(row, names)
    if not isinstance(row, Traits):
        for field in fields:
            if _NEEDS.get(field, field) not in fields:
                raise InvalidInput(field, f"it needs {_NEEDS[field]!r} as well")
        if row.lands_on and row.offset:
            raise InvalidInput("offset", "one rule cannot have 'lands_on' as well")
        if row.on == "meet" and not row.beside:
            raise InvalidInput("on", "'meet' needs 'beside', the other thing")
    return spelled
