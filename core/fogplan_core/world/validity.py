"""Which conditions and effects go with which event. A row that could have no effect is refused."""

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
_EVENTS = {
    "pushes": ("bump",),
    "stride": ("step",),
    "mirrors": ("turn",),
    "beside": ("bump", "toggle", "lift", "drop", "meet"),
    **dict.fromkeys(("slides", "carries"), ("enter",)),
    **dict.fromkeys(("lands_on", "offset"), ("enter", "bump", "toggle")),
    **dict.fromkeys(
        ("becomes", "hand", "every", "adds", "ends"),
        ("enter", "bump", "lift", "toggle", "drop", "near", "meet"),
    ),
}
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
            if row.on not in _EVENTS.get(field, (row.on,)):
                raise InvalidInput(field, f"it goes with {' or '.join(_EVENTS[field])}, not with {row.on}")
            if _NEEDS.get(field, field) not in fields:
                raise InvalidInput(field, f"it needs {_NEEDS[field]!r} as well")
        if len(rivals := [field for field in ("every", "lands_on", "offset") if field in fields]) > 1:
            raise InvalidInput(rivals[1], f"one rule cannot have {rivals[0]!r} as well")
        if row.on == "meet" and not row.beside:
            raise InvalidInput("on", "'meet' needs 'beside', the other thing")
    return spelled
