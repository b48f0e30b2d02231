"""Worlds of our own. Importing this package registers them as `Fogplan-*`."""

import gymnasium as gym

from fogplan_lab.worlds.layouts import RandomLayout
from fogplan_lab.worlds.maze import Maze
from fogplan_lab.worlds.picture import from_picture
from fogplan_lab.worlds.rooms import Hall, Orchard, TwoLocks, TwoRoutes

__all__ = ["Hall", "Maze", "Orchard", "RandomLayout", "TwoLocks", "TwoRoutes", "from_picture"]

for _world in (Hall, Maze, Orchard, RandomLayout, TwoLocks, TwoRoutes):
    gym.register(f"Fogplan-{_world.__name__}-v0", f"{__name__}:{_world.__name__}")
