"""Describes worlds and views in words, for language models. `fogplan collect --jsonl` uses it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fogplan.observations import read_image, read_mission, whole_number
from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.compiling import WorldAdditions, compile_world
from fogplan_core.world.decoding import tile_for
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import Tile

_SPOKEN = {
    "left": "turn left",
    "right": "turn right",
    "forward": "go forward",
    "pickup": "pick up",
    "nothing": "wait",
    **{heading: f"go {heading}" for heading in HEADING_NAMES},
}
_BLANK = ("unseen", "empty")


def action_names(world: World = USUAL_WORLD) -> tuple[str, ...]:
    """Each action's name in words, indexed by the environment's action number."""
    return tuple(_SPOKEN.get(name, name) for name in world.parts.actions)


def instructions(world: World = USUAL_WORLD) -> str:
    """A system prompt, with what the world's description adds to its preset."""
    names = ", ".join(dict.fromkeys(action_names(world)))
    rows = "; ".join(map(str, (*world.declared.tiles, *world.declared.rules)))
    return (
        "You act in a grid world, and see only the cells in front of you. Each turn, say what you are doing, "
        f"then end with a line 'Action: NAME', where NAME is one of: {names}. "
        "Pick up, drop and toggle act on the cell one step ahead; toggle opens doors and boxes."
    ) + (rows and f" In this world, {rows}.")


ACTION_NAMES, INSTRUCTIONS = action_names(), instructions()


def describe_view(obs: Any, with_mission: bool = False, world: World = USUAL_WORLD) -> str:
    """The agent's own view as sentences: its heading and hand, each thing in sight, and the walls in line."""
    fields, world = obs if isinstance(obs, dict) else {"image": obs}, world.with_registered_names()
    cells, encoding = _cells(read_image(fields.get("image")), world), world.parts.encoding
    lines = [f"Mission: {read_mission(fields.get('mission'))}"] if with_mission else []
    if "direction" in fields:
        direction = whole_number("observation.direction", fields["direction"], 0, 3)
        lines.append(f"You face {encoding.directions[direction]}.")
    if encoding.hand:
        lines.append(f"You hold {'nothing' if cells[0, 0].kind in _BLANK else _name(cells[0, 0])}.")
    places = [at for at, tile in cells.items() if tile.kind not in (*_BLANK, "wall")]
    for ahead, right in sorted([*places, *_walls(cells)], key=lambda at: (at[0] + abs(at[1]), at)):
        if ahead or right:
            lines.append(f"You see {_name(cells[ahead, right])} {_where(ahead, right)}.")
    return "\n".join(lines)


def _cells(image: Any, world: World) -> dict[tuple[int, int], Tile]:
    """The view's tiles, keyed by (steps ahead, steps to the right)."""
    decoder, side = compile_world(world, WorldAdditions()).tables.decoder, len(image)
    channels = decoder.type_channel, decoder.colour_channel, decoder.state_channel
    try:
        codes = sum(
            image[..., at].astype(np.int64) << 8 * part for part, at in enumerate(channels) if at >= 0
        )
        rows = np.asarray(codes if decoder.transposed else np.transpose(codes))[::-1].tolist()
        tiles = {code: tile_for(world, code & decoder.masks[code & 0xFF]) for code in set().union(*rows)}
    except (IndexError, ValueError) as error:
        raise InvalidInput("observation.image", f"it does not fit the world: {error}") from None
    if image.shape[1] != side or side % 2 == 0 or any(tile.kind == "agent" for tile in tiles.values()):
        raise InvalidInput("observation.image", "only the agent's own view can be put in words")
    return {
        (ahead, right): tiles[code]
        for ahead, row in enumerate(rows)
        for right, code in enumerate(row, -(side // 2))
    }


def _walls(cells: dict[tuple[int, int], Tile]) -> Iterator[tuple[int, int]]:
    """The nearest wall straight ahead, to the left and to the right."""
    for ahead, right in ((1, 0), (0, -1), (0, 1)):
        at = ahead, right
        while at in cells and cells[at].kind != "wall":
            at = at[0] + ahead, at[1] + right
        if at in cells:
            yield at


def _name(tile: Tile) -> str:
    if tile.kind in ("wall", "lava"):
        return "lava" if tile.kind == "lava" else "a wall"
    return f"{'an' if str(tile)[0] in 'aeiou' else 'a'} {tile}"


def _where(ahead: int, right: int) -> str:
    legs = (ahead, "ahead"), (abs(right), "right" if right > 0 else "left")
    return " and ".join(f"{steps} step{'s' * (steps > 1)} {way}" for steps, way in legs if steps)
