"""The output of MiniGrid's own observation wrappers is read as it comes."""

from functools import partial

import gymnasium
import minari
import numpy as np
import pytest
from minigrid import wrappers
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Wall, WorldObj
from typer.testing import CliRunner

from fogplan import Agent, InvalidInput, VectorAgent, World, action_array
from fogplan.unwrapping.atlas import NO_AGENT, atlas_of
from fogplan_cli.main import app
from fogplan_lab.episode import play, run_episode
from fogplan_lab.scenario import Scenario, find_environment

# DictObservationSpaceWrapper has the words of all these missions.
LEVELS = [
    f"MiniGrid-{name}"
    for name in [
        "Empty-8x8",
        "DoorKey-8x8",
        "FourRooms",
        "LavaGapS7",
        "LavaCrossingS9N2",
        "SimpleCrossingS9N3",
        "DistShift1",
        "Dynamic-Obstacles-6x6",
        "Fetch-8x8-N3",
        "GoToDoor-8x8",
        "GoToObject-8x8-N2",
        "KeyCorridorS3R3",
        "MultiRoom-N2-S4",
        "PutNear-6x6-N2",
        "RedBlueDoors-6x6",
        "MemoryS7",
        "Unlock",
        "UnlockPickup",
        "BlockedUnlockPickup",
        "ObstructedMaze-1Dlhb",
    ]
]
# These need neither colours nor doors, which SymbolicObsWrapper drops.
PLAIN_LEVELS = [
    f"MiniGrid-{name}"
    for name in [
        "Empty-5x5",
        "Empty-8x8",
        "Empty-16x16",
        "Empty-Random-5x5",
        "Empty-Random-6x6",
        "FourRooms",
        "LavaGapS5",
        "LavaGapS6",
        "LavaGapS7",
        "LavaCrossingS9N1",
        "LavaCrossingS9N3",
        "LavaCrossingS11N5",
        "SimpleCrossingS9N1",
        "SimpleCrossingS9N3",
        "SimpleCrossingS11N5",
        "DistShift1",
        "DistShift2",
        "Dynamic-Obstacles-6x6",
        "Dynamic-Obstacles-8x8",
        "MemoryS7",
    ]
]
PARTIAL, FULL = wrappers.RGBImgPartialObsWrapper, wrappers.RGBImgObsWrapper


def stacked(*layers):
    def wrap(env):
        for layer in layers:
            env = layer(env)
        return env

    return wrap


def without_direction(env):
    return gymnasium.wrappers.FilterObservation(env, ["image", "mission"])


def channels_first(env):
    return gymnasium.wrappers.TransformObservation(
        env, lambda obs: obs | {"image": obs["image"].transpose(2, 0, 1)}, None
    )


def make(level="MiniGrid-DoorKey-8x8-v0"):
    return Scenario(find_environment(level)).make()


@pytest.mark.parametrize(
    ("wrap", "same_facts"),
    [
        (PARTIAL, stacked()),
        (partial(PARTIAL, tile_size=11), stacked()),
        (FULL, wrappers.FullyObsWrapper),
        (wrappers.OneHotPartialObsWrapper, stacked()),
        (wrappers.DictObservationSpaceWrapper, stacked()),
        (wrappers.FlatObsWrapper, without_direction),
    ],
)
def test_twenty_levels_are_won_with_the_actions_that_symbols_give(wrap, same_facts):
    agent = Agent()
    for level in LEVELS:
        outcome = run_episode(wrap(make(level)), agent, 0)
        assert outcome.success, level
        assert outcome.actions == run_episode(same_facts(make(level)), agent, 0).actions, level


def test_twenty_levels_are_won_from_the_image_and_a_given_mission():
    for level in LEVELS:
        mission = make(level).reset(seed=0)[0]["mission"]
        outcome = run_episode(wrappers.ImgObsWrapper(make(level)), Agent(mission=mission), 0)
        assert outcome.success, level
        assert outcome.actions == run_episode(without_direction(make(level)), Agent(), 0).actions, level


def test_twenty_levels_are_won_without_colours():
    agent = Agent()
    for level in PLAIN_LEVELS:
        assert run_episode(wrappers.SymbolicObsWrapper(make(level)), agent, 0).success, level


@pytest.mark.parametrize(
    "wrap",
    [
        pytest.param(partial(PARTIAL, tile_size=32), marks=pytest.mark.slow),
        partial(FULL, tile_size=16),
        stacked(PARTIAL, channels_first),
        stacked(FULL, channels_first),
        stacked(partial(wrappers.ViewSizeWrapper, agent_view_size=3), PARTIAL),
        stacked(wrappers.OneHotPartialObsWrapper, wrappers.FlatObsWrapper),
        stacked(wrappers.FullyObsWrapper, wrappers.FlatObsWrapper),
        stacked(PARTIAL, wrappers.FlatObsWrapper),
        partial(wrappers.FlatObsWrapper, maxStrLen=60),
    ],
)
def test_other_sizes_and_stacks(wrap):
    assert run_episode(wrap(make()), Agent(), 0).success


