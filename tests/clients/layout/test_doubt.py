"""What a plain agent does when its world's `encoding` is wrong, and when it only seems to be."""

import copy
import re

import gymnasium as gym
import numpy as np
import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, InvalidInput, VectorAgent, World
from fogplan_core.planning import Abstention
from layouts import LaidOut, Layout
from playing import DROP, LEFT, RIGHT, Episode, make

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
MAP = Layout(view="map", own_cell="agent")
ROWS = MAP._replace(axes="row column")


def line_in(text):
    return re.search(r"encoding = \{.*?\}", text)[0]


@pytest.mark.parametrize(
    ("layout", "keys"),
    [
        (ROWS, 'axes = "row column"'),
        (Layout(own_cell="empty"), "hand = false"),
        (MAP._replace(directions=("north", "east", "south", "west")), 'directions = ["north", "east", '),
        (Layout(view="north up", own_cell="agent", agent=(3, 3)), 'view = "north up"'),
    ],
)
def test_the_agent_abstains_and_names_a_line_that_wins(layout, keys):
    env = LaidOut(make(DOOR_KEY), layout)
    last = Episode(env).last
    assert last.abstention == Abstention.BLOCKED and line_in(last.reason).startswith(f"encoding = {{ {keys}")
    assert Episode(env, Agent(world=World.parse(line_in(last.reason)))).won


def test_channels_in_a_wrong_order_are_noticed_although_every_step_goes_as_predicted():
    env = LaidOut(make("MiniGrid-Fetch-8x8-N3-v0"), Layout(channels=("type", "state", "colour")))
    assert line_in(Episode(env).last.reason) == 'encoding = { channels = ["type", "state", "colour"] }'


def test_a_refusal_names_a_layout_that_reads_the_image():
    env = LaidOut(
        make(DOOR_KEY), MAP._replace(channels=("type", "colour", "state", "heading"), own_cell="ground")
    )
    with pytest.raises(InvalidInput, match="nearest layout") as refusal:
        Episode(env)
    assert Episode(env, Agent(world=World.parse(line_in(str(refusal.value))))).won


def test_no_step_is_fatal_once_one_has_contradicted_the_layout():
    """Until the agent has moved, a transposed map is a valid map of the mirrored level."""
    env = LaidOut(make("MiniGrid-LavaGapS7-v0"), ROWS)
    for seed in range(30):
        episode = Episode(env, seed=seed)
        if episode.steps[-1].terminated:
            assert not episode.divergences, f"seed {seed}"
        else:
            assert 'axes = "row column"' in episode.last.reason, f"seed {seed}"


class SwappedTurns(gym.ActionWrapper):
    def action(self, action):
        return {LEFT: RIGHT, RIGHT: LEFT}.get(action, action)


@pytest.mark.parametrize("view", [lambda env: env, FullyObsWrapper], ids=["partial", "full"])
def test_swapped_turns_are_not_taken_for_a_layout(view):
    for seed in range(5):
        assert Episode(SwappedTurns(view(make(DOOR_KEY))), seed=seed).won


class VanishingKey(gym.Wrapper):
    def step(self, action):
        _, *rest = self.env.step(action)
        self.unwrapped.carrying = None
        return self.unwrapped.gen_obs(), *rest


def test_an_object_that_really_vanishes_costs_one_drop_and_blames_no_layout():
    episode = Episode(VanishingKey(make(DOOR_KEY)))
    assert episode.actions.count(DROP) == 1 and "encoding" not in episode.last.reason


def test_a_batch_a_copy_and_a_preview_decide_as_one_agent_does():
    envs = [LaidOut(make(DOOR_KEY), layout) for layout in (ROWS, MAP)]
    observations = [env.reset(seed=1)[0] for env in envs]
    agents, batch, reasons = [Agent(), Agent()], VectorAgent(2), set()
    for _ in range(16):
        agents = copy.deepcopy(agents)
        agents[0].preview(observations[0])
        decisions = [agent.act(obs) for agent, obs in zip(agents, observations, strict=True)]
        columns = {key: [obs[key] for obs in observations] for key in observations[0]}
        assert list(batch.act(columns | {"image": np.stack(columns["image"])})) == decisions
        reasons.add(decisions[0].reason)
        observations = [env.step(each.action or 0)[0] for env, each in zip(envs, decisions, strict=True)]
    assert any(reason.startswith("test the layout") for reason in reasons)


def test_a_new_episode_begins_without_the_doubt():
    agent = Agent()
    assert Episode(LaidOut(make(DOOR_KEY), ROWS), agent).last.abstention == Abstention.BLOCKED
    assert Episode(LaidOut(make(DOOR_KEY), MAP), agent).won
