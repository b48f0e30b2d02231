"""The numbering of an episode's tiles. Each tile is one byte."""

from collections.abc import Iterable

from fogplan_core.errors import InvalidInput
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING, OBJECT, SAME, named_type
from fogplan_core.world.rows import Traits, non_default_fields
from fogplan_core.world.tiles import KIND_NAMES, NOTHING, STOCK, STOCK_TILES, TILE_COUNT, UNSEEN, Tile

_UNCOLOURED = ("wall", "lava", "obstacle")
_FIXED_COLOURS = {"wall": "grey", "lava": "red"}  # as MiniGrid makes them
_STOCK_NUMBERS = {tile: number for number, tile in STOCK_TILES.items()}


class Legend:
    """The numbered tiles: first MiniGrid's, called stock, and then a palette that grows as others are met."""

    def __init__(self, world: World, traits: Iterable[Traits], palette: Iterable[Tile]) -> None:
        self.world, self.tiles, self._numbers = world, dict(STOCK_TILES), dict(_STOCK_NUMBERS)
        self._rows = [(world.names.read(row.tile), non_default_fields(row)) for row in traits]
        self._traits: dict[int, dict[str, object]] = {}
        self._by_kind: dict[str, list[int]] = {}
        self.palette: tuple[Tile, ...] = ()
        for number, tile in STOCK_TILES.items():
            self._by_kind.setdefault(tile.kind, []).append(number)
        for tile in palette:
            self._add(tile)

    def _add(self, tile: Tile) -> int:
        number = STOCK + len(self.palette)
        if number == TILE_COUNT:
            raise InvalidInput("world", f"it has more than {TILE_COUNT - STOCK} tiles beyond MiniGrid's own")
        self.palette += (tile,)
        self.tiles[number] = tile
        self._numbers.setdefault(tile, number)
        self._by_kind.setdefault(tile.kind, []).append(number)
        return number

    def number(self, tile: Tile) -> int:
        """A tile's number, which is added to the palette if it is new.

        Raises InvalidInput if the palette is full.
        """
        tile = Tile(tile.kind) if tile.kind in ("empty", "unseen") else tile
        return self._numbers[tile] if tile in self._numbers else self._add(tile)

    def add_declared_types(self) -> None:
        """Give each of the world's own types that has no tile yet one, in the colour numbered 0."""
        colour = dict(self.world.parts.colours).get(0, "colour0")
        for _, name in self.world.declared.types:
            if (tile := named_type(name)).kind not in (*self._by_kind, "agent"):
                self._add(tile._replace(colour=colour))

    def traits(self, number: int) -> dict[str, object]:
        """The traits that the world's rows give a tile; empty if none names it."""
        if number not in self._traits:
            tile, found = self.tiles[number], dict[str, object]()
            for wanted, fields in reversed(self._rows):
                # A class without a type is about the tiles that are something, not about bare ground.
                if is_of_class(tile, wanted) and (wanted.kind or number > NOTHING):
                    found |= fields
            self._traits[number] = found
        return self._traits[number]

    def matching(self, wanted: Tile, subject: Tile = ANYTHING) -> list[int]:
        """The tiles of a class. "object" is whatever can be carried, and "same" the subject's colour."""
        kind, colour, state = wanted
        colour = subject.colour if colour == SAME else colour
        numbers: Iterable[int] = self._by_kind.get(kind, ()) if kind and kind != OBJECT else self.tiles
        if kind == OBJECT:
            numbers = (number for number in numbers if self.traits(number).get("portable"))
        return [
            number
            for number in numbers
            if number != UNSEEN and is_of_class(self.tiles[number], Tile("", colour, state))
        ]

    def product(self, wanted: Tile, was: Tile, subject: Tile) -> int:
        """The number of the tile that a rule's class `wanted` makes of `was`."""
        return self.number(converted(wanted, was, subject))

    def name(self, number: int) -> str:
        """A tile's name in messages, such as "yellow door" or "lava"."""
        kind, colour, state = self.tiles.get(number, Tile("unseen"))
        if number <= NOTHING or kind == "unseen":
            return "empty cell" if number == NOTHING else "fog"
        colour = "" if self.is_colourless(number) else colour
        return kind if kind in _UNCOLOURED else str(Tile(kind, colour, "" if kind == "door" else state))

    def is_colourless(self, number: int) -> bool:
        """Whether a tile is of a type of the world's own, and its observations show nothing but types."""
        return self.world.parts.encoding.channels == ("type",) and self.tiles[number].kind not in KIND_NAMES


def is_of_class(tile: Tile, wanted: Tile, subject: Tile = ANYTHING) -> bool:
    """Whether a tile is of a class. In the class, "same" is the colour of `subject`."""
    return (
        wanted.kind in ("", tile.kind)
        and (subject.colour if wanted.colour == SAME else wanted.colour) in ("", tile.colour)
        and wanted.state in ("", tile.state or "state0")
    )


def converted(wanted: Tile, was: Tile, subject: Tile) -> Tile:
    """The tile that `was` becomes. What the class leaves blank stays as it was."""
    kind = wanted.kind or was.kind
    if kind == "empty":
        return Tile(kind)
    kept = _FIXED_COLOURS.get(kind, was.colour) if kind != was.kind else was.colour
    colour = subject.colour if wanted.colour == SAME else wanted.colour or kept or subject.colour
    state = wanted.state or (was.state if kind == was.kind else "closed" * (kind == "door"))
    return Tile(kind, colour or "red", "" if state == "state0" else state)
