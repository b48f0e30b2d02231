"""A few seeds of every registered environment."""

import gymnasium as gym
import pytest

from fogplan import Agent
from fogplan_core.planning import Abstention
from fogplan_lab.worlds import RandomLayout
from playing import FORWARD, Episode, make

WITH_A_GOAL = [
    env_id
    for env_id in gym.registry
    if env_id.startswith(("MiniGrid-", "BabyAI-")) and "WFC" not in env_id and "Playground" not in env_id
]


def test_every_environment_is_covered():
    assert len(WITH_A_GOAL) == 188 - 6 - 1


@pytest.mark.parametrize("env_id", WITH_A_GOAL)
def test_it_is_won_with_no_false_alarm(env_id):
    env = make(env_id)
    for seed, ranker in enumerate(("frontier", "learned", "learned")):
        monitored = Episode(env, Agent(ranker), seed)
        assert monitored.won, f"seed {seed}: {monitored.last.reason}"
        if "Dynamic" not in env_id:
            assert not monitored.divergences
            assert monitored.actions == Episode(env, Agent(ranker, monitor=False), seed).actions


def test_the_one_environment_without_a_goal_gets_an_abstention():
    assert Episode(make("MiniGrid-Playground-v0")).last.abstention == Abstention.NO_GOAL


def test_a_layout_that_lost_its_key_is_given_up_alike_with_and_without_the_monitor():
    env = make("MiniGrid-ObstructedMaze-2Dlhb-v0")
    monitored, naive = (Episode(env, Agent(monitor=on), seed=7) for on in (True, False))
    assert monitored.last.abstention == Abstention.UNSOLVABLE
    assert (monitored.actions, monitored.divergences) == (naive.actions, [])


@pytest.mark.parametrize("ranker", ["frontier", "learned"])
def test_among_moving_balls_the_pose_stays_true_and_nothing_is_hit(ranker):
    env, agent = make("MiniGrid-Dynamic-Obstacles-16x16-v0"), Agent(ranker)
    world = env.unwrapped

    def pose_is_true(decision):
        assert agent.belief.pose == (world.agent_pos[0] - 1, world.agent_pos[1] - 1, world.agent_dir)
        assert decision.action <= FORWARD

    for seed in (*range(30), 875):
        assert Episode(env, agent, seed, watch=pose_is_true).won


@pytest.mark.parametrize("seed", [56, 733])
def test_corridors_are_cleared_though_that_leads_away_from_the_goal(seed):
    assert Episode(RandomLayout(), seed=seed).won
