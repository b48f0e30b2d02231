"""Scenes as an animation."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from fogplan_core.belief import Pose
from fogplan_core.world.tiles import LOCKED_DOOR, OBSTACLE, OPEN_DOOR, SHUT_DOOR, UNSEEN, WALL, Tiles
from fogplan_lab.rendering.scene import Scene
from fogplan_lab.truth import Cell

_PANEL, _MARGIN, _LINE, _CAPTION_LINES = 352, 12, 16, 5
_FOG, _PAPER = (44, 52, 72), (18, 18, 22)
_PLAN, _CANDIDATE, _DIVERGENCE = (0, 220, 255), (255, 170, 60), (255, 60, 220)
_DOOR_STATES = {OPEN_DOOR: 0, SHUT_DOOR: 1, LOCKED_DOOR: 2}
_FRAME_MS, _LAST_FRAME_MS, _MOST_FRAMES = 150, 2000, 600


def save_animation(scenes: Sequence[Scene], path: Path) -> None:
    """In the format that the path's ending names."""
    # Pillow holds every frame until it writes.
    scenes = [*scenes[: -1 : math.ceil(len(scenes) / _MOST_FRAMES)], scenes[-1]]
    durations = [_FRAME_MS] * (len(scenes) - 1) + [_LAST_FRAME_MS]
    first, *frames = map(_draw_frame, scenes)
    first.save(path, save_all=True, append_images=frames, duration=durations, loop=0)


def _draw_frame(scene: Scene) -> Image.Image:
    side = max(6, min(32, _PANEL // max(scene.world.shape)))
    world, belief = (
        _draw_map(scene.world, scene.pose, side),
        _draw_map(scene.believed, scene.believed_pose, side),
    )
    _draw_thoughts(ImageDraw.Draw(belief), scene, side)
    if scene.hand:
        _draw_hand(world, scene, side)

    column = max(world.width, _PANEL) + _MARGIN
    top = _MARGIN + _LINE
    frame = Image.new(
        "RGB", (2 * column + _MARGIN, top + world.height + _MARGIN + _CAPTION_LINES * _LINE), _PAPER
    )
    frame.paste(world, (_MARGIN, top))
    frame.paste(belief, (_MARGIN + column, top))
    pen, font = ImageDraw.Draw(frame), ImageFont.load_default(13)
    pen.text((_MARGIN, 6), "world", "white", font)
    legend = ("belief", "white"), ("plan", _PLAN), ("candidates", _CANDIDATE), ("divergence", _DIVERGENCE)
    left = float(_MARGIN + column)
    for word, colour in legend:
        pen.text((left, 6), word, colour, font)
        left += font.getlength(word) + 16
    lines = [line for caption in scene.captions for line in textwrap.wrap(caption, 110)]
    for row, line in enumerate(lines[:_CAPTION_LINES]):
        pen.text((_MARGIN, top + world.height + 6 + row * _LINE), line, "white", font)
    return frame


def _draw_hand(world: Image.Image, scene: Scene, side: int) -> None:
    """As a badge on a corner of the agent's cell."""
    badge = Image.fromarray(np.asarray(Grid.render_tile(scene.hand, tile_size=side * 5 // 8), np.uint8))
    corner = scene.pose.x * side + side * 5 // 8, scene.pose.y * side - side // 4
    world.paste(ImageOps.expand(badge, 1, "white"), corner)


def _draw_thoughts(pen: ImageDraw.ImageDraw, scene: Scene, side: int) -> None:
    def centre(cell: Cell) -> tuple[float, float]:
        return (cell[0] + 0.5) * side, (cell[1] + 0.5) * side

    pen.line([centre(cell) for cell in [scene.believed_pose[:2], *scene.plan]], _PLAN, 2)
    best = max(scene.scores.values(), default=0)
    for cell, score in scene.scores.items():
        pen.circle(centre(cell), side * (0.08 + 0.24 * np.exp(score - best)), _CANDIDATE)
    for x, y in scene.divergences:
        pen.rectangle(
            (x * side, y * side, (x + 1) * side - 1, (y + 1) * side - 1), outline=_DIVERGENCE, width=2
        )


def _draw_map(tiles: Tiles, pose: Pose, side: int) -> Image.Image:
    rows = [
        [_draw_tile(tile, pose.heading if (x, y) == pose[:2] else None, side) for x, tile in enumerate(row)]
        for y, row in enumerate(tiles.T.tolist())
    ]
    return Image.fromarray(np.vstack([np.hstack(row) for row in rows]))


@cache
def _draw_tile(tile: int, heading: int | None, side: int) -> NDArray[np.uint8]:
    kind, colour = tile >> 3, tile & 7
    if kind == UNSEEN and heading is None:
        return np.full((side, side, 3), _FOG, np.uint8)
    if kind in (WALL, OBSTACLE):
        kind, colour = WALL, 5
    thing = WorldObj.decode(OPEN_DOOR if kind in _DOOR_STATES else kind, colour, _DOOR_STATES.get(kind, 0))
    return np.asarray(Grid.render_tile(thing, agent_dir=heading, tile_size=side), np.uint8)
