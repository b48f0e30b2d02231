"""Views and memories in words."""

import re
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrid.wrappers import RGBImgPartialObsWrapper

from fogplan import Agent, World
from fogplan.text import action_names, describe_memory, describe_view, instructions
from fogplan_lab.episode import play
from fogplan_lab.worlds import from_picture

# The codes of a cell, by the words for it.
CODES = {
    "open ground": (1, 0, 0),
    "a wall": (2, 5, 0),
    "a blue wall": (2, 2, 0),
    "lava": (9, 0, 0),
    "a red floor": (3, 0, 0),
    "a red key": (5, 0, 0),
    "an open green door": (4, 1, 0),
    "a closed green door": (4, 1, 1),
    "a state2 red type40": (40, 0, 2),
}
SIGNS = {"ahead": 1, "behind": -1, "right": 1, "left": -1}


def places_in(words):
    """The (ahead, right) of each cell that a sentence is about."""
    spans = {"ahead": [], "right": []}
    for near, far, way in re.findall(r"(?:(\d+) to )?(\d+) steps? (\w+)", words):
        spans["ahead" if way in ("ahead", "behind") else "right"] += [
            SIGNS[way] * int(each) for each in (near or far, far)
        ]
    return product(*(range(min(each or [0]), max(each or [0]) + 1) for each in spans.values()))


@settings(deadline=None)
@given(
    st.lists(
        st.sampled_from([(0, 0, 0), *[(1, 0, 0), (2, 5, 0)] * 5, *CODES.values()]), min_size=25, max_size=25
    )
)
def test_any_view_can_be_rebuilt_from_its_text(cells):
    """So two views that differ never have the same text."""
    image, rebuilt = np.array(cells, np.uint8).reshape(5, 5, 3), np.zeros((5, 5, 3), np.uint8)
    image[2, 4] = rebuilt[2, 4] = 1, 0, 0
    # Open ground comes last, and lies under what was listed before.
    for name, words in reversed(re.findall(r"You see (\D.*?) (\d+ (?:to|step).*)", describe_view(image))):
        for ahead, right in places_in(words):
            rebuilt[2 + right, 4 - ahead] = CODES["open ground" if name == "an opening" else name]
    assert np.array_equal(rebuilt, image)


@pytest.mark.parametrize("level", ["MiniGrid-SimpleCrossingS9N2-v0", "MiniGrid-FourRooms-v0"])
def test_one_first_prompt_has_one_answer(level):
    env, agent, answers = gym.make(level), Agent(), {}
    for seed in range(100):
        obs, _ = env.reset(seed=seed)
        agent.reset()
        action = agent.act(obs).action
        assert answers.setdefault(describe_view(obs), action) == action


def test_an_opening_is_named_but_a_corridor_is_not():
    def text(picture):
        return describe_view(from_picture(picture).reset(seed=0)[0])

    assert "You see an opening 2 steps ahead and 1 step right." in text(
        "#######\n#..#..#\n#>.#..#\n#.....#\n#..#..#\n#######"
    )
    assert "opening" not in text("#######\n#>....#\n#######")


def test_counters_and_pictures_are_described():
    env, world = gym.make("MiniGrid-DoorKey-8x8-v0"), World(counters={"coins": {}})
    obs, _ = env.reset(seed=0)
    assert "You have 3 for coins." in describe_view(obs | {"counters": [3]}, world=world)
    assert describe_view(RGBImgPartialObsWrapper(env).reset(seed=0)[0]) == describe_view(obs)


def test_what_is_remembered_is_where_it_is_said_to_be():
    env, agent, checked, lines = gym.make("BabyAI-BossLevel-v0"), Agent(), [], set()

    def check(decision):
        level, text = env.unwrapped, describe_memory(agent.belief)
        lines.update(line.partition(":")[0] for line in text.splitlines())
        for kind, words in re.findall(r"You remember .*?(\w+) (\d+ (?:to|step).*)", text):
            for ahead, right in places_in(words):
                x, y = level.agent_pos + ahead * level.dir_vec + right * level.right_vec
                if 0 <= x < level.width and 0 <= y < level.height:
                    checked.append(kind)
                    assert getattr(level.grid.get(x, y), "type", "opening") == kind

    for seed in range(4):
        list(play(env, agent, seed, watch=check))
    assert {"wall", "door", "key"} <= set(checked) and "Already done" in lines


def test_the_sentence_names_the_partner_and_what_exploration_is_for():
    env, said = gym.make("BabyAI-PutNextLocal-v0"), []
    for seed in range(10):
        for step in play(env, Agent(), seed):
            said.append(step.decision.intent.sentence)
            assert step.observation["mission"].replace(" a ", " the ") in said[-1]
    assert any(re.fullmatch("explore, .*, to find a way to put the .*", each) for each in said)


def test_a_world_may_be_given_by_its_path(tmp_path):
    world, path = (
        World(actions=["forward", "left"], tiles={"red floor": {"deadly": True}}),
        tmp_path / "w.toml",
    )
    path.write_text(str(world))
    obs, _ = gym.make("MiniGrid-DoorKey-5x5-v0").reset(seed=0)
    assert action_names(path) == ("go forward", "turn left")
    assert instructions(path) == instructions(world) != instructions()
    assert describe_view(obs, world=path) == describe_view(obs, world=world)


def test_nothing_is_remembered_before_the_first_step():
    assert describe_memory(Agent().belief) == ""
