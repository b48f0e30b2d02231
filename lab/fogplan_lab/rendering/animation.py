"""Scenes as an animation."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from fogplan_core.files import atomic_writer
from fogplan_core.world.tiles import NOTHING
from fogplan_lab.rendering.colours import Rgb
from fogplan_lab.rendering.heat import HOT
from fogplan_lab.rendering.scene import Panel, Scene
from fogplan_lab.rendering.sprites import sprite
from fogplan_lab.truth import Cell

_PANEL, _MARGIN, _LINE, _CAPTION_LINES = 352, 12, 16, 4
_PAPER = 18, 18, 22
_PLAN, _CANDIDATE, _DIVERGENCE, _EXPERIMENT = (0, 220, 255), (255, 170, 60), (255, 60, 220), (150, 255, 150)
_MARKS: dict[str, Rgb] = {
    "plan": _PLAN,
    "candidates": _CANDIDATE,
    "prediction": HOT,
    "divergence": _DIVERGENCE,
}
_FRAME_MS, _LAST_FRAME_MS, _MOST_FRAMES = 150, 2000, 600


def save_animation(scenes: Sequence[Scene], path: Path) -> None:
    """In the format that the path's ending names."""
    # Pillow holds every frame until it writes.
    scenes = [*scenes[: -1 : math.ceil(len(scenes) / _MOST_FRAMES)], scenes[-1]]
    durations = [_FRAME_MS] * (len(scenes) - 1) + [_LAST_FRAME_MS]
    width, height = np.max([scene.belief.tiles.shape for scene in scenes], axis=0).tolist()
    side = max(6, min(32, _PANEL // max(width, height)))
    frames = [
        _draw_frame(scene, side, max(width * side, _PANEL) + _MARGIN, height * side) for scene in scenes
    ]
    # The legend and learned rules make some frames taller.
    tallest = max(frame.height for frame in frames)
    first, *rest = (ImageOps.expand(frame, (0, 0, 0, tallest - frame.height), _PAPER) for frame in frames)
    with atomic_writer(path) as file:
        first.save(file, path.suffix[1:], save_all=True, append_images=rest, duration=durations, loop=0)


def _draw_frame(scene: Scene, side: int, column: int, height: int) -> Image.Image:
    top, font, width = _MARGIN + _LINE, ImageFont.load_default(13), 2 * column - _MARGIN
    legend = _draw_legend(scene, width)
    captions = _draw_captions(scene.captions, width)
    text_top = top + height + 6 + legend.height + 4
    frame = Image.new("RGB", (width + 2 * _MARGIN, text_top + captions.height + 6), _PAPER)
    pen, left = ImageDraw.Draw(frame), _MARGIN
    if scene.world:
        frame.paste(_draw_map(scene, scene.world, side), (left, top))
        pen.text((left, 6), "world", "white", font)
        left += column
    belief = _draw_map(scene, scene.belief, side)
    _draw_thoughts(ImageDraw.Draw(belief), scene, side)
    frame.paste(belief, (left, top))
    pen.text((left, 6), "belief", "white", font)
    frame.paste(legend, (_MARGIN, top + height + 6))
    frame.paste(captions, (_MARGIN, text_top))
    return frame


def _draw_legend(scene: Scene, width: int) -> Image.Image:
    """The colours of the marks and the world's own tiles, with their names, on as many lines as they need."""
    icon, font = _LINE - 2, ImageFont.load_default(13)
    marks = _MARKS | ({"experiment": _EXPERIMENT} if scene.experiments else {})
    entries = [(name, Image.new("RGB", (icon, icon), colour)) for name, colour in marks.items()]
    entries += [(scene.compiled_world.legend.name(n), _draw_tile(scene, n, icon)) for n in scene.own_tiles]
    legend, x, y = Image.new("RGB", (width, _LINE * (len(entries) + 1)), _PAPER), 0, 0
    for name, picture in entries:
        length = 2 * _LINE + round(font.getlength(name))
        if x and x + length > width:
            x, y = 0, y + _LINE
        legend.paste(picture, (x, y + 1))
        ImageDraw.Draw(legend).text((x + _LINE + 2, y), name, "white", font)
        x += length
    return legend.crop((0, 0, width, y + _LINE + 2))


def _draw_captions(captions: Sequence[str], width: int) -> Image.Image:
    font, lines = ImageFont.load_default(13), list[str]()
    for caption in captions:
        for index, word in enumerate(caption.split(" ") if caption else ()):
            if index and font.getlength(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    image = Image.new("RGB", (width, max(len(lines), _CAPTION_LINES) * _LINE + 2), _PAPER)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((0, row * _LINE), line, "white", font)
    return image


def _draw_thoughts(pen: ImageDraw.ImageDraw, scene: Scene, side: int) -> None:
    def centre(cell: Cell) -> tuple[float, float]:
        return (cell[0] + 0.5) * side, (cell[1] + 0.5) * side

    for (x, y), colour in scene.heat.items():
        pen.rectangle((x * side, y * side, (x + 1) * side - 1, (y + 1) * side - 1), colour)
    pen.line([centre(cell) for cell in [scene.belief.pose[:2], *scene.plan]], _PLAN, 2)
    best = max(scene.scores.values(), default=0)
    for cell, score in scene.scores.items():
        pen.circle(centre(cell), side * (0.08 + 0.24 * np.exp(score - best)), _CANDIDATE)
    for cells, colour in ((scene.divergences, _DIVERGENCE), (scene.experiments, _EXPERIMENT)):
        for x, y in cells:
            pen.rectangle((x * side, y * side, (x + 1) * side - 1, (y + 1) * side - 1), None, colour, 2)


def _draw_map(scene: Scene, panel: Panel, side: int) -> Image.Image:
    (x, y, heading), tiles = panel.pose, panel.tiles
    sprites = {tile: np.asarray(_draw_tile(scene, tile, side)) for tile in np.unique(tiles).tolist()}
    rows = [np.hstack([sprites[tile] for tile in row]) for row in tiles.T.tolist()]
    image = Image.fromarray(np.vstack(rows))
    if 0 <= x < tiles.shape[0] and 0 <= y < tiles.shape[1]:
        image.paste(_draw_tile(scene, tiles.item(x, y), side, heading), (x * side, y * side))
    if panel.hand != NOTHING:
        # As a badge on a corner of the agent's cell.
        badge = ImageOps.expand(_draw_tile(scene, panel.hand, side * 5 // 8), 1, "white")
        image.paste(badge, (x * side + side * 5 // 8, y * side - side // 4))
    return image


def _draw_tile(scene: Scene, number: int, side: int, heading: int | None = None) -> Image.Image:
    thing = scene.objects.get(scene.compiled_world.legend.tiles[number])
    return Image.fromarray(sprite(scene.compiled_world, number, side, heading, thing))
