"""A trace's own tile numbers, and maps in those numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan.trace import format
from fogplan_core.world import tables
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tiles import UNSEEN, Tile, Tiles

_TRAITS = {
    "walkable": tables.WALKABLE,
    "opaque": tables.OPAQUE,
    "portable": tables.PORTABLE,
    "deadly": tables.DEADLY,
    "ends": tables.ENDS,
    "moves": tables.MOVES,
    "undescribed": tables.UNDESCRIBED,
}


class TileTable:
    """Numbers an episode's tiles as they appear, from 0 for an unseen cell.

    The belief and the true grid number their tiles differently, and a trace needs one numbering for both.
    """

    def __init__(self) -> None:
        self._numbers: dict[Tile, int] = {Tile("unseen"): UNSEEN}
        self._last_traits: dict[int, int] = {}  # the traits with which each number was last described
        # The descriptions that no frame has yet included.
        self._pending: dict[int, format.Tile] = {UNSEEN: format.Tile(name="unseen", kind="unseen")}

    def number(self, compiled_world: CompiledWorld, tile: int) -> int:
        """The trace's number for one of the world's tiles. Queues its description if new or revised."""
        named, traits = compiled_world.legend.tiles[tile], compiled_world.traits[tile]
        number = self._numbers.setdefault(named, len(self._numbers))
        shown = traits & sum(_TRAITS.values())
        if number != UNSEEN and self._last_traits.get(number) != shown:
            self._last_traits[number] = shown
            self._pending[number] = format.Tile(
                name=compiled_world.legend.name(tile),
                **(
                    named._replace(colour="") if compiled_world.legend.is_colourless(tile) else named
                )._asdict(),
                traits=[name for name, bit in _TRAITS.items() if shown & bit],
            )
        return number

    def numbers(self, compiled_world: CompiledWorld, tiles: Tiles) -> NDArray[np.int32]:
        """`number` for each tile of an array."""
        counts = np.bincount(tiles.ravel())
        table = np.zeros(len(counts), np.int32)
        for tile in np.flatnonzero(counts).tolist():
            table[tile] = self.number(compiled_world, tile)
        return table[tiles]

    def take_news(self) -> dict[int, format.Tile]:
        """The tiles that have appeared, or whose traits have been revised, since the last call."""
        news, self._pending = self._pending, {}
        return news


class TileMap(NamedTuple):
    """A grid of tile numbers. Cell (x, y) is at [x - left, y - top]; cells beyond the array are unseen."""

    tiles: NDArray[np.int32] = np.zeros((0, 0), np.int32)
    left: int = 0
    top: int = 0

    def changes_since(self, old: "TileMap") -> list[format.Change]:
        """The cells that differ from those of `old`, each with its tile here."""
        maps = [each for each in (self, old) if each.tiles.size]
        left, top = min(each.left for each in maps), min(each.top for each in maps)
        width = max(each.left + each.tiles.shape[0] for each in maps) - left
        height = max(each.top + each.tiles.shape[1] for each in maps) - top
        now, was = aligned = np.zeros((2, width, height), np.int32)
        for plane, (tiles, x, y) in zip(aligned, maps, strict=False):
            plane[x - left :, y - top :][: tiles.shape[0], : tiles.shape[1]] = tiles
        return [(i + left, j + top, now.item(i, j)) for i, j in np.argwhere(now != was).tolist()]
