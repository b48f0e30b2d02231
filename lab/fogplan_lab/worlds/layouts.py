"""Random layouts that are proved solvable, or proved unsolvable."""

import copy
import sys
from itertools import accumulate, product
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Lava, Wall

from fogplan_lab.truth import Cell, is_solvable, neighbours
from fogplan_lab.worlds.base import GOAL_MISSION, World
from fogplan_lab.worlds.witness import find_solution

_MISSIONS = {"reach": GOAL_MISSION, "pickup": "pick up the green ball"}
Room = list[Cell]


class RandomLayout(World):
    """A tree of rooms and one-cell corridors, with locks, keys in boxes, blockers and lava.

    With `solvable`, `solution` holds actions that won on a copy of the layout. Without it, even an agent
    that could walk through objects would lose. `task` is "reach" or "pickup".
    """

    def __init__(self, size: int = 13, task: str = "reach", solvable: bool = True, **settings: Any) -> None:
        if size < 7 or task not in _MISSIONS:
            raise ValueError(f"size is at least 7, and task is one of {', '.join(_MISSIONS)}")
        super().__init__(size, size, _MISSIONS[task], **settings)
        self._task, self._solvable = task, solvable
        self.solution: list[int] = []

    def _gen_grid(self, width: int, height: int) -> None:
        while not (self._lay_out() and self._is_as_asked()):
            pass

    def _is_as_asked(self) -> bool:
        if self.instrs:
            self.instrs.reset_verifier(self)
        self.carrying = None
        if not is_solvable(self):
            return not self._solvable
        self.solution = find_solution(self._scratch_copy()) if self._solvable else []
        return bool(self.solution)

    def _scratch_copy(self) -> World:
        """The same layout with no step limit, window or wrapper."""
        scratch = World(self.width, self.height, self.mission, max_steps=sys.maxsize, agent_view_size=3)
        scratch.grid, scratch.step_count = copy.deepcopy(self.grid), 0
        scratch.agent_pos, scratch.agent_dir = self.agent_pos, self.agent_dir
        if scratch.instrs:
            scratch.instrs.reset_verifier(scratch)
        return scratch

    def _lay_out(self) -> bool:
        """Draw a layout; False if it had no space for something."""
        self.wall_in()
        columns, rows = self._spans(self.width), self._spans(self.height)
        for span in columns:
            self.grid.vert_wall(span.stop, 0)
        for span in rows:
            self.grid.horz_wall(0, span.stop)
        rooms = {
            (i, j): list(product(columns[i], rows[j]))
            for i, j in product(range(len(columns)), range(len(rows)))
        }
        joined = [self._rand_elem(rooms)]
        self.agent_pos, self.agent_dir = self._rand_elem(rooms[joined[0]]), self._rand_int(0, 4)
        while len(joined) < len(rooms):
            borders = [(old, new) for old in joined for new in neighbours(old) if new in rooms]
            old, new = self._rand_elem([border for border in borders if border[1] not in joined])
            if not self._join(rooms[old], rooms[new], [cell for room in joined for cell in rooms[room]]):
                return False
            joined.append(new)

        floor = [cell for room in rooms.values() for cell in room]
        for _ in range(self._rand_int(0, 1 + len(floor) // 12)):
            self._put(self._rand_elem([Lava(), Lava(), Wall(), self._clutter()]), floor)
        return self._put(Goal() if self._task == "reach" else Ball("green"), rooms[joined[-1]])

    def _spans(self, length: int) -> list[range]:
        """Cut the inside of the grid into rooms 1 to 5 cells across, with a wall after each."""
        sides: list[int] = []
        while (left := length - 2 - sum(sides) - len(sides)) > 0:
            sides.append(self._rand_elem([side for side in range(1, 6) if side == left or side < left - 1]))
        starts = accumulate((side + 1 for side in sides), initial=1)
        return [range(start, start + side) for start, side in zip(starts, sides, strict=False)]

    def _join(self, old: Room, new: Room, reached: Room) -> bool:
        ways = [
            ((x, y), (i, j)) for x, y in old for i, j in neighbours((x, y)) if (2 * i - x, 2 * j - y) in new
        ]
        threshold, gap = self._rand_elem(ways)
        colour, kind = self._rand_color(), self._rand_elem(["gap", "door", "door", "lock"])
        self.grid.set(*gap, None)
        if kind != "gap":
            self.put_obj(Door(colour, is_locked=kind == "lock"), *gap)
        if self.np_random.random() < 0.2:
            self._put(self._clutter(), [threshold])
        if kind != "lock" or (not self._solvable and self.np_random.random() < 0.3):
            return True
        return self._put(Box(self._rand_color(), Key(colour)) if self._rand_bool() else Key(colour), reached)

    def _clutter(self) -> Any:
        return self._rand_elem([Ball, Ball, Box, Key])(
            self._rand_elem([c for c in COLOR_NAMES if c != "green"])
        )

    def _put(self, thing: Any, cells: Room) -> bool:
        free = [cell for cell in cells if self.grid.get(*cell) is None and cell != self.agent_pos]
        if free:
            self.put_obj(thing, *self._rand_elem(free))
        return bool(free)
