"""Layouts of a few rooms."""

from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import Door, Goal, Key, Wall

from fogplan_lab.worlds.base import World


class TwoRoutes(World):
    """Two rooms with two shut doors between them. The goal is in the far one."""

    def __init__(self, size: int = 11, **settings: Any) -> None:
        settings.setdefault("max_steps", 600)
        super().__init__(size, size, **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        self.wall_in()
        middle = width // 2
        self.grid.vert_wall(middle, 0)
        for y in (self._rand_int(1, height // 2), self._rand_int(height // 2 + 1, height - 1)):
            self.put_obj(Door(self._rand_color()), middle, y)
        self.place_obj(Goal(), (middle + 2, 0))
        self.place_agent(size=(middle, height))


class TwoLocks(World):
    """Three rooms in a row, two locks of one colour, two keys in the first room and the goal in the last."""

    def __init__(self, room_size: int = 6, **settings: Any) -> None:
        super().__init__(3 * room_size + 1, room_size + 1, **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        self.wall_in()
        side = height - 1
        colour = self._rand_elem(COLOR_NAMES)
        for x in (side, 2 * side):
            self.grid.vert_wall(x, 0)
            self.put_obj(Door(colour, is_locked=True), x, self._rand_int(1, side))
            self.place_obj(Key(colour), size=(side - 1, height))
        self.place_obj(Goal(), (2 * side + 2, 0))
        self.place_agent(size=(side, height))


class Orchard(World):
    """Scattered trees, and a goal somewhere along the wall that the agent starts with its back to.

    Nothing shows that pattern, so it is there for `fogplan train` to find.
    """

    def __init__(self, width: int = 21, height: int = 17, **settings: Any) -> None:
        super().__init__(width, height, **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        self.wall_in()
        for x in range(2, width - 2, 2):
            for y in range(2, height - 2, 2):
                if self._rand_float(0, 1) < 0.3:
                    self.put_obj(Wall(), x, y)
        self.place_agent((4, 4), (width - 8, height - 8))
        tops = (1, 1), (1, 1), (width - 3, 1), (1, height - 3)
        self.place_obj(Goal(), tops[self.agent_dir], (width, 2) if self.agent_dir % 2 else (2, height))


class Hall(World):
    """An empty room that begins as MiniGrid's Empty and Crossing levels do, but whose goal is anywhere.

    It teaches the shipped ranker to look about on its way to the far corner.
    """

    SIZES = 7, 8, 8, 8, 9, 11, 16, 16

    def __init__(self, **settings: Any) -> None:
        super().__init__(max(self.SIZES), max(self.SIZES), **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        self.width = self.height = self._rand_elem(self.SIZES)
        self.wall_in()
        self.agent_pos, self.agent_dir = (1, 1), 0
        self.place_obj(Goal())
