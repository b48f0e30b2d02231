"""Where one episode ends and the next begins, when the caller does not say."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from fogplan import Abstention, Agent, VectorAgent, action_array
from fogplan_lab.episode import play
from playing import Episode, make


def actions_until_the_end(env, agent, observation):
    actions, ended = [], False
    while not ended:
        actions.append(agent.act(observation).action)
        observation, _, terminated, truncated, _ = env.step(actions[-1] or 0)
        ended = terminated or truncated
    return actions, observation


@pytest.mark.parametrize("shown_the_last_view", [False, True])
@pytest.mark.parametrize(
    "level",
    ["MiniGrid-MemoryS11-v0", "BabyAI-PickupLoc-v0", "MiniGrid-DoorKey-5x5-v0", "BabyAI-GoToLocal-v0"],
)
def test_a_forgotten_reset_changes_no_action(level, shown_the_last_view):
    env, forgetful = make(level), Agent()
    for seed in range(40):
        actions, last = actions_until_the_end(env, forgetful, env.reset(seed=seed)[0])
        assert actions == Episode(env, seed=seed).actions, seed
        if shown_the_last_view:
            forgetful.act(last)


@pytest.mark.parametrize("seed", [703, 745, 786])
def test_a_new_episode_is_not_taken_for_a_slip(seed):
    """Each begins with a view that some other action would have given."""
    env, forgetful = make("MiniGrid-RedBlueDoors-6x6-v0"), Agent()
    actions_until_the_end(env, forgetful, env.reset(seed=seed - 1)[0])
    actions, _ = actions_until_the_end(env, forgetful, env.reset(seed=seed)[0])
    assert actions == Episode(env, seed=seed).actions


@pytest.mark.parametrize("max_steps", [64, 5])
@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_finish_without_a_mode_acts_as_with_it(mode, max_steps):
    """stable-baselines3 resets in the same step, and has no mode to pass."""
    envs = gym.make_vec("BabyAI-PickupLoc-v0", 8, "sync", {"autoreset_mode": mode}, max_steps=max_steps)
    told, untold, (observations, _) = VectorAgent(8), VectorAgent(8), envs.reset(seed=0)
    ended, episodes = np.zeros(8, bool), 0
    for _ in range(120):
        actions, guesses = (action_array(agents.act(observations)) for agents in (told, untold))
        counts = ~ended | (mode == AutoresetMode.SAME_STEP)
        assert (actions == guesses)[counts].all()
        observations, _, terminated, truncated, _ = envs.step(actions)
        ended = terminated | truncated
        told.finish(ended, mode)
        untold.finish(ended)
        episodes += ended.sum()
    assert episodes > 80


@pytest.mark.parametrize(
    "level", ["MiniGrid-MemoryS9-v0", "MiniGrid-DoorKey-8x8-v0", "MiniGrid-LockedRoom-v0"]
)
def test_an_agent_that_starts_in_mid_episode_wins(level):
    env = make(level, max_steps=2000)
    for seed in range(4):
        route = Episode(env, seed=seed).actions
        for start in range(1, len(route), 1 + len(route) // 12):
            observation = env.reset(seed=seed)[0]
            for action in route[:start]:
                observation = env.step(action)[0]
            agent, reward, ended = Agent(), 0, False
            while not ended:
                decision = agent.act(observation)
                assert decision.abstention is None, (seed, start, decision.reason)
                observation, reward, ended, _, _ = env.step(decision.action)
            assert reward > 0, (seed, start)


def test_a_goal_that_is_met_stays_met_while_the_world_goes_on():
    env, agent = (
        make("MiniGrid-MultiRoom-N2-S4-v0", "self-closing-door", max_steps=99),
        Agent(mission="open a door"),
    )
    last = [step.decision.abstention for step in play(env, agent, 0)][-60:]
    assert last == [Abstention.GOAL_MET] * 60


DONE_ACTIONS = """
from playing import Episode, make
env = make("BabyAI-PickupLoc-v0")
assert all(Episode(env, seed=seed).won for seed in range(20))
for seed in range(8):
    episode = Episode(make("BabyAI-GoToSeqS5R2-v0"), seed=seed)
    assert episode.won or "done_actions=True" in episode.last.reason
"""


def test_where_done_is_wanted_it_is_tried_or_the_option_is_named(request):
    environment = os.environ | {"BABYAI_DONE_ACTIONS": "1"}
    tests = request.config.rootpath / "tests"
    subprocess.run([sys.executable, "-c", DONE_ACTIONS], cwd=tests, env=environment, check=True)
