"""Levels that begin like those that the shipped ranker was trained on, and then differ.

`python tests/look_alikes.py SEEDS` prints the learned ranker's steps on each, over the frontier score's.
"""

import sys

from minigrid.core.grid import Grid
from minigrid.core.world_object import Goal
from minigrid.envs import CrossingEnv, DoorKeyEnv, EmptyEnv

from fogplan import Agent
from playing import Episode


class GoalElsewhere(EmptyEnv):
    """Empty, with its goal on a given cell, or else on a random one."""

    def __init__(self, size, cell=None):
        self.cell = cell
        super().__init__(size)

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.set(width - 2, height - 2, None)
        self.place_obj(Goal(), *((self.cell, (1, 1)) if self.cell else ()))


def mirrored(level):
    """A level's class, with east and west swapped."""

    class Mirrored(level):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            old, self.grid = self.grid, Grid(width, height)
            for x in range(width):
                for y in range(height):
                    self.grid.set(width - 1 - x, y, old.get(x, y))
            self.agent_pos = width - 1 - self.agent_pos[0], self.agent_pos[1]
            self.agent_dir = (2 - self.agent_dir) % 4

    return Mirrored


LEVELS = {
    **{f"Empty-{size}x{size}, random goal": GoalElsewhere(size) for size in (8, 10, 12, 16)},
    "Empty-16x16, goal at bottom left": GoalElsewhere(16, (1, 14)),
    "Empty-16x16, goal at top right": GoalElsewhere(16, (14, 1)),
    "Empty-16x16, mirrored": mirrored(EmptyEnv)(16),
    "LavaCrossingS9N1, mirrored": mirrored(CrossingEnv)(),
    "DoorKey-16x16, mirrored": mirrored(DoorKeyEnv)(16),
}


def relative_steps(env, seeds):
    learned, frontier = (
        sum(len(Episode(env, agent, seed).steps) for seed in range(seeds))
        for agent in (Agent("learned"), Agent("frontier"))
    )
    return learned / frontier


if __name__ == "__main__":
    for name, env in LEVELS.items():
        print(f"{name}: {relative_steps(env, int(sys.argv[1])):.3f}")
