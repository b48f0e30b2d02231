"""A batch is changed in place, yet a failed call changes nothing and what a caller keeps stays as it was."""

import pickle

import gymnasium as gym
import numpy as np
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, InvalidInput, VectorAgent, action_array
from fogplan_core.frontier import FrontierRanker
from playing import make


def stored(beliefs):
    return [
        belief and (str(belief), pickle.dumps(belief.chart), belief._replace(chart=None))
        for belief in beliefs
    ]


def test_threads_give_the_actions_of_one():
    envs = gym.make_vec("BabyAI-MiniBossLevel-v0", 130, "sync")
    one, two, (obs, _) = VectorAgent(130, threads=1), VectorAgent(130, threads=2), envs.reset(seed=0)
    for _ in range(25):
        decisions = one.act(obs)
        assert two.act(obs) == decisions
        obs, _, terminated, truncated, _ = envs.step(action_array(decisions))
        for agents in (one, two):
            agents.finish(terminated | truncated, envs.metadata["autoreset_mode"])


class Failing(FrontierRanker):
    fails = False

    def score(self, queries, deadline=None):
        if self.fails:
            raise KeyboardInterrupt
        return super().score(queries)


def test_a_call_that_fails_at_any_point_changes_no_slot():
    envs, ranker = gym.make_vec("BabyAI-BossLevel-v0", 6, "sync"), Failing()
    troubled, calm, (obs, _), failures = (
        VectorAgent(6, ranker),
        VectorAgent(6, "frontier"),
        envs.reset(seed=0),
        0,
    )
    for step in range(80):
        before, ranker.fails = stored(troubled.beliefs), step % 2 == 0
        spoiled = obs["image"].copy()
        spoiled[-1, 0, 0] = (4, 0, 7) if step % 2 else spoiled[-1, 0, 0]
        expected = calm.act(obs)
        try:
            decisions = troubled.act(obs | {"image": spoiled})
        except (KeyboardInterrupt, InvalidInput):
            assert stored(troubled.beliefs) == before
            ranker.fails, failures = False, failures + 1
            decisions = troubled.act(obs)
        assert decisions == expected
        obs, _, terminated, truncated, _ = envs.step(action_array(decisions))
        for agents in (troubled, calm):
            agents.finish(terminated | truncated, envs.metadata["autoreset_mode"])
    assert failures > 50


def test_a_decision_that_is_first_read_late_is_the_one_that_was_made():
    env, eager, lazy = make("MiniGrid-DoorKey-8x8-v0", "other-key"), Agent(), Agent()
    (obs, _), ended, read, kept = env.reset(seed=2), False, [], []
    while not ended:
        read.append(pickle.loads(pickle.dumps(eager.act(obs))))
        kept.append(lazy.act(obs))
        obs, _, ended, _, _ = env.step(read[-1].action)
    lazy.reset()
    lazy.act(env.reset(seed=3)[0])
    assert kept == read


def test_a_plan_longer_than_a_result_holds_is_given_whole():
    env = make("Fogplan-Maze-v0", size=41, loops=0)

    plan = Agent().act(FullyObsWrapper(env).reset(seed=0)[0]).plan
    assert len(plan) > 100 and np.sum([env.step(action)[1] for action in plan]) > 0
