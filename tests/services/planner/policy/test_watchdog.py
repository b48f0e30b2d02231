"""No loops: the agent wins, or tries another way and then abstains with the cause."""

import random
from collections import Counter
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from minigrid.envs import CrossingEnv, DoorKeyEnv, EmptyEnv, KeyCorridorEnv
from minigrid.wrappers import FullyObsWrapper

from fogplan import Abstention, Agent
from fogplan_core.ports import Ranking
from fogplan_lab.shocks import SHOCKS, InvisibleWall, Shock
from fogplan_lab.worlds import Maze, RandomLayout, from_picture
from playing import DONE, FORWARD, LEFT, RIGHT, Episode, make


class Hostile:
    """Prefers the furthest candidate, or any."""

    def __init__(self, seed):
        self.random, self.furthest = np.random.default_rng(seed), seed % 2

    def score(self, queries, deadline=None):
        rows = [query.candidates for query in queries]
        return Ranking(
            [np.float32(row[:, 4] if self.furthest else self.random.random(len(row))) for row in rows], ""
        )


def random_world(dice):
    size = dice.choice([7, 9, 13, 20, 30, 60])
    settings = {
        "agent_view_size": dice.choice([3, 5, 7, 9, 11][size > 30 :]),
        "max_steps": 12 * size**2 + 1500,
    }
    return dice.choice(
        [
            lambda: EmptyEnv(size=size, agent_start_pos=None, **settings),
            lambda: DoorKeyEnv(size=size, **settings),
            lambda: RandomLayout(min(size, 13), dice.choice(["reach", "pickup"]), **settings),
            lambda: Maze(size, **settings),
            lambda: KeyCorridorEnv(room_size=min(size // 3 + 1, 8), **settings),
            lambda: CrossingEnv(size=size | 1, num_crossings=2, **settings),
        ]
    )()


@pytest.mark.slow
# The last is a bare room of 60 by 60, in which the agent often loses its pose.
@pytest.mark.parametrize(("shock", "seed"), [*product(SHOCKS, range(6)), ("dropped-actions", 878)])
def test_no_episode_goes_round_until_its_limit(shock, seed):
    """By the simulator's account, no pose recurs often between two first entries of a cell."""
    dice = random.Random(f"{shock} {seed}")
    env = SHOCKS[shock](random_world(dice))
    world, entered, visits = env.unwrapped, set(), Counter()

    def count(decision):
        if tuple(world.agent_pos) not in entered:
            entered.add(tuple(world.agent_pos))
            visits.clear()
        visits[*world.agent_pos, world.agent_dir] += decision.action is not None
        assert max(visits.values()) <= 40, decision.reason

    episode = Episode(env, Agent(dice.choice(["learned", "frontier", Hostile(seed)])), seed, watch=count)
    assert episode.steps[-1].terminated or episode.last.abstention
    assert not episode.steps[-1].truncated


@pytest.mark.slow
@pytest.mark.parametrize("kind", [EmptyEnv, DoorKeyEnv])
@pytest.mark.parametrize(("size", "view"), [(28, 7), (32, 3), (50, 5), (127, 7), (110, None), (127, None)])
def test_a_large_room_is_won(kind, size, view):
    env = kind(size=size, agent_view_size=view) if view else FullyObsWrapper(kind(size=size))
    for seed in range(1 if view and size > 100 else 6 if kind is DoorKeyEnv else 1):
        episode = Episode(env, seed=seed)
        assert episode.won, episode.last.reason
        assert all(decision.action is not None for decision in episode.decisions)


class Rewired(Shock):
    """`rewire(world, action)` gives the action that runs; None does nothing."""

    def __init__(self, env, rewire):
        super().__init__(env)
        self.rewire = rewire

    def before(self, action):
        action = self.rewire(self.world, action)
        return self.nothing() if action is None else action


def on_floor(world):
    return getattr(world.grid.get(*world.agent_pos), "type", "") == "floor"


BEND = "###### #>..f# ####.# ####G# ######"
FLOOR = {"f": "blue floor"}


def test_turns_that_one_tile_exchanges_are_learned_for_that_tile():
    env = Rewired(from_picture(BEND, legend=FLOOR), lambda w, a: 1 - a if a <= RIGHT and on_floor(w) else a)
    episode = Episode(env)
    assert episode.won and len(episode.steps) <= 8
    assert "a turn on a blue floor goes the other way" in episode.last.reason


def test_a_turn_that_never_works_is_made_the_other_way_round():
    assert Episode(Rewired(from_picture(BEND, legend=FLOOR), lambda w, a: None if a == RIGHT else a)).won


def thrown_back(world, action):
    if action == FORWARD and getattr(world.grid.get(*world.front_pos), "type", "") == "floor":
        world.agent_pos = (1, 1)
        return None
    return action


def test_a_tile_that_throws_the_agent_back_is_gone_round():
    picture = "########## #>.....fG# #.k.o....# ##########"
    assert Episode(Rewired(from_picture(picture, legend=FLOOR), thrown_back)).won


@pytest.mark.parametrize(
    ("picture", "rewire"),
    [
        ("########## #>.....fG# #.k.o.#### ##########", thrown_back),
        (BEND, lambda w, a: None if a <= RIGHT else a),
    ],
)
def test_with_no_other_way_it_abstains_and_stays_abstaining(picture, rewire):
    env, agent = Rewired(from_picture(picture, legend=FLOOR), rewire), Agent()
    episode = Episode(env, agent)
    assert episode.last.abstention == Abstention.BLOCKED and len(episode.steps) < 150
    assert [agent.act(env.step(LEFT)[0]).action for _ in range(8)] == [None] * 8


def test_a_door_that_locks_again_is_passed_with_the_key_in_hand():
    env = make("MiniGrid-KeyCorridorS3R3-v0", "relocking-door")
    assert all(Episode(env, seed=seed).won for seed in range(10))


@pytest.mark.parametrize("seed", [11, 14, 19, 29, 83])
def test_invisible_walls_with_no_landmark_in_sight_are_got_past(seed):
    assert Episode(InvisibleWall(gym.make("BabyAI-OneRoomS20-v0")), seed=seed).won


@pytest.mark.parametrize("ranker", ["learned", "frontier"])
@pytest.mark.parametrize(
    ("level", "seeds"),
    [
        ("MiniGrid-Empty-16x16-v0", (14, 28, 56, 83)),
        ("BabyAI-OneRoomS20-v0", (15, 17, 28, 40)),
        ("MiniGrid-DoorKey-16x16-v0", (102, 175)),
    ],
)
def test_a_corner_of_invisible_walls_is_left(level, seeds, ranker):
    env = InvisibleWall(gym.make(level))
    assert all(Episode(env, Agent(ranker), seed).won for seed in seeds)


class Leaping(Shock):
    """A step covers two cells, and passes over a goal square."""

    def before(self, action):
        beyond = self.world.front_pos + self.world.dir_vec
        if (
            action == FORWARD
            and getattr(self.ahead, "type", "") != "wall"
            and not self.world.grid.get(*beyond)
        ):
            self.world.agent_pos = self.front
        return action


def test_a_goal_that_is_leapt_over_is_neither_called_met_nor_leapt_over_for_ever():
    episode = Episode(Leaping(from_picture("###### #>G..# ######")))
    assert episode.won or episode.last.abstention == Abstention.BLOCKED
    assert Abstention.GOAL_MET not in {decision.abstention for decision in episode.decisions}


def test_a_done_that_ends_nothing_is_not_said_for_ever():
    world = make("MiniGrid-UnlockPickup-v0")
    episode = Episode(world, Agent(mission="go to the key"))
    assert episode.last.abstention == Abstention.GOAL_MET
    assert episode.actions.count(DONE) == 3


def test_a_map_that_a_wrong_guess_of_the_pose_spoiled_is_begun_again():
    env = SHOCKS["displaced"](Maze(7, agent_view_size=3))
    assert [seed for seed in range(560, 620) if not Episode(env, Agent(Hostile(seed)), seed).won] == []
