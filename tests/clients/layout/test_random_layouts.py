"""Random layouts of three levels: described, learned, and undescribed."""

import os
from random import Random

import pytest

from fogplan import Agent, InvalidInput, World, learn
from fogplan_core.planning import Abstention
from fogplan_lab.dynamics import FEATURES, level
from layouts import LaidOut, Layout, random_layout
from playing import Episode, make

LEVELS = "MiniGrid-DoorKey-8x8-v0", "MiniGrid-KeyCorridorS3R3-v0", "BabyAI-GoToObjMazeS5-v0"
DRAWS = range(100 if os.environ.get("FOGPLAN_FULL_TESTS") else 6)
WALKS = 6  # episodes that `learn` plays besides those it is asked for


def assert_wins_as_predicted(env, world):
    agent = Agent(world=world)
    for seed in range(100, 110):
        episode = Episode(env, agent, seed)
        assert episode.won and not episode.divergences, (env.layout, seed, episode.last.reason)


@pytest.mark.parametrize("draw", DRAWS)
def test_a_described_layout_wins(draw):
    layout = random_layout(Random(draw))
    assert World.parse(str(layout.world)) == layout.world
    for name in LEVELS:
        assert_wins_as_predicted(LaidOut(make(name), layout), layout.world)


@pytest.mark.parametrize("draw", DRAWS)
def test_a_layout_is_learned_in_20_episodes(draw):
    for name in LEVELS:
        env = LaidOut(make(name), random_layout(Random(draw), is_plain=True))
        world = World.parse(str(learn(env, episodes=20 - WALKS)))
        assert not world.declared.rules
        assert_wins_as_predicted(env, world)


@pytest.mark.parametrize("draw", DRAWS)
def test_an_undescribed_layout_ends_in_no_death_and_is_never_called_unsolvable(draw):
    """Most orders of the channels are refused at once, so a plain layout is also played in the usual one."""
    plain = random_layout(Random(draw), is_plain=True)
    for layout in (random_layout(Random(draw)), plain, plain._replace(channels=Layout().channels)):
        for name in LEVELS:
            try:
                episode = Episode(LaidOut(make(name), layout), seed=draw)
            except InvalidInput as error:
                assert error.field in ("observation.image", "observation.direction")
                continue
            assert episode.won or not episode.steps[-1].terminated, layout
            assert Abstention.UNSOLVABLE not in [each.abstention for each in episode.decisions], layout


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize(
    "layout",
    [
        Layout("row column", view="north up", size=(9, 7), agent=(3, 3), own_cell="ground", occludes=False),
        Layout(
            channels=("heading", "wall", "type", "colour", "state"),
            view="map",
            own_cell="empty",
            has_fog=True,
        ),
    ],
    ids=["window", "map with fog"],
)
def test_a_dynamic_level_is_won_in_another_layout(feature, layout):
    env, lost = LaidOut(level(feature), layout), {}
    agent = Agent(world=env.unwrapped.truth.with_rows((), encoding=layout.world.parts.encoding))
    for seed in range(10):
        episode = Episode(env, agent, seed)
        assert not agent.belief.ledger.rules, f"seed {seed}"
        if not env.unwrapped.won:
            lost[seed] = episode.last.reason
    # Chance can kill even the best policy in some.
    assert len(lost) <= 2 * (feature in ("cliff", "bridge", "noise", "chaser", "wanderer")), lost
