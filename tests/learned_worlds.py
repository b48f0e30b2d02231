"""Learns random worlds in the independent simulator, and compares each with its true description.

    python tests/learned_worlds.py FIRST COUNT [--slips 0.1] [--episodes 50]

Even seeds draw from `dynamic_features.py`, and odd ones from `random_worlds.py`. Every episode shuffles the
cells of each room. The learner is told the types' names and the number of actions, and nothing else.
"""

import argparse
import random
from itertools import groupby
from statistics import fmean

from gymnasium.spaces import Discrete

import dynamic_features
import random_worlds
from fogplan import Agent, World, learn
from fogplan.learning.recording import play
from simulator import Simulator, State, sampler

FRESH, TRIALS, VIEW = 10_000, 100, 7
SHARE = 0.95
LEAST_RETURN = 0.3  # a world in which the true description earns less is drawn again


class ShuffledWorld:
    """An environment with a world file's rules. A win pays 1, unless the file has rewards of its own."""

    shuffles = True

    def __init__(self, keys, start, mission, is_met, slips=0, observed=(), about=""):
        self.keys = keys | ({"action_noise": slips} if slips and "action_noise" not in keys else {})
        self.simulator, self.about = Simulator(self.keys, is_met), about
        self._start, self._mission, self._observed = start, mission, observed
        self.action_space = Discrete(len(self.simulator.actions))

    def reset(self, seed):
        dice, grid = random.Random(seed), dict(self._start.grid)
        width, height = max(grid)
        columns = [[(x, y) for y in range(1, height)] for x in range(1, width)]
        # A column with one gap in a wall parts two rooms.
        parts = groupby(
            columns,
            lambda cells: height > 3 and sum(grid[cell] != "wall" for cell in cells) <= 1 and cells[0],
        )
        grid[self._start.cell] = "start"
        for cells in ([cell for column in part for cell in column] for _, part in parts if self.shuffles):
            grid |= zip(cells, dice.sample([grid[cell] for cell in cells], len(cells)), strict=True)
        cell = next(cell for cell, tile in grid.items() if tile == "start")
        self._state = State(
            grid | {cell: "empty"}, cell, dice.randrange(4), counters=dict(self._start.counters)
        )
        self._draw = sampler(dice)
        return self._observation(), {}

    def step(self, action):
        state = self._state = self.simulator.step(self._state, action, self._draw)
        reward = state.reward if self.keys.get("objective") == "return" else float(state.ending == "won")
        is_late = not state.ending and state.time >= self.keys.get("max_steps", 150)
        return self._observation(), reward, bool(state.ending), is_late, {}

    def _observation(self):
        state = self._state
        shown = (
            {"counters": {name: state.counters[name] for name in self._observed}} if self._observed else {}
        )
        image = self.simulator.observe(state, VIEW)[0]
        return {"image": image, "direction": state.heading, "mission": self._mission, **shown}


def draw(seed, slips=0):
    """The first world from `seed` that is worth learning, with its true description's return."""
    for attempt in range(seed * 100, seed * 100 + 100):
        if seed % 2:
            scenario = random_worlds.random_scenario(attempt)
            keys = {key: value for key, value in scenario.keys.items() if value}
            is_met, about = random_worlds.MISSIONS[scenario.mission], str(keys["rules"][:-1])
            env = ShuffledWorld(keys, scenario.start, scenario.mission, is_met, slips, about=about)
        else:
            dice = random.Random(attempt)
            draft = dynamic_features.draft_world(dice)
            drawn = dynamic_features.world_of(draft, dice, "return")
            env = ShuffledWorld(
                drawn.keys,
                drawn.start,
                dynamic_features.MISSION,
                drawn.simulator.is_met,
                slips,
                drawn.observed,
                " ".join(drawn.features),
            )
        if (truth := mean_return(env, World(**env.keys))) >= LEAST_RETURN:
            return env, truth
    raise ValueError(f"no world from seed {seed} can be won")


def mean_return(env, world):
    agent = Agent(world=world)
    return fmean(sum(play(env, agent, seed).rewards) for seed in range(FRESH, FRESH + TRIALS))


def learned(env, episodes=50):
    return learn(env, episodes, world=World(types=env.keys["types"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int, help="the first world's seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--slips", type=float, default=0, help="the share of actions that are replaced")
    parser.add_argument("--episodes", type=int, default=50)
    options, reached = parser.parse_args(), []
    print("seed    true  learned")
    for seed in range(options.first, options.first + options.count):
        env, truth = draw(seed, options.slips)
        found = mean_return(env, World.parse(str(learned(env, options.episodes))))
        reached.append(found >= SHARE * truth)
        print(f"{seed:4} {truth:7.3f} {found:8.3f} {' ' if reached[-1] else '!'} {env.about}", flush=True)
    print(f"{sum(reached)} of {len(reached)} reach {SHARE:.0%} of the true description's return")


if __name__ == "__main__":
    main()
