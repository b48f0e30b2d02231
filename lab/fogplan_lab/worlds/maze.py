"""Mazes of any size."""

from typing import Any

from minigrid.core.grid import Grid
from minigrid.core.world_object import Goal, Wall

from fogplan_lab.truth import Cell, neighbours
from fogplan_lab.worlds.base import World


class Maze(World):
    """One-cell corridors carved depth first; `loops` is the share of the other inner walls then removed."""

    def __init__(self, size: int = 25, loops: float = 0.1, **settings: Any) -> None:
        if size < 5:
            raise ValueError("a maze's size is at least 5")
        settings.setdefault("max_steps", 4 * size * size)
        super().__init__(size, size, "traverse the maze to get to the goal", **settings)
        self._loops = loops

    def _gen_grid(self, width: int, height: int) -> None:
        junctions = {(x, y) for x in range(1, width - 1, 2) for y in range(1, height - 1, 2)}
        carved = {(1, 1)}
        trail: list[Cell] = [(1, 1)]
        while trail:
            x, y = trail[-1]
            ways = [((i, j), (2 * i - x, 2 * j - y)) for i, j in neighbours((x, y))]
            ways = [(gap, far) for gap, far in ways if far in junctions and far not in carved]
            if ways:
                gap, far = self._rand_elem(ways)
                carved |= {gap, far}
                trail.append(far)
            else:
                trail.pop()

        self.grid = Grid(width, height)
        for x in range(width):
            for y in range(height):
                parts_two = len(junctions.intersection(neighbours((x, y)))) == 2
                if (x, y) not in carved and not (parts_two and self.np_random.random() < self._loops):
                    self.grid.set(x, y, Wall())
        self.place_obj(Goal())
        self.place_agent()
