"""A colour for any name that a world may give one."""

import colorsys
import zlib
from contextlib import suppress
from functools import cache

from minigrid.core.constants import COLORS
from rich.color import Color, ColorParseError

Rgb = tuple[int, int, int]

FOG = 44, 52, 72

# Those that a terminal has under another name, or that would not show on a dark ground.
_COMMON = {"orange": (255, 140, 0), "brown": (160, 82, 45), "pink": (255, 105, 180), "black": (60, 60, 60)}


def rgb_of(name: str) -> Rgb:
    """What the user has put in minigrid's own table comes first."""
    red, green, blue = map(int, COLORS[name]) if name in COLORS else _COMMON.get(name) or _by_name(name)
    return red, green, blue


@cache
def _by_name(name: str) -> Rgb:
    for spelling in (f"bright_{name}", name.replace(" ", "_"), name.replace(" ", "_") + "1"):
        with suppress(ColorParseError):
            return Color.parse(spelling).get_truecolor()
    red, green, blue = colorsys.hsv_to_rgb(zlib.crc32(name.encode()) / 2**32, 0.6, 255)
    return int(red), int(green), int(blue)
