"""A picture of one cell, for any world's tile."""

from contextlib import suppress
from functools import cache

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj
from minigrid.utils.rendering import fill_coords, point_in_circle, point_in_rect
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tables import PORTABLE, WALKABLE
from fogplan_core.world.tiles import COLOUR_NAMES, DOOR_STATES, KIND_NAMES, OBSTACLE, Tile
from fogplan_lab.rendering.colours import FOG, Rgb, rgb_of

Pixels = NDArray[np.uint8]

_GREEN, _GREY = COLOUR_NAMES.index("green"), COLOUR_NAMES.index("grey")
_SUBDIVISIONS = 3


def sprite(
    compiled_world: CompiledWorld,
    number: int,
    side: int,
    heading: int | None = None,
    thing: WorldObj | None = None,
) -> Pixels:
    """With the agent on it, if there is a `heading`. `thing` draws the tile, if it has a `render`."""
    tile, traits = compiled_world.legend.tiles[number], compiled_world.traits[number] & (WALKABLE | PORTABLE)
    picture = _rendered(thing, side) if thing else None
    if picture is None:
        picture = _picture(tile, rgb_of(tile.colour), traits, side)
    if heading is None:
        return picture
    agent = np.asarray(Grid.render_tile(None, agent_dir=heading, tile_size=side), np.uint8)
    return np.where(agent[..., :1] > agent[..., 1:2], agent, picture)


def _rendered(thing: WorldObj, side: int) -> Pixels | None:
    """None if the object draws nothing, or has a colour that MiniGrid's table lacks."""
    with suppress(NotImplementedError, KeyError):
        pixels = np.asarray(Grid.render_tile(thing, tile_size=side), np.uint8)
        if not np.array_equal(pixels, np.asarray(Grid.render_tile(None, tile_size=side), np.uint8)):
            return pixels
    return None


@cache
def _picture(tile: Tile, rgb: Rgb, traits: int, side: int) -> Pixels:
    if tile.kind == "unseen":
        return np.full((side, side, 3), FOG, np.uint8)
    if tile.kind not in KIND_NAMES[:OBSTACLE]:
        return _lettered(tile, rgb, traits, side)
    states, kind = list(DOOR_STATES.values()), KIND_NAMES.index(tile.kind)
    state = states.index(tile.state) if tile.state in states else 0
    is_plain = tile.kind in ("empty", "wall", "lava")
    thing = WorldObj.decode(kind, _GREY if is_plain else _GREEN, state)
    pixels = np.asarray(Grid.render_tile(thing, tile_size=side), np.float64)
    if not is_plain:
        # MiniGrid draws only the colours of its own table, so its green is dyed.
        green = pixels[..., 1:2] - pixels[..., :1]
        pixels = pixels[..., :1] + green * np.array(rgb) / 255
    return pixels.astype(np.uint8)


def _lettered(tile: Tile, rgb: Rgb, traits: int, side: int) -> Pixels:
    """Ground fills its cell dimly, what can be carried is round, and anything else is a block."""
    pixels = np.zeros((side * _SUBDIVISIONS, side * _SUBDIVISIONS, 3), np.uint8)
    shade = np.array(rgb) // (2 if traits & WALKABLE else 1)
    shapes = {WALKABLE: point_in_rect(0.03, 1, 0.03, 1), PORTABLE: point_in_circle(0.5, 0.5, 0.4)}
    fill_coords(pixels, shapes.get(traits, point_in_rect(0.1, 0.9, 0.1, 0.9)), shade)
    image, ink = Image.fromarray(pixels), "black" if shade @ (0.3, 0.6, 0.1) > 110 else "white"
    font, middle = ImageFont.load_default(len(pixels) * 0.55), len(pixels) / 2
    ImageDraw.Draw(image).text((middle, middle), tile.kind[0].upper(), ink, font, anchor="mm")
    return np.asarray(image.reduce(_SUBDIVISIONS))
