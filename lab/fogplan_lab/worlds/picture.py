"""Build an environment from a small picture."""

from collections.abc import Mapping
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, Wall

from fogplan_lab.worlds.base import GOAL_MISSION, World

HEADINGS = ">v<^"
LEGEND = {
    "#": "grey wall",
    "~": "lava",
    "G": "green goal",
    "k": "yellow key",
    "o": "blue ball",
    "b": "purple box",
    "D": "yellow door",
    "L": "locked yellow door",
    "/": "open yellow door",
}
_PLAIN = {"wall": Wall, "floor": Floor, "goal": Goal, "key": Key, "ball": Ball}


def from_picture(
    picture: str,
    mission: str = GOAL_MISSION,
    legend: Mapping[str, str] | None = None,
    carrying: str | None = None,
    **settings: Any,
) -> World:
    """One character a cell: `.` is empty, one of `>v<^` is the agent, and LEGEND has the rest.

    `legend` adds more, as in {"R": "locked red door", "x": "grey box with red key"}. `settings` go to
    MiniGridEnv. The picture needs its own outer wall.
    """
    return _Picture(picture.split(), mission, {**LEGEND, **(legend or {})}, carrying, **settings)


class _Picture(World):
    def __init__(
        self, rows: list[str], mission: str, legend: dict[str, str], carrying: str | None, **settings: Any
    ) -> None:
        cells = "".join(rows)
        if len(set(map(len, rows))) != 1 or sum(map(cells.count, HEADINGS)) != 1:
            raise ValueError("a picture has rows of one length and exactly one agent")
        if strangers := set(cells) - {".", *HEADINGS, *legend}:
            raise ValueError(f"the legend lacks {sorted(strangers)}")
        super().__init__(len(rows[0]), len(rows), mission, **settings)
        self._rows, self._legend, self._first_in_hand = rows, legend, carrying

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        for y, row in enumerate(self._rows):
            for x, symbol in enumerate(row):
                if symbol in HEADINGS:
                    self.agent_pos, self.agent_dir = (x, y), HEADINGS.index(symbol)
                elif symbol != ".":
                    self.put_obj(_build(self._legend[symbol]), x, y)
        # It waits under the agent until the verifier has matched it to the mission.
        if self._first_in_hand:
            held = _build(self._first_in_hand)
            held.can_overlap = lambda: True
            self.put_obj(held, *self.agent_pos)

    def reset(self, **settings: Any) -> Any:
        observation, info = super().reset(**settings)
        if self._first_in_hand:
            self.carrying = self.grid.get(*self.agent_pos)
            del self.carrying.can_overlap
            self.grid.set(*self.agent_pos, None)
            observation = self.gen_obs()
        return observation, info


def _build(description: str) -> Any:
    outer, _, content = description.partition(" with ")
    match outer.split():
        case ["lava"]:
            return Lava()
        case [colour, "box"] if colour in COLOR_NAMES:
            return Box(colour, _build(content) if content else None)
        case [*state, colour, "door"] if colour in COLOR_NAMES and state in ([], ["open"], ["locked"]):
            return Door(colour, is_open=state == ["open"], is_locked=state == ["locked"])
        case [colour, noun] if colour in COLOR_NAMES and noun in _PLAIN:
            return _PLAIN[noun](colour)
    raise ValueError(f"cannot build {description!r}")
