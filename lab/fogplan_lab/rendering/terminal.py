"""A scene in the terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from fogplan_core.belief.drawing import AGENT_SYMBOLS, PLAN_SYMBOL, tile_symbol
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tiles import FLOOR, LANDMARKS, LAVA, NOTHING, STOCK, UNSEEN, WALL
from fogplan_lab.rendering.colours import FOG, rgb_of
from fogplan_lab.rendering.scene import Panel, Scene
from fogplan_lab.truth import Cell

# Brighter than MiniGrid's own, to be read as letters.
_COLOURS = {"blue": "dodger_blue1", "purple": "medium_purple1", "grey": "grey70"}
_FOGGY = "grey35 on rgb({},{},{})"
_KIND_STYLES = {UNSEEN: _FOGGY.format(*FOG), WALL: "grey50 on grey50", LAVA: "black on dark_orange"}


def draw_in_terminal(scene: Scene) -> Group:
    compiled_world, marks = scene.compiled_world, dict.fromkeys(scene.plan, PLAN_SYMBOL)
    marks |= {cell: f"{rank:2}" for rank, cell in enumerate(list(scene.scores)[:5], 1)}
    alarms = {cell: _FOGGY.format(*colour) for cell, colour in scene.heat.items()}
    alarms |= dict.fromkeys(scene.divergences, "bold white on magenta")
    alarms |= dict.fromkeys(scene.experiments, "bold black on pale_green1")
    panels = {"world": _draw_map(compiled_world, scene.world, {}, {})} if scene.world else {}
    panels["belief"] = _draw_map(compiled_world, scene.belief, marks, alarms)
    maps = Table(*panels, box=None)
    maps.add_row(*panels.values())
    key = [
        Text.assemble(
            (tile_symbol(compiled_world, tile), _style(compiled_world, tile)),
            " ",
            compiled_world.legend.name(tile),
        )
        for tile in scene.own_tiles
    ]
    return Group(maps, *[Text(", ").join(key)] * bool(key), *map(Text, scene.captions))


def _draw_map(
    compiled_world: CompiledWorld, panel: Panel, marks: dict[Cell, str], alarms: dict[Cell, str]
) -> Text:
    text = Text(no_wrap=True, overflow="crop")
    for y, row in enumerate(panel.tiles.T.tolist()):
        for x, tile in enumerate(row):
            symbol, style = tile_symbol(compiled_world, tile), _style(compiled_world, tile)
            if (x, y) == panel.pose[:2]:
                symbol, style = AGENT_SYMBOLS[panel.pose.heading], "bold bright_red"
            elif tile == NOTHING and (x, y) in marks:
                symbol, style = marks[x, y], "bold cyan"
            text.append(symbol, alarms.get((x, y), style))
        text.append("\n")
    return text


def _style(compiled_world: CompiledWorld, tile: int) -> str:
    kind, colour, _ = compiled_world.legend.tiles[tile]
    like = WALL if kind == "wall" else tile >> 3
    if like == WALL or (tile < STOCK and not (LANDMARKS | 1 << FLOOR) >> like & 1):
        return _KIND_STYLES.get(like, "")
    return "bold " + _COLOURS.get(colour, "rgb({},{},{})".format(*rgb_of(colour)))
