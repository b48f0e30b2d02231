"""Gymnasium's tabular environments, against the optimum of their own transition tables."""

import runpy
from statistics import fmean

import numpy as np
import pytest

from fogplan import Agent
from manual import ROOT
from value_iteration import ENDED, Transitions

EXAMPLE = runpy.run_path(str(ROOT / "examples/toy_text.py"))
ENVIRONMENTS = {
    "FrozenLake 4x4": lambda: EXAMPLE["frozen_lake"](),
    "FrozenLake 8x8": lambda: EXAMPLE["frozen_lake"]("FrozenLake8x8-v1"),
    "CliffWalking": lambda: EXAMPLE["cliff_walking"](),
    "slippery CliffWalking": lambda: EXAMPLE["cliff_walking"](is_slippery=True),
}


def optimal_action_values(env):
    """Q* as [actions so far, state, action]."""
    q = np.zeros((env.spec.max_episode_steps, env.unwrapped.observation_space.n, env.action_space.n))
    table = Transitions.of(
        [
            (state * q.shape[2] + action, ENDED if ends else target, probability, reward)
            for state, actions in env.unwrapped.P.items()
            for action, outcomes in actions.items()
            for probability, target, reward, ends in outcomes
        ]
    )
    values = np.zeros(q.shape[1])
    for time in reversed(range(len(q))):
        q[time] = table.backup(values, q[time].size).reshape(q[time].shape)
        values = q[time].max(axis=1)
    return q


def summed_regret(env, agent, q, seed):
    obs, regret = env.reset(seed=seed)[0], 0
    agent.reset()
    for values in q:
        decision, here = agent.act(obs), values[env.unwrapped.s]
        action = decision.idle_action if decision.action is None else decision.action
        regret += here.max() - here[action]
        obs, _, terminated, _, _ = env.step(action)
        if terminated:
            break
    return regret


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_the_return_is_within_two_percent_of_the_optimum(name):
    env = ENVIRONMENTS[name]()
    q, agent = optimal_action_values(env.env), Agent(world=env.world)
    env.reset(seed=0)
    optimum = q[0, env.unwrapped.s].max()
    assert fmean(summed_regret(env, agent, q, seed) for seed in range(40)) <= 0.02 * abs(optimum)


def test_the_example_walks_along_the_cliff_in_13_steps():
    assert EXAMPLE["mean_return"](EXAMPLE["cliff_walking"](), 1) == -13
