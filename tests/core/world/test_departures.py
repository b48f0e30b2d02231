"""Small departures from MiniGrid that users' own environments make."""

import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from minigrid.core.world_object import Door, Key, WorldObj
from minigrid.wrappers import FullyObsWrapper

from fogplan import Abstention, Agent, InvalidInput, World
from fogplan_lab.shocks import FragileKey
from fogplan_lab.worlds import from_picture
from playing import PICKUP, TOGGLE, Episode, make

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"


class Text:
    def __init__(self, words):
        self.words = words

    def __str__(self):
        return self.words


def seen_as(change, level=DOOR_KEY):
    return gym.wrappers.TransformObservation(make(level), lambda seen: seen | change(seen), None)


def recoloured(seen):
    image = seen["image"].copy()
    image[..., 1] = np.where(image[..., 0] > 1, image[..., 1] + 100, 0)
    return {"image": image}


@pytest.mark.parametrize(
    ("change", "world"),
    [
        (lambda seen: {"direction": np.array([seen["direction"]])}, None),
        (lambda seen: {"mission": seen["mission"].encode() + bytes(9)}, None),
        (lambda seen: {"mission": Text(seen["mission"])}, None),
        (lambda seen: {"image": np.pad(seen["image"], ((0, 0), (0, 0), (0, 2)), constant_values=9)}, None),
        (
            lambda seen: {"image": np.where(seen["image"][..., :1] == 1, 0, seen["image"])},
            {"types": {"empty": 0}},
        ),
        (lambda seen: {"image": seen["image"].swapaxes(0, 1)}, {"encoding": {"axes": "row column"}}),
        (
            lambda seen: {"image": seen["image"][..., ::-1]},
            {"encoding": {"channels": ["state", "colour", "type"]}},
        ),
        (
            lambda seen: {"direction": (seen["direction"] + 1) % 4},
            {"encoding": {"directions": ["north", "east", "south", "west"]}},
        ),
    ],
)
def test_another_form_of_the_same_observation_gives_the_same_actions(change, world):
    for seed in range(4):
        assert (
            Episode(seen_as(change), Agent(world=world and World(**world)), seed).actions
            == Episode(make(DOOR_KEY), seed=seed).actions
        )


def test_colours_without_names_need_no_description():
    assert Episode(seen_as(recoloured), Agent(mission="get to the goal")).won


def test_names_added_to_minigrids_tables_can_be_used_in_missions(monkeypatch):
    monkeypatch.setitem(COLOR_TO_IDX, "teal", 6)
    monkeypatch.setitem(OBJECT_TO_IDX, "gem", 11)
    env, agent = from_picture("####### #>..L.# #k..#.# #######"), Agent(mission="pick up the teal gem")
    env.reset(seed=0)
    gem = WorldObj("gem", "teal")
    gem.can_pickup = lambda: True
    for cell, thing in {(4, 1): Door("teal", is_locked=True), (1, 2): Key("teal"), (5, 2): gem}.items():
        env.grid.set(*cell, thing)
    while (decision := agent.act(env.gen_obs())).action is not None:
        env.step(decision.action)
    assert (env.carrying, decision.abstention) == (gem, Abstention.GOAL_MET)


@pytest.mark.parametrize("level", ["BabyAI-PutNextS5N2Carrying-v1", "BabyAI-PutNextS7N4Carrying-v1"])
def test_a_hand_that_a_full_view_hides_is_found_out(level):
    assert [seed for seed in range(20) if not Episode(FullyObsWrapper(make(level)), seed=seed).won] == []


def test_a_placeholder_mission_is_refused_with_a_way_on_unless_the_world_has_a_goal():
    env = seen_as(lambda seen: {"mission": "grand mission"})
    with pytest.raises(InvalidInput, match="give the world a goal"):
        Episode(env)
    assert Episode(env, Agent(world=World(goal="get to the goal"))).won


def test_a_costly_tile_is_walked_round_and_a_goal_square_may_end_nothing():
    env = from_picture("####### #>ffG.# #.....# #######", legend={"f": "blue floor"})
    assert len(Episode(env).steps) == 3
    assert len(Episode(env, Agent(world=World(tiles={"floor": {"cost": 5}}))).steps) == 8
    seen = from_picture("###### #>Go.# ######", "pick up the ball").reset(seed=0)[0]
    assert Agent(world=World(tiles={"goal": {"ends": False}})).act(seen).plan == (2, PICKUP)
    assert Agent().act(seen).plan != (2, PICKUP)


ONE_USE = [
    {"on": "toggle", "tile": "locked door", "holding": "same key", "becomes": "open door", "hand": "nothing"}
]


def test_one_key_for_two_locks_that_hide_what_is_behind_them_is_no_gamble_unless_allowed():
    env = FragileKey(from_picture("####### #>kL.G# #..#### #..L..# #######"))
    careful = Episode(env, Agent(world=World(rules=ONE_USE)))
    assert careful.last.abstention == Abstention.BLOCKED and "blind-choice" in careful.last.reason
    bold = Episode(env, Agent(world=World(rules=ONE_USE, risks={"blind-choice": False})))
    assert TOGGLE in bold.actions and TOGGLE not in careful.actions
    assert Episode(FullyObsWrapper(env), Agent(world=World(rules=ONE_USE))).won


def test_a_risk_is_cited_when_it_is_taken_and_can_be_turned_off():
    env = from_picture("###### #>o.G# #.#### ######")
    assert any("fatal-lift" in each.reason for each in Episode(env).decisions)
    bold = Episode(env, Agent(world=World(risks={"fatal-lift": False, "rolling-balls": False})))
    assert bold.won and bold.actions[0] == PICKUP
