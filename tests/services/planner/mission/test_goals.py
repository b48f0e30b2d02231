"""Counts, choices, prohibitions and the rarer verbs, each played and judged by the simulator's state."""

import random
from typing import NamedTuple

import pytest

from fogplan import Abstention, Agent, World
from fogplan_lab.worlds import from_picture
from playing import DROP, FORWARD, PICKUP, TOGGLE

LEGEND = {"r": "red ball", "d": "red door", "e": "open red door", "f": "blue floor", "K": "green key"}
SEEDS = range(12)


class Step(NamedTuple):
    action: int
    ahead: object  # before the action
    at: tuple[int, int]  # after it
    held: object


class Played:
    """Until the agent abstains or reaches a goal square. Dots are shuffled with the letters in `scatter`."""

    def __init__(self, picture, mission, seed=0, scatter="", **options):
        dice, cells = random.Random(seed), list(picture)
        free = [index for index, cell in enumerate(cells) if cell == "."]
        for index, letter in zip(dice.sample(free, len(scatter)), scatter, strict=True):
            cells[index] = letter
        self.env = env = from_picture("".join(cells).replace("_", "."), "", LEGEND, max_steps=800)
        observation, agent = env.reset(seed=0)[0], Agent(mission=mission, **options)
        self.start, self.first, self.steps, ended = tuple(env.agent_pos), self.things(), [], False
        while not ended and (decision := agent.act(observation)).action is not None:
            ahead = env.grid.get(*env.front_pos)
            observation, _, ended, truncated, _ = env.step(decision.action)
            self.steps.append(Step(decision.action, ahead, tuple(env.agent_pos), env.carrying))
            assert not truncated, decision.reason
        self.met, self.decision = ended or decision.abstention == Abstention.GOAL_MET, decision

    def things(self, words=""):
        """Those on the grid now, by cell."""
        grid = self.env.grid
        return {
            (x, y): thing
            for x in range(grid.width)
            for y in range(grid.height)
            if (thing := grid.get(x, y)) and set(words.split()) <= {thing.type, thing.color}
        }

    def lifted(self, kind):
        return {step.held for step in self.steps if step.held and step.held.type == kind}

    def acted_on(self, action):
        return [step.ahead for step in self.steps if step.action == action and step.ahead]


