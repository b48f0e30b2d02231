"""MiniGrid in words, for language models. `fogplan collect --jsonl` writes its prompts with these."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

from fogplan.observations import read_image, read_mission, whole_number
from fogplan_core.errors import InvalidInput

ACTION_NAMES = "turn left", "turn right", "go forward", "pick up", "drop", "toggle", "done"
INSTRUCTIONS = (
    "You act in a grid world, and see only the cells in front of you. Each turn, say what you are doing, "
    f"then end with a line 'Action: NAME', where NAME is one of: {', '.join(ACTION_NAMES)}. "
    "Pick up, drop and toggle act on the cell one step ahead; toggle opens doors and boxes."
)

_HEADINGS = "east", "south", "west", "north"
_EMPTY, _WALL = OBJECT_TO_IDX["empty"], OBJECT_TO_IDX["wall"]


def describe_view(obs: Any, with_mission: bool = False) -> str:
    """The agent's own view as sentences: its heading and hand, each thing in sight, and the walls in line."""
    image = read_image(obs.get("image") if isinstance(obs, dict) else obs)
    side = len(image)
    if image.shape[1] != side or side % 2 == 0 or (image[..., 0] == OBJECT_TO_IDX["agent"]).any():
        raise InvalidInput("observation.image", "only the agent's own view can be put in words")
    # By steps ahead, and by steps to the right plus `middle`.
    cells, middle = image[:, ::-1].swapaxes(0, 1), side // 2
    fields = obs if isinstance(obs, dict) else {}

    lines = [f"Mission: {read_mission(fields.get('mission'))}"] if with_mission else []
    if "direction" in fields:
        lines.append(
            f"You face {_HEADINGS[whole_number('observation.direction', fields['direction'], 0, 3)]}."
        )
    lines.append(f"You hold {_name(cells[0, middle]) if cells[0, middle, 0] > _EMPTY else 'nothing'}.")
    places = [(ahead, column - middle) for ahead, column in np.argwhere(cells[..., 0] > _WALL).tolist()]
    for ahead, right in sorted([*places, *_walls(cells[..., 0])], key=lambda at: (at[0] + abs(at[1]), at)):
        if ahead or right:
            lines.append(f"You see {_name(cells[ahead, middle + right])} {_where(ahead, right)}.")
    return "\n".join(lines)


def _walls(kinds: Any) -> Iterator[tuple[int, int]]:
    """The nearest wall straight ahead, to the left and to the right."""
    middle = len(kinds) // 2
    for ahead, right, line in (
        (1, 0, kinds[:, middle]),
        (0, -1, kinds[0, middle::-1]),
        (0, 1, kinds[0, middle:]),
    ):
        for steps in np.flatnonzero(line == _WALL)[:1].tolist():
            yield ahead * steps, right * steps


def _name(cell: Any) -> str:
    # Looked up on each call, since users add their own types and colours to these tables.
    kind, colour, state = (
        next((name for name, each in table.items() if each == number), f"{word} {number}")
        for word, table, number in zip(
            ("object of type", "colour", "state"),
            (OBJECT_TO_IDX, COLOR_TO_IDX, STATE_TO_IDX),
            cell.tolist(),
            strict=True,
        )
    )
    if kind in ("wall", "lava"):
        return "lava" if kind == "lava" else "a wall"
    name = f"{state} {colour} {kind}" if kind == "door" else f"{colour} {kind}"
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def _where(ahead: int, right: int) -> str:
    legs = (ahead, "ahead"), (abs(right), "right" if right > 0 else "left")
    return " and ".join(f"{steps} step{'s' * (steps > 1)} {way}" for steps, way in legs if steps)
