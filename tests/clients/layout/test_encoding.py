"""The keys of `encoding` that the random layouts leave out, and its errors."""

import runpy

import numpy as np
import pytest

from fogplan import Agent, InvalidInput, VectorAgent, World
from layouts import LaidOut, Layout
from manual import ROOT
from playing import Episode, make

COUNTERS = {"wood": {}, "stone": {}, "charge": {}}
OBS = make("MiniGrid-DoorKey-8x8-v0").reset(seed=0)[0]


def test_counters_are_read_from_the_entries_that_the_encoding_names():
    entries = {"Inventory": ["wood", "other", "stone"], "battery_level": "charge"}
    world = World(counters=COUNTERS, encoding={"counters": entries})
    obs = OBS | {"Inventory": np.array([3, 9, 4]), "battery_level": 7}
    agent, batch = Agent(world=World.parse(str(world))), VectorAgent(2, world=world)
    agent.act(obs)
    batch.act({key: np.stack([value] * 2) for key, value in obs.items()})
    assert agent.belief.counters == batch.beliefs[1].counters == {"wood": 3, "stone": 4, "charge": 7}
    with pytest.raises(InvalidInput, match="no 'battery level' for"):
        agent.act(OBS | {"Inventory": [1, 2, 3]})
    with pytest.raises(InvalidInput, match="2 numbers, but the `encoding` names 3"):
        agent.act(obs | {"Inventory": [1, 2]})


def test_a_flat_image_is_given_its_shape_and_may_end_in_counters():
    keys = {"axes": "row column", "shape": [7, 7, 3], "counters": {"image": "wood"}}
    agent = Agent(world=World(counters=COUNTERS, encoding=keys), mission=OBS["mission"])
    flat = np.append(OBS["image"].swapaxes(0, 1), 5)
    plain = Agent()
    plain.act({"image": OBS["image"], "mission": OBS["mission"]})
    assert agent.act(flat).action is not None
    assert agent.belief.counters["wood"] == 5 and np.array_equal(
        agent.belief.chart.tiles, plain.belief.chart.tiles
    )
    with pytest.raises(InvalidInput, match="147 numbers, but the `encoding` has 148"):
        agent.act(flat[:-1])


@pytest.mark.parametrize("agent", [(0, 2), (4, 4), (2, 0)])
def test_an_agent_on_the_edge_of_a_north_up_window_is_never_told_that_there_is_no_way(agent):
    layout = Layout(view="north up", size=(5, 5), agent=agent)
    for seed in range(3):
        episode = Episode(LaidOut(make("MiniGrid-DoorKey-8x8-v0"), layout), Agent(world=layout.world), seed)
        assert not episode.last.reason.startswith("unsolvable")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"channels": ["colour", "agent"]}, "one must be 'type' or a class of tiles"),
        ({"channels": ["type", "walll"]}, "did you mean 'wall'"),
        ({"channels": ["type", "headng"]}, "did you mean 'heading'"),
        ({"channels": ["type", "red"]}, "needs a type"),
        ({"channels": ["type", "agent", "heading"]}, "'heading' marks the agent too"),
        ({"view": "map", "agent": [1, 1]}, "only for a window"),
        ({"view": "north"}, "north up"),
        ({"counters": {"bag": "wood"}}, "not among the world's counters"),
        ({"counters": {"image": "other"}}, "needs `shape`"),
    ],
)
def test_a_mistake_in_the_encoding_is_named(keys, problem):
    with pytest.raises(InvalidInput, match=problem):
        World(encoding=keys)


@pytest.mark.parametrize(
    ("keys", "changes", "problem"),
    [
        ({"view": "map"}, {}, "marks the agent"),
        ({"agent": [7, 2]}, {}, r"no cell \[7, 2\]"),
        ({"channels": ["type", "agent"]}, {}, "a second agent"),
        ({"view": "north up", "hand": False}, {"direction": None}, "only compass moves"),
    ],
)
def test_an_image_that_does_not_fit_the_encoding_is_refused(keys, changes, problem):
    with pytest.raises(InvalidInput, match=problem):
        Agent(world=World(encoding=keys)).act(OBS | changes)


class Labyrinth:
    """POPGym's observations of one maze, whose start is on the top edge."""

    ROWS = "1112111", "1000001", "1011101", "1010001", "1010111", "1000003", "1111111"

    def reset(self, seed):
        self.grid, self.place = np.array([list(row) for row in self.ROWS], int), (0, 3)
        return self.observation(4), {}

    def step(self, action):
        place = tuple(np.add(self.place, [(0, -1), (0, 1), (-1, 0), (1, 0)][action]))
        assert min(place) >= 0 and self.grid[place] != 1
        self.place = place
        return self.observation(action), 0, self.grid[place] == 3, False, {}

    def observation(self, action):
        y, x = self.place
        view = self.grid[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        return np.append(np.pad(view, [(0, 3 - side) for side in view.shape], constant_values=1), action)


def test_compass_moves_need_no_direction_in_a_north_up_window():
    example = runpy.run_path(str(ROOT / "examples/popgym_labyrinth.py"))
    assert example["escapes"](Labyrinth(), Agent(world=example["WORLD"], observe=example["observe"]), 0)


def test_the_minihack_example_heads_for_the_stairs():
    example = runpy.run_path(str(ROOT / "examples/minihack_navigation.py"))
    chars = np.array([list(row) for row in (b" <@ ", b"  . ", b" >. ")], np.uint8)
    agent = Agent(world=example["WORLD"], observe=example["observe"])
    assert agent.act({"chars": chars, "blstats": np.array([2, 0])}).plan == (2, 2, 3)
