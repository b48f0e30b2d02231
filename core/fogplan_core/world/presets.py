"""The presets: worlds that are built in, and that a description adds to."""

from pathlib import Path
from typing import NamedTuple

from fogplan_core.world.actions import ACTION_NAMES
from fogplan_core.world.rows import Encoding, Risk, Rule, Traits
from fogplan_core.world.tiles import COLOUR_NAMES


class Parts(NamedTuple):
    """A complete description of a world. Earlier rows take precedence."""

    encoding: Encoding
    actions: tuple[str, ...]  # by the environment's number
    types: tuple[tuple[int, str], ...]  # a name may hold a state, as in "locked door"
    colours: tuple[tuple[int, str], ...]
    tiles: tuple[Traits, ...]
    rules: tuple[Rule, ...]
    risks: tuple[Risk, ...]
    experiments: tuple[str, ...]  # the events that may have effects which nobody has described
    goal: str = ""


def _numbered(names: str) -> tuple[tuple[int, str], ...]:
    return tuple(enumerate(names.split(", ")))


_TILES = (
    Traits("empty", walkable=True),
    Traits("wall", opaque=True),
    Traits("floor", walkable=True),
    Traits("open door", walkable=True, opaque=False),
    Traits("door", opaque=True, doorway=True),
    Traits("key", opaque=False, portable=True),
    Traits("ball", opaque=False, portable=True),
)
DOOR_RULES = (
    Rule("toggle", "open door", becomes="closed door"),
    Rule("toggle", "closed door", becomes="open door"),
    Rule("toggle", "locked door", holding="same key", becomes="open door"),
)
BOX_RULE = Rule("toggle", "box", becomes="anything")
_THINGS = ("key", "ball", "box")
_GAMBLE = Risk("blind-choice", "gamble")

MINIGRID = Parts(
    Encoding(),
    ACTION_NAMES,
    _numbered("unseen, empty, wall, floor, door, key, ball, box, goal, lava, agent"),
    tuple(enumerate(COLOUR_NAMES)),
    (
        *_TILES,
        Traits("box", opaque=False, portable=True),
        Traits("goal", walkable=True, ends=True),
        Traits("lava", deadly=True),
    ),
    (*DOOR_RULES, BOX_RULE),
    # Every registered level that punishes a wrong pickup or toggle is a single bare room.
    (
        Risk("fatal-lift", "lift", _THINGS, until=("door", "survived lift")),
        Risk("lift-while-matching", "lift", _THINGS, ("match",)),
        Risk("lift-last", "lift before open", _THINGS, ("hold", "place")),
        Risk("fatal-toggle", "toggle", ("door",), ("say done",), ("occlusion", "survived toggle")),
        Risk("fatal-door", "toggle", ("door",), ("only open",), ("lock or object", "survived toggle")),
        Risk("lost-box", "open", ("box",)),
        Risk("rolling-balls", "haste", ("ball",), ("reach",), ("door",)),
        _GAMBLE,
    ),
    ("enter", "bump", "lift", "toggle", "drop", "meet"),
)

XLAND = Parts(
    Encoding("row column", ("type", "colour"), False, ("north", "east", "south", "west")),
    ("forward", "right", "left", "pickup", "drop", "toggle"),
    _numbered(
        "wall, empty, wall, ball, square, pyramid, goal, key, locked door, closed door, open door, hex, star"
    ),
    _numbered("colourless, red, green, blue, purple, yellow, grey, black, orange, white, brown, pink"),
    (
        *_TILES,
        *(Traits(shape, portable=True) for shape in ("square", "pyramid", "hex", "star")),
        Traits("goal", walkable=True),
    ),
    DOOR_RULES,
    (_GAMBLE,),
    ("lift", "near", "meet"),
)

PRESETS = {"minigrid": MINIGRID, "xland": XLAND}
# The other presets are world files, which a description includes.
PRESET_FILES = {path.stem: path for path in sorted(Path(__file__).with_name("preset_files").glob("*.toml"))}
PRESET_NAMES = (*PRESETS, *PRESET_FILES)
