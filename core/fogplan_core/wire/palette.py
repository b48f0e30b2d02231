"""Converts worlds and palettes to and from their messages, and validates tile numbers."""

from collections.abc import Iterable, Sequence
from functools import cache

from fogplan_core.errors import InvalidInput
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import at_most
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.names import NUMBERED
from fogplan_core.world.tiles import DOOR_STATES, STOCK, STOCK_TILES, TILE_COUNT, UNSEEN, Tile
from fogplan_proto.v1 import belief_pb2 as pb

_parsed = SizedCache(World.parse)


def encode_world(world: World) -> str:
    return "" if world == USUAL_WORLD else str(world)


def decode_world(text: str) -> World:
    return _parsed(text) if text else USUAL_WORLD


def encode_palette(palette: Iterable[Tile]) -> list[pb.Tile]:
    return [pb.Tile(**tile._asdict()) for tile in palette]


def decode_palette(messages: Sequence[pb.Tile], world: World) -> tuple[Tile, ...]:
    at_most("palette", messages, TILE_COUNT - STOCK)
    palette = tuple(Tile(kind=each.kind, colour=each.colour, state=each.state) for each in messages)
    for index, tile in enumerate(palette):
        kinds, states = world.names.kinds - {"unseen", "empty", "agent"}, {"", *DOOR_STATES.values()}
        parts = zip(("type", "colour", "state"), tile, (kinds, world.names.colours, states), strict=True)
        for channel, name, known in parts:
            if name not in known and not (name.startswith(channel) and NUMBERED.fullmatch(name)):
                raise InvalidInput(f"palette[{index}]", f"the world has no {channel} {name[:40]!r}")
        if tile in palette[:index] or tile in STOCK_TILES.values():
            raise InvalidInput(f"palette[{index}]", f"the {tile} has a number already")
    return palette


@cache
def tile_numbers(palette_size: int) -> bytes:
    """The valid tile numbers for a palette of this size."""
    return bytes((*STOCK_TILES, *range(STOCK, STOCK + palette_size)))


def check_tiles(field: str, tiles: bytes, width: int, height: int, known: bytes) -> None:
    """Raise InvalidInput unless there is one tile for each cell, and each is among `known`."""
    if len(tiles) != width * height:
        raise InvalidInput(field, f"{len(tiles)} bytes for {width} x {height} cells")
    if unknown := tiles.translate(None, known):
        raise InvalidInput(field, f"{unknown[0]} is not a tile")


def seen_tile(field: str, number: int, known: bytes) -> int:
    """Returns `number`. Raises InvalidInput unless it is a known tile other than UNSEEN."""
    if number == UNSEEN:
        raise InvalidInput(field, "it cannot be the unseen tile")
    if number >= TILE_COUNT or number not in known:
        raise InvalidInput(field, f"{number} is not a tile")
    return number
