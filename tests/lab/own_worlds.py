"""A user's two environments: one on MiniGrid with tiles of its own, and one that shares no code with it."""

import gymnasium as gym
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

VAULT_WORLD = """
goal = "get to the goal"
types = { lever = 11, gate = 12 }
colours = { orange = 6 }
tiles.lever = { walkable = false, opaque = false }
tiles.gate = { walkable = false }

[[rules]]
on = "toggle"
tile = "lever"
every = "gate"
turns_into = "empty"
"""
TRACK_WORLD = """
actions = ["forward", "right", "left"]
types = { wall = 0, empty = 1, flag = 2, unseen = 9 }
colours = { teal = 3 }
encoding = { axes = "row column", channels = ["type", "colour"], hand = false }
tiles.flag = { ends = true }
"""


class Numbered(WorldObj):
    def __init__(self, number):
        super().__init__("wall", "grey")
        self.number = number

    def encode(self):
        return self.number, 6, 0

    def see_behind(self):
        return self.number == 11

    def toggle(self, env, pos):
        if self.number == 11:
            env.grid.set(*env.gate, None)


class Vault(MiniGridEnv):
    """A lever (11) takes away the gate (12) before the goal."""

    def __init__(self, size=13):
        super().__init__(MissionSpace(lambda: "level one"), size, max_steps=300)

    def _gen_grid(self, width, height):
        self.grid, self.gate = Grid(width, height), (width - 3, self._rand_int(1, height - 1))
        self.grid.wall_rect(0, 0, width, height)
        self.grid.vert_wall(width - 3, 0, obj_type=Wall)
        self.put_obj(Numbered(12), *self.gate)
        self.put_obj(Goal(), width - 2, self.gate[1])
        self.place_obj(Numbered(11), size=(width - 4, height))
        self.place_agent(size=(width - 3, height))


class Track(gym.Env):
    """A walled field with a flag. Its view is [row, column], and its actions are forward, right and left."""

    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Box(0, 255, (3, 3, 2), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.flag, self.at, self.ahead, self.steps = complex(*self.np_random.integers(1, 4, 2)), 0j, 1, 0
        return self._view(), {}

    def step(self, action):
        self.ahead *= (1, 1j, -1j)[action]
        if action == 0 and self._type(self.at + self.ahead):
            self.at += self.ahead
        self.steps += 1
        return self._view(), float(self.at == self.flag), self.at == self.flag, self.steps == 100, {}

    def _type(self, at):
        return 2 if at == self.flag else int(0 <= at.real < 4 and 0 <= at.imag < 4)

    def _view(self):
        cells = [[self.at + self.ahead * complex(far, right) for right in (-1, 0, 1)] for far in (2, 1, 0)]
        return np.array([[(self._type(at), 3) for at in row] for row in cells], np.uint8)


gym.register("Vault-v0", f"{__name__}:Vault")
gym.register("Track-v0", f"{__name__}:Track")
