"""Layouts that stay solvable when a door or a key fails."""

from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import Door, Goal, Key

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