def test_a_bare_picture_needs_only_a_mission():
    assert run_episode(wrappers.ImgObsWrapper(PARTIAL(make())), Agent(mission="reach the goal"), 0).success


@pytest.mark.parametrize(
    "wrap", [PARTIAL, FULL, wrappers.FlatObsWrapper, wrappers.DictObservationSpaceWrapper]
)
def test_a_batch_is_read_as_its_rows_are(wrap):
    envs, agents, taken = gymnasium.vector.SyncVectorEnv([lambda: wrap(make())] * 2), VectorAgent(2), []
    obs, _ = envs.reset(seed=[0, 1])
    for _ in range(8):
        taken.append(action_array(agents.act(obs)))
        obs = envs.step(taken[-1])[0]
    alone = [run_episode(wrap(make()), Agent(), seed).actions[:8] for seed in (0, 1)]
    assert np.transpose(taken).tolist() == alone


@pytest.mark.parametrize("size", [8, pytest.param(13, marks=pytest.mark.slow)])
def test_the_atlas_is_what_minigrid_draws(size):
    atlas = atlas_of(size)
    for row, picture in enumerate(atlas.pictures):
        heading = None if atlas.headings[row] == NO_AGENT else int(atlas.headings[row])
        thing = WorldObj.decode(*atlas.meanings[row][0])
        drawn = Grid.render_tile(thing, heading, bool(atlas.is_lit[row]), size)
        assert drawn.astype(np.uint8).tobytes() == picture


class Star(Ball):
    def encode(self):
        return 99, 0, 0

    def render(self, img):
        img[4:9] = 200


@pytest.mark.parametrize(
    ("thing", "wrap", "cause"),
    [
        (Wall("blue"), PARTIAL, "column 3, row 5 is ambiguous: it may be a blue wall or a blue goal"),
        (Wall("blue"), FULL, "column 2, row 1 is ambiguous"),
        (Star(), FULL, "column 2, row 1 is none of MiniGrid's own"),
        (Ball("red"), wrappers.SymbolicObsWrapper, "which things are red"),
    ],
)
def test_what_an_image_leaves_open_is_not_guessed(thing, wrap, cause):
    env = wrap(make("MiniGrid-Empty-5x5-v0"))
    env.reset(seed=0)
    env.unwrapped.grid.set(2, 1, thing)
    with pytest.raises(InvalidInput, match=cause):
        Agent(mission="go to the red ball").act(env.step(6)[0])


def test_a_colour_behind_a_worlds_own_word_is_not_guessed():
    obs, _ = wrappers.SymbolicObsWrapper(make("BabyAI-GoToRedBallGrey-v0")).reset(seed=0)
    agent = Agent(world=World(words={"cherry": "red ball"}), mission="go to the cherry")
    with pytest.raises(InvalidInput, match="which things are red"):
        agent.act(obs)


def test_changed_observations_are_refused():
    env = PARTIAL(make())
    obs, _ = env.reset(seed=0)
    one_hot = wrappers.OneHotPartialObsWrapper(make()).reset(seed=0)[0]["image"]
    one_hot[0, 0] = 1
    for image, cause in (
        (env.unwrapped.gen_obs_grid()[0].render(8, (3, 6), 3), "without the highlight"),
        (obs["image"] // 2 * 2, "JPEG"),
        (obs["image"] / 255, "pixels|do not scale"),
        (one_hot, "one of 11 types"),
        (np.ones(100), "it is flat"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            Agent().act(obs | {"image": image})


@pytest.mark.parametrize("view", ["pixels", "pixel-image"])
def test_a_dataset_of_pixels_gets_the_labels_that_symbols_gave(view, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for words in (
        f"collect *DoorKey-6x6-v0 --episodes 3 --workers 1 --view {view} --dataset own/b-v0",
        "label own/b-v0 --dataset own/c-v0",
    ):
        CliRunner().invoke(app, [*words.split(), "--mission", "reach the goal"], catch_exceptions=False)
    for old, new in zip(minari.load_dataset("own/b-v0"), minari.load_dataset("own/c-v0"), strict=True):
        assert new.infos["advised_action"].tolist() == old.infos["advised_action"].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pictures_that_minari_has_compressed_get_the_same_labels(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, mission = wrappers.ImgObsWrapper(PARTIAL(make("MiniGrid-KeyCorridorS3R3"))), "pick up the ball"
    steps = list(play(env, Agent(mission=mission), 0))
    episode = minari.data_collector.EpisodeBuffer(
        observations=np.array([*(step.observation for step in steps), steps[-1].next_observation]),
        actions=[step.action for step in steps],
        rewards=[step.reward for step in steps],
        terminations=[step.terminated for step in steps],
        truncations=[step.truncated for step in steps],
    )
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    (stored,) = minari.create_dataset_from_buffers("own/b-v0", [episode], **spaces)
    assert not np.array_equal(stored.observations, episode.observations)
    words = ["label", "own/b-v0", "--dataset", "own/c-v0", "--mission", mission]
    CliRunner().invoke(app, words, catch_exceptions=False)
    assert minari.load_dataset("own/c-v0")[0].infos["advised_action"].tolist() == [*episode.actions, -1]
