"""Users' own environments, through MiniGrid's real wrappers."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from minigrid import wrappers

from fogplan import Agent, Clause, Description, Footing, Goal, InvalidInput, Noun, VectorAgent, Verb
from fogplan_lab.episode import run_episode
from fogplan_lab.scenario import Scenario
from serving.support import DOOR_KEY, decisions

REACH = Goal.of(Clause(Verb.REACH, Description(Noun.GOAL)))


@pytest.mark.parametrize(
    ("wrap", "options"),
    [
        (lambda env: wrappers.ViewSizeWrapper(env, 3), {}),
        (lambda env: wrappers.ViewSizeWrapper(env, 25), {}),
        (wrappers.FullyObsWrapper, {}),
        (wrappers.ImgObsWrapper, {"mission": "reach the goal"}),
        (lambda env: wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env)), {"goal": REACH}),
        (wrappers.DictObservationSpaceWrapper, {"goal": REACH}),
    ],
)
def test_views_that_work(wrap, options):
    env, agent = wrap(gymnasium.make(DOOR_KEY)), Agent(**options)
    assert all(run_episode(env, agent, seed).success for seed in range(5))


@pytest.mark.parametrize(
    ("wrap", "advice"),
    [
        (lambda env: wrappers.RGBImgPartialObsWrapper(env, tile_size=3), "pixels"),
        (lambda env: wrappers.RGBImgObsWrapper(env, tile_size=7), "8 pixels or more"),
        (wrappers.SymbolicObsWrapper, "whether a door is open"),
        (wrappers.ImgObsWrapper, "pass mission="),
    ],
)
def test_other_observations_are_refused_with_what_to_do(wrap, advice):
    envs = gymnasium.vector.SyncVectorEnv([lambda: wrap(gymnasium.make(DOOR_KEY))] * 2)
    with pytest.raises(InvalidInput, match=advice):
        Agent().act(envs.envs[0].reset(seed=0)[0])
    with pytest.raises(InvalidInput, match=advice):
        VectorAgent(2).act(envs.reset(seed=0)[0])


def test_an_image_may_come_in_any_form_that_keeps_its_numbers():
    obs, _ = reset = gymnasium.make(DOOR_KEY).reset(seed=0)
    image, usual = obs["image"], Agent().act(obs)
    for form in (image.tolist(), image.astype(np.float32), np.asfortranarray(image)):
        assert Agent().act(obs | {"image": form, "mission": np.str_(obs["mission"])}) == usual
    for bad, cause in (
        (reset, "first item"),
        (obs | {"image": image / 10}, "do not scale"),
        (obs | {"image": image.astype(int) + 256}, "0 to 255"),
        (obs | {"image": image[None]}, "VectorAgent"),
        (obs | {"image": image[:6]}, "odd square"),
        (obs | {"direction": 1.5}, "observation.direction"),
        (obs | {"mission": "frobnicate"}, "observation.mission"),
        (None, "observation.image"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            Agent().act(bad)


@pytest.mark.parametrize(
    ("footing", "enters"), [(" Walkable", True), (Footing.DEADLY, False), ("solid", False)]
)
def test_a_new_tile_type_is_as_described(footing, enters):
    image = np.full((3, 3, 3), (2, 5, 0), np.uint8)
    image[1] = (8, 1, 0), (42, 0, 0), (1, 0, 0)
    assert (Agent(goal=REACH, tile_types={42: footing}).act(image).action == 2) == enters


@pytest.mark.parametrize(
    "options",
    [
        {"tile_types": {4: "solid"}},
        {"tile_types": {42: "wet"}},
        {"node_budget": 0},
        {"goal": "text"},
        {"ranker": "x"},
    ],
)
def test_a_bad_option_is_refused_at_once(options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        Agent(**options)


def test_a_mission_given_to_reset_lasts_one_episode():
    agent, (obs, _) = Agent(), gymnasium.make(DOOR_KEY).reset(seed=0)
    for mission in ("pick up the key", None):
        agent.reset(mission=mission)
        agent.act(obs)
        assert agent.belief.mission == (mission or obs["mission"])


def test_rules_carry_over_only_on_request():
    agent, level = Agent(), Scenario(DOOR_KEY, shocks=("used-up-key",))
    decisions(agent, level, [0])
    learned = agent.belief.ledger.rules
    assert learned
    for keep in (True, False):
        agent.reset(keep_rules=keep)
        agent.reset(keep_rules=keep)
        agent.act(level.make().reset(seed=1)[0])
        assert agent.belief.ledger.rules == (learned if keep else ())


def test_a_forgotten_reset_is_reported():
    agent, level = Agent(), Scenario(DOOR_KEY)
    for seed in range(10):
        decisions(agent, level, [seed])
        assert agent.act(level.make().reset(seed=seed + 100)[0]).divergences


def test_levels_that_wait_for_done():
    script = """
import gymnasium, minigrid, fogplan
from fogplan_lab.episode import run_episode
env = gymnasium.make("BabyAI-GoToSeqS5R2-v0")
for setting in (True, False):
    solved = [run_episode(env, fogplan.Agent(done_actions=setting), seed).success for seed in range(8)]
    assert all(solved) == setting, solved
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"BABYAI_DONE_ACTIONS": "1"})


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, "U4"])
def test_a_mission_that_is_an_array_is_read_by_its_own_str(dtype):
    class Tokens(np.ndarray):
        def __str__(self):
            return "pick up the key"

    obs, _ = Scenario(DOOR_KEY).make().reset(seed=0)
    obs["mission"] = np.array([3, 1], dtype).view(Tokens)
    agent, agents = Agent(), VectorAgent(2)
    agent.act(obs)
    agents.act({key: [value, value] for key, value in obs.items()})
    assert {belief.mission for belief in (agent.belief, *agents.beliefs)} == {"pick up the key"}
    with pytest.raises(InvalidInput, match="word numbers"):
        agent.act(obs | {"mission": np.ma.array([300, 1])})