def apart(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


ROOM = "######### #.......# #.......# #...>...# #.......# #.......# #########"
ROOMS = "############# #...#...#...# #.>_d__.#...# #...#.._D_..# #...#...#...# #############"


@pytest.mark.parametrize("seed", SEEDS)
def test_all_means_those_out_of_sight_too(seed):
    played = Played(ROOMS, "pick up all the balls", seed, "oor")
    assert played.met and len(played.lifted("ball")) == 3
    played = Played(ROOMS, "step on all the blue floor tiles", seed, "ffff")
    assert played.met and set(played.things("floor")) <= {step.at for step in played.steps}
    played = Played(ROOMS, "toggle all the keys", seed, "kKo")
    assert played.met and set(played.things("key").values()) <= set(played.acted_on(TOGGLE))


def test_both_doors():
    played = Played(ROOMS, "open both doors")
    assert played.met and [door.is_open for door in played.things("door").values()] == [True, True]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_count_is_of_different_things(seed):
    played = Played(ROOMS, "pick up three keys", seed, "kkKKo")
    assert played.met and len(played.lifted("key")) >= 3
    assert not Played(ROOMS, "pick up three keys", seed, "kKo").met
    played = Played(ROOM, "pick up 2 keys and all the balls", seed, "kKoor")
    assert played.met and (len(played.lifted("key")), len(played.lifted("ball"))) == (2, 3)


@pytest.mark.parametrize("there", "rok")
def test_any_one_alternative_will_do(there):
    played = Played(ROOMS, "pick up the red ball, the blue ball or the key", 1, there + "b")
    assert played.met and played.env.carrying.type in ("ball", "key")
    assert len(Played(ROOM, "pick up the red ball or the blue ball", 1, "ro").acted_on(PICKUP)) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_thing_is_told_by_colour_distance_or_neighbour(seed):
    played = Played(ROOM, "pick up a ball that is not red", seed, "rrro")
    assert played.met and played.env.carrying.color == "blue"

    played = Played(ROOM, "pick up the nearest ball", seed, "ooo")
    distances = {
        thing: apart(cell, played.start) for cell, thing in played.first.items() if thing.type == "ball"
    }
    assert played.met and distances[played.env.carrying] == min(distances.values())

    picture = "######### #_ob_...# #___....# #...>...# #.......# #########"
    played = Played(picture, "pick up the ball next to the box", seed, "ooo")
    assert played.met and played.env.carrying is played.first[2, 1]


@pytest.mark.parametrize("seed", SEEDS)
def test_things_are_moved(seed):
    played = Played(ROOM, "put down the key", seed, "ko")
    assert played.met and played.lifted("key") and played.env.carrying is None
    assert DROP in [step.action for step in played.steps]
    played = Played(ROOMS, "bring the red ball to the box", seed, "rob")
    assert played.met and apart(*played.things("red ball"), *played.things("box")) == 1
    played = Played(ROOM, "put all the balls next to the box", seed, "rob")
    assert played.met and [apart(at, *played.things("box")) for at in played.things("ball")] == [1, 1]


def test_a_box_is_pushed_where_the_world_says_so():
    world = World(tiles={"box": {"portable": False}}, rules=[{"on": "bump", "tile": "box", "pushes": True}])
    env = from_picture("######## #......# #>.b..k# #......# ########", "")
    observation, agent = env.reset(seed=0)[0], Agent(world=world, mission="push the box next to the key")
    for _ in range(3):
        action, (x, y) = agent.act(observation).action, env.front_pos
        if action == FORWARD and (box := env.grid.get(x, y)):
            env.grid.set(x, y, None)
            env.grid.set(*(env.front_pos + env.dir_vec), box)
        observation = env.step(action)[0]
    assert env.grid.get(5, 2).type == "box" and agent.act(observation).action != FORWARD


def test_doors_are_closed_and_passed():
    picture = "######### #>..e...# #########"
    played = Played(picture, "close the red door")
    assert played.met and not played.env.grid.get(4, 1).is_open
    for door in "ed":
        played = Played(picture.replace("e", door), "go through the red door")
        assert played.met and played.steps[-1].at == (5, 1)
    played = Played(picture.replace("e", "d"), "go through the door, then close it")
    assert played.met and played.steps[-1].at == (5, 1) and not played.env.grid.get(4, 1).is_open


@pytest.mark.parametrize("seed", SEEDS)
def test_standing_by_a_ball_and_opening_a_box(seed):
    played = Played(ROOMS, "stand next to the red ball", seed, "ro")
    assert played.met and apart(played.env.agent_pos, *played.things("red ball")) == 1
    played = Played(ROOMS, "open the box", seed, "bo")
    assert played.met and not played.things("box") and played.env.carrying is None


def test_having_a_thing_comes_first():
    played = Played(ROOMS, "once you have the key, open the red door", 0, "k")
    opened = [step for step in played.steps if step.action == TOGGLE and step.ahead.color == "red"]
    assert played.met and opened[-1].held.type == "key" and opened[-1].ahead.is_open


def test_what_is_ruled_out_is_never_done():
    picture = "####### #>.f.G# #.###.# #.....# #######"
    assert (3, 1) in [step.at for step in Played(picture, "get to the goal").steps]
    played = Played(picture, "get to the goal without stepping on the blue floor")
    assert played.met and (3, 1) not in [step.at for step in played.steps]

    picture = "######## #>.r..G# #.###D## #.#....# #...#### ########"
    played = Played(picture, "avoid the red ball and get to the goal")
    assert played.met and not played.lifted("ball")

    for mission in (
        "don't pick up the red ball, pick up the blue ball",
        "never open a door; get a blue ball",
    ):
        played = Played("######## #>.rd.o# ########", mission)
        assert not played.met and not played.env.grid.get(4, 1).is_open
        assert "never" in mission or not played.lifted("ball")
    assert Played("######## #>.rd.o# #.###### ########", "pick up the blue ball").met
