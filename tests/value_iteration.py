"""Exact finite-horizon value iteration over the independent simulator's reachable states."""

from functools import partial
from typing import NamedTuple

import numpy as np

from simulator import Simulator, distribution

ENDED = -1  # the number of every terminal state


class TooManyStates(Exception):
    pass


class Transitions(NamedTuple):
    """A sparse transition table, with one entry of each array for each outcome."""

    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    reward: np.ndarray

    @classmethod
    def of(cls, rows):
        source, target, probability, reward = np.array(rows, float).reshape(-1, 4).T
        return cls(source.astype(int), target.astype(int), probability, reward)

    def backup(self, values, sources):
        """Each source's expected reward plus value of the target."""
        returns = self.reward + np.append(values, 0)[self.target]
        return np.bincount(self.source, self.probability * returns, sources)


class Solution(NamedTuple):
    simulator: Simulator
    numbers: dict  # of the states, by their keys
    q: np.ndarray  # [actions so far, state, action]
    can_win: bool
    is_deterministic: bool

    @property
    def optimum(self):
        return float(self.q[0, 0].max())

    def action_values(self, state):
        return self.q[state.time, self.numbers[self.simulator.key(state)]]


def payoff(simulator, state):
    """What the world's objective pays for reaching a state: its reward, or 1 for meeting the mission."""
    return state.reward if simulator.keys.get("objective") == "return" else float(state.ending == "won")


def solve(simulator, start, most_states=100_000):
    """The optimal action values within the world's `max_steps`.

    The two halves of a step get a table each, since many actions lead to the same afterstate.
    """
    horizon, actions = simulator.keys["max_steps"], range(len(simulator.actions))
    states, numbers, afterstates = [start], {simulator.key(start): 0}, {}
    acting, reacting, endings = [], [], set()

    def record(rows, source, outcomes, number_of):
        for probability, state in outcomes:
            endings.add(state.ending)
            paid, state.reward = payoff(simulator, state), 0
            rows.append((source, ENDED if state.ending else number_of(state), probability, paid))

    def number_of_state(state):
        number = numbers.setdefault(simulator.key(state), len(states))
        if number == len(states):
            states.append(state)
        return number

    def number_of_afterstate(state):
        known = len(afterstates)
        number = afterstates.setdefault(simulator.key(state), known)
        if number == known:
            record(reacting, number, distribution(partial(simulator.react, state)), number_of_state)
        return number

    for number, state in enumerate(states):  # breadth first: the list grows
        if len(states) > most_states:
            raise TooManyStates
        for action in actions if state.time < horizon else ():
            outcomes = distribution(partial(simulator.act, state, action))
            record(acting, number * len(actions) + action, outcomes, number_of_afterstate)

    first, second = Transitions.of(acting), Transitions.of(reacting)
    executed = np.array([simulator.executed(action) for action in actions])
    q, values = np.zeros((horizon, len(states), len(actions))), np.zeros(len(states))
    for time in reversed(range(horizon)):
        noiseless = first.backup(second.backup(values, len(afterstates)), q[time].size)
        q[time] = noiseless.reshape(q[time].shape) @ executed.T
        values = q[time].max(axis=1)
    chances = np.concatenate([first.probability, second.probability, executed.max(axis=1)])
    return Solution(simulator, numbers, q, "won" in endings, bool(chances.min() == 1))
