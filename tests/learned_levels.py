"""Learns registered levels under noise, and compares each learned world with the plain agent.

    python tests/learned_levels.py [--slips 0.1] [--flicker] [LEVEL ...]

Each is taken at its latest version. Any learned row is printed, to be checked against MiniGrid's rules.
"""

import argparse
import random

import gymnasium
from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import Floor

from fogplan import Agent, World, learn
from fogplan.learning.recording import play

_MINIGRID = """Empty-8x8 Empty-Random-6x6 DoorKey-8x8 DoorKey-16x16 FourRooms MultiRoom-N4-S5 LavaGapS7
LavaCrossingS9N1 LavaCrossingS9N2 SimpleCrossingS11N5 DistShift1 Fetch-8x8-N3 GoToDoor-8x8 PutNear-6x6-N2
RedBlueDoors-6x6 KeyCorridorS3R3 Unlock UnlockPickup BlockedUnlockPickup ObstructedMaze-1Dlhb MemoryS7
Dynamic-Obstacles-6x6"""
_BABYAI = "GoToRedBall GoToLocal GoToObjMaze PickupLoc OpenDoor PutNextLocal UnlockLocal MiniBossLevel"
LEVELS = [
    *(f"MiniGrid-{name}" for name in _MINIGRID.split()),
    *(f"BabyAI-{name}" for name in _BABYAI.split()),
]
FRESH = range(1000, 1030)


class Noisy(gymnasium.Wrapper):
    """Replaces a share of the actions at random. With `flicker`, four floors change colour at random."""

    def __init__(self, env, slips=0, flicker=False):
        super().__init__(env)
        self._slips, self._flicker = slips, flicker

    def reset(self, *, seed):
        _, info = self.env.reset(seed=seed)
        level, self._dice = self.unwrapped, random.Random(seed)
        # Nothing can be put down on a floor, so the floors lie along the outer wall.
        free = [
            (x, 1)
            for x in range(1, level.width - 1)
            if not level.grid.get(x, 1) and (x, 1) != tuple(level.agent_pos)
        ]
        self._lamps = {cell: Floor() for cell in self._dice.sample(free, min(4, len(free)) * self._flicker)}
        for cell, lamp in self._lamps.items():
            level.grid.set(*cell, lamp)
        return level.gen_obs(), info

    def step(self, action):
        for lamp in self._lamps.values():
            lamp.color = self._dice.choice(COLOR_NAMES) if self._dice.random() < 0.25 else lamp.color
        is_replaced = self._dice.random() < self._slips
        return self.env.step(self._dice.randrange(self.action_space.n) if is_replaced else action)


def wins(env, world=None, seeds=FRESH):
    agent = Agent(world=world)
    return sum(play(env, agent, seed).rewards[-1] > 0 for seed in seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("levels", nargs="*", default=LEVELS)
    parser.add_argument("--slips", type=float, default=0, help="the share of actions that are replaced")
    parser.add_argument("--flicker", action="store_true")
    options, totals = parser.parse_args(), [0, 0]
    for level in options.levels:
        env = Noisy(gymnasium.make(level), options.slips, options.flicker)
        world = learn(env)
        plain = wins(env)
        found = plain if world == World() else wins(env, World.parse(str(world)))
        totals = [totals[0] + plain, totals[1] + found]
        print(
            f"{level:40} {plain:3} {found:3}",
            *world.report.rules,
            *world.report.settings,
            sep=" | ",
            flush=True,
        )
    print(f"of {len(options.levels) * len(FRESH)} episodes, plain wins {totals[0]} and learned {totals[1]}")


if __name__ == "__main__":
    main()
