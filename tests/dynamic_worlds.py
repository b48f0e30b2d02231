"""Compares the agent with exact value iteration on random small worlds.

    python tests/dynamic_worlds.py FIRST COUNT [--view 7] [--objective mission]

The gap between the optimum and the agent's mean return equals the expected sum, over an episode, of the
regret V*(s) - Q*(s, a) of its actions. That sum has far less variance than the return itself. Under the
objective "mission", the return is the probability of a win. The optimum always sees the whole grid.
"""

import argparse
import random
from statistics import fmean
from typing import NamedTuple

from dynamic_features import DynamicWorld, random_world
from fogplan import Agent, World
from simulator import State, sampler

EPISODES = 12
CLOSE = 0.05


class Step(NamedTuple):
    world: DynamicWorld
    state: State
    decision: object
    action: int
    after: State

    @property
    def values(self):
        """Q* of each action."""
        return self.world.solution.action_values(self.state)

    @property
    def regret(self):
        return float(self.values.max() - self.values[self.action])


def episode(world, agent, seed, view=None):
    """Yields each step of one episode. An abstention plays the idle action."""
    state, draw, action = world.start, sampler(random.Random(seed)), None
    agent.reset()
    while not state.ending and state.time < world.keys["max_steps"]:
        decision = agent.act(world.observation(state, view), action)
        action = decision.idle_action if decision.action is None else decision.action
        before, state = state, world.simulator.step(state, action, draw)
        yield Step(world, before, decision, action, state)


def gap(world, view=None, episodes=EPISODES, agent=None):
    """The optimum less the agent's mean return."""
    agent, seeds = agent or Agent(world=World(**world.keys)), range(episodes)
    if world.solution.is_deterministic:
        seeds = seeds[:1]
    return fmean(sum(step.regret for step in episode(world, agent, seed, view)) for seed in seeds)


def print_episode(world, seed, view):
    """Prints the world file, and each step with the agent's reason and the optimal action values."""
    print(World(**world.keys))
    names, width = world.simulator.actions, max(world.start.grid)[0] + 1
    for step in episode(world, Agent(world=World(**world.keys)), seed, view):
        state = step.state
        if state.time == 0 or step.regret > 1e-3:
            marks = {cell: tile[:6].replace("empty", ".") for cell, tile in state.grid.items()}
            marks[state.cell] = ">v<^"[state.heading]
            for y in range(len(marks) // width):
                print("   ", *(f"{marks[x, y]:6}" for x in range(width)))
            print("    Q*", dict(zip(names, step.values.round(3).tolist(), strict=True)), state.counters)
        print(f"{state.time:3} {state.cell} {names[step.action]:8} {step.regret:.3f} {step.decision.reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int, help="the first world's seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--view", type=int, help="the side of the agent's view; the whole grid by default")
    parser.add_argument("--objective", choices=("return", "mission"), default="return")
    parser.add_argument("--episodes", type=int, default=EPISODES, help="for each world with chance")
    parser.add_argument("--show", type=int, metavar="EPISODE", help="print this episode's steps too")
    options, gaps = parser.parse_args(), []
    print("seed  optimum    agent     gap  features")
    for seed in range(options.first, options.first + options.count):
        world = random_world(seed, options.objective)
        if options.show is not None:
            print_episode(world, options.show, options.view)
        gaps.append(gap(world, options.view, options.episodes))
        best, features = world.solution.optimum, " ".join(world.features)
        print(f"{seed:4} {best:8.3f} {best - gaps[-1]:8.3f} {gaps[-1]:7.3f}  {features}", flush=True)
    print(f"mean gap {fmean(gaps):.4f}; within {CLOSE}: {fmean(each <= CLOSE for each in gaps):.1%}")


if __name__ == "__main__":
    main()
