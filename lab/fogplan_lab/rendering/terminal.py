"""A scene in the terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from fogplan_core.belief import Pose
from fogplan_core.belief.drawing import AGENT_SYMBOLS, PLAN_SYMBOL, tile_symbol
from fogplan_core.world.tiles import LANDMARKS, LAVA, NOTHING, UNSEEN, WALL, Tiles
from fogplan_lab.rendering.scene import Scene
from fogplan_lab.truth import Cell

_COLOURS = ("red", "green", "dodger_blue1", "medium_purple1", "yellow", "grey70")
_KIND_STYLES = {UNSEEN: "grey23 on grey15", WALL: "grey50 on grey50", LAVA: "black on dark_orange"}


def draw_in_terminal(scene: Scene) -> Group:
    marks = dict.fromkeys(scene.plan, (PLAN_SYMBOL, "bold cyan"))
    marks |= {cell: (f"{rank:2}", "bold cyan") for rank, cell in enumerate(list(scene.scores)[:5], 1)}
    maps = Table("world", "belief", box=None)
    maps.add_row(
        _draw_map(scene.world, scene.pose, {}, []),
        _draw_map(scene.believed, scene.believed_pose, marks, scene.divergences),
    )
    return Group(maps, *(Text(caption) for caption in scene.captions))


def _draw_map(tiles: Tiles, pose: Pose, marks: dict[Cell, tuple[str, str]], alarms: list[Cell]) -> Text:
    text = Text(no_wrap=True, overflow="crop")
    for y, row in enumerate(tiles.T.tolist()):
        for x, tile in enumerate(row):
            symbol = tile_symbol(tile)
            style = (
                f"bold {_COLOURS[tile & 7]}" if LANDMARKS >> (tile >> 3) & 1 else _KIND_STYLES.get(tile >> 3)
            )
            if (x, y) == (pose.x, pose.y):
                symbol, style = AGENT_SYMBOLS[pose.heading], "bold bright_red"
            elif tile == NOTHING and (x, y) in marks:
                symbol, style = marks[x, y]
            text.append(symbol, "bold white on magenta" if (x, y) in alarms else style)
        text.append("\n")
    return text
