"""The agent's regret on the survival levels, by exact value iteration over each level's own step.

python tests/survival_levels.py EPISODES
"""

import sys
from functools import cache
from statistics import fmean

import numpy as np
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent
from fogplan_lab.survival import FEATURES, level
from value_iteration import ENDED, Transitions


class Coin:
    """Stands in for a level's random numbers."""

    def __init__(self, value):
        self.value, self.was_tossed = value, False

    def random(self):
        self.was_tossed = True
        return self.value


def state_of(env):
    numbers = tuple(env.counters.items()), frozenset(env.hidden.items())
    return tuple(env.grid.grid), env.agent_pos, env.agent_dir, *numbers


def outcome(env, state, action, coin):
    """The next state, or None at an ending, and the reward."""
    cells, env.agent_pos, env.agent_dir, counters, hidden = state
    env.grid.grid, env.counters, env.hidden = list(cells), dict(counters), dict(hidden)
    env.won, env.paid, env.dice = None, env.step_reward, coin
    env.act(action)
    if env.won is None:
        env.react()
    return state_of(env) if env.won is None else None, env.paid


@cache
def solve(feature, episodes):
    """A number for each state that the first seeds can reach, and the action values by time and number."""
    env, numbers, rows = level(feature), {}, []
    for seed in range(episodes):
        env.reset(seed=seed)
        numbers.setdefault(state_of(env), len(numbers))
    states, actions = list(numbers), env.action_space.n
    for number, state in enumerate(states):  # breadth first: the list grows
        for action in range(actions):
            outcomes = [outcome(env, state, action, coin := Coin(0))]
            outcomes += [outcome(env, state, action, Coin(1))] if coin.was_tossed else []
            for after, reward in outcomes:
                if after and numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                rows.append((number * actions + action, numbers.get(after, ENDED), 1 / len(outcomes), reward))
    table, values, q = Transitions.of(rows), np.zeros(len(states)), []
    for _ in range(env.max_steps):
        q.append(table.backup(values, len(states) * actions).reshape(-1, actions).astype(np.float32))
        values = q[-1].max(axis=1)
    return numbers, q[::-1]


def regrets(feature, episodes, full_view, world=None):
    """For each episode, the sum of what its actions lose against the best ones. The optimum sees it all."""
    (numbers, q), env = solve(feature, episodes), level(feature)
    agent, seen = Agent(world=world or env.truth), FullyObsWrapper(env) if full_view else env
    for seed in range(episodes):
        (obs, _), regret, ends = seen.reset(seed=seed), 0.0, ()
        agent.reset()
        while not any(ends):
            decision, values = agent.act(obs), q[env.step_count][numbers[state_of(env)]]
            assert decision.action is not None, decision.reason
            regret += float(values.max() - values[decision.action])
            obs, _, *ends, _ = seen.step(decision.action)
        yield regret


if __name__ == "__main__":
    count = int(sys.argv[1])
    for name in FEATURES:
        full, partial = (fmean(regrets(name, count, full_view)) for full_view in (True, False))
        print(f"{name}: {len(solve(name, count)[0])} states, gap {full:.3f}, in a 7 x 7 view {partial:.3f}")
