"""The `observe` option, on every agent, wrapper and command."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from minigrid.envs import DoorKeyEnv
from typer.testing import CliRunner

from fogplan import Agent, ExpertWrapper, InvalidInput, Recorder, VectorAgent, action_array, learn
from fogplan.observing import split_rows
from fogplan_cli.main import app
from fogplan_lab.episode import run_episode

LEVEL, OBSERVE = f"{__name__}:Scrambled-v0", f"{__name__}:unscramble"


class Scrambled(DoorKeyEnv):
    """Its observation is one vector: the heading, and then the view backwards."""

    def __init__(self, **options):
        super().__init__(size=6, **options)
        self.observation_space = spaces.Box(0, 255, (148,), np.uint8)

    def gen_obs(self):
        obs = super().gen_obs()
        return np.array([obs["direction"], *obs["image"].ravel()[::-1]], np.uint8)


gymnasium.register("Scrambled-v0", f"{__name__}:Scrambled")


def unscramble(raw):
    return {"image": raw[:0:-1].reshape(7, 7, 3), "direction": raw[0], "mission": "reach the goal"}


def usual_actions(seed):
    return run_episode(DoorKeyEnv(size=6), Agent(mission="reach the goal"), seed).actions


@pytest.mark.parametrize("observe", [unscramble, OBSERVE])
def test_an_agent_acts_as_on_the_usual_observations(observe):
    agent, kept = pickle.loads(pickle.dumps(Agent(observe=observe))), []
    for seed in range(3):
        assert run_episode(Scrambled(), agent, seed, keep=kept.append).actions == usual_actions(seed)
    assert [episode.won for episode in kept] == [True] * 3


@pytest.mark.parametrize("env_ids", [None, [2, 0, 1]])
def test_a_vector_agent_converts_each_row(env_ids):
    envs, agents = gymnasium.vector.SyncVectorEnv([Scrambled] * 3), VectorAgent(3, observe=unscramble)
    obs, taken = envs.reset(seed=[0, 1, 2])[0], []
    for _ in range(6):
        taken.append(action_array(agents.act(obs, env_ids=env_ids)))
        obs = envs.step(taken[-1])[0]
    assert np.transpose(taken).tolist() == [usual_actions(seed)[:6] for seed in range(3)]
    assert agents.end_episode(obs, [0] * 3, [False] * 3, [True] * 3, env_ids=env_ids) == [False] * 3


def test_nested_batches_are_split_into_rows():
    batch = {"pair": (np.array([1, 2]), {"deep": [3, 4]}), "mission": ("a", "b")}
    assert split_rows(batch) == [
        {"pair": (1, {"deep": 3}), "mission": "a"},
        {"pair": (2, {"deep": 4}), "mission": "b"},
    ]
    with pytest.raises(InvalidInput, match="differ in length"):
        split_rows({"one": [1], "two": [1, 2]})


def test_the_wrapper_the_recorder_and_learn_take_it():
    env = ExpertWrapper(gymnasium.make(LEVEL), observe=unscramble)
    assert OBSERVE in env.spec.to_json()
    obs, info = env.reset(seed=0)
    recorder = Recorder(Agent(observe=unscramble))
    assert info["expert_action"] == recorder.act(obs).action == usual_actions(0)[0]
    world = learn(Scrambled(), 2, observe=unscramble)
    assert run_episode(Scrambled(), Agent(world=world, observe=unscramble), 9).success


def test_the_commands_take_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for words, expected in (
        (f"run {LEVEL} --html {tmp_path}/page.html", "1 of 1 solved"),
        (f"eval {LEVEL} --episodes 2 --workers 1 --json", '"successes": 2'),
        (f"learn {LEVEL} --episodes 2 --trials 2 --out {tmp_path}/world.toml", "wins 2 of 2"),
        (f"collect {LEVEL} --episodes 2 --workers 1 --dataset own/raw-v0", "2 episodes"),
        ("label own/raw-v0 --dataset own/labelled-v0", "2 episodes"),
    ):
        result = CliRunner().invoke(app, [*words.split(), "--observe", OBSERVE], catch_exceptions=False)
        assert expected in result.output


@pytest.mark.parametrize(
    ("observe", "cause"),
    [
        ("no_such_module:f", "PYTHONPATH"),
        (3, "expected a function"),
        (lambda raw: None, "returned None"),
        (lambda raw: {"view": raw}, r"keys \['view'\]"),
    ],
)
def test_a_bad_function_is_named(observe, cause):
    with pytest.raises(InvalidInput, match=f"observe.*{cause}"):
        Agent(observe=observe).act(0)
