import subprocess
import sys

import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, InvalidInput, Recorder, Trace, VectorAgent, World
from fogplan_core.belief.value import compiled_world_of
from fogplan_lab.episode import run_episode
from fogplan_lab.scenario import Scenario
from lab.own_worlds import TRACK_WORLD, Track
from playing import make
from tracing import play_recorded, trace_of

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"


def maps(trace, part=lambda step: step):
    """Each step, with the kind, colour and state of each cell that the changes so far give."""
    tiles, cells = {}, {}
    for step in trace.steps():
        tiles |= step.get("tiles", {})
        for x, y, number in part(step).get("changes", ()):
            tile = tiles[str(number)]
            cells[x, y] = tile["kind"], tile.get("colour", ""), tile.get("state", "")
        yield step, {cell: tile for cell, tile in cells.items() if tile[0] != "unseen"}


@pytest.mark.parametrize("shock", ["displaced", "slippery", "self-closing-door"])
def test_the_changes_add_up_to_each_belief(shock):
    env = Scenario("BabyAI-GoToObjMaze-v0", shocks=(shock,)).make()
    recorder = Recorder(Agent(), env)
    beliefs = play_recorded(recorder, env, seed=3)
    for belief, (step, cells) in zip(beliefs, maps(recorder.trace), strict=True):
        chart, tiles = belief.chart, compiled_world_of(belief).legend.tiles
        known = [(i + chart.left, j + chart.top) for i, j in np.argwhere(chart.tiles).tolist()]
        assert cells == {cell: tiles[chart.at(*cell)] for cell in known}
        in_view = np.argwhere(chart.seen_at == belief.step) + np.array([chart.left, chart.top])
        assert [[x, top + y] for x, top, length in step["seen"] for y in range(length)] == in_view.tolist()
        assert step["pose"] == list(belief.pose)


@pytest.mark.parametrize("view", ["partial", "full", "without a compass"])
@pytest.mark.parametrize("seed", range(6))
def test_the_true_grid_is_in_the_beliefs_coordinates(view, seed):
    env = make("MiniGrid-UnlockPickup-v0")
    if view == "full":
        env = FullyObsWrapper(env)
    elif view == "without a compass":
        env = TransformObservation(env, lambda seen: seen | {"direction": None}, env.observation_space)
    trace = trace_of(env, [seed])
    for (step, believed), (_, true) in zip(maps(trace), maps(trace, lambda step: step["world"]), strict=True):
        assert (step["world"]["pose"], step["world"]["hand"]) == (step["pose"], step["hand"])
        shared = believed.keys() & true.keys()
        assert len(shared) > 3 and all(believed[cell] == true[cell] for cell in shared)


def test_a_step_has_its_observation_action_and_reward():
    env = make(DOOR_KEY)
    steps = list(trace_of(env, [2], actions=[0, 0, 1]).steps())
    assert [step["action"] for step in steps[:3]] == [0, 0, 1] != [step["advised"] for step in steps[:3]]
    observation, _ = env.reset(seed=2)
    for step in steps:
        assert step["observation"]["image"] == observation["image"].tolist()
        assert step["reason"] and step["plan"][0] == step["advised"]
        observation, reward, *_ = env.step(step["action"])
        assert step["reward"] == reward
    assert steps[0]["start"] == {"env": DOOR_KEY, "seed": 2}
    assert steps[-1]["end"]["cause"] == "won" and reward > 0
    assert steps[-1]["end"]["frame"]["observation"]["image"] == observation["image"].tolist()


def test_a_divergence_has_what_was_predicted_and_what_was_learned():
    trace = trace_of(Scenario(DOOR_KEY, shocks=("long-stride",)).make())
    step = next(step for step in trace.steps() if step["divergences"])
    assert step["expected"]["pose"] != step["pose"] == step["world"]["pose"]
    assert "a step covers 2 cells" in [rule for step in trace.steps() for rule in step["learned"]]


def test_recording_changes_no_action():
    env = Scenario("BabyAI-GoToObjMaze-v0", shocks=("slippery",)).make()
    recorded = [step["action"] for step in trace_of(env, range(4)).steps()]
    assert recorded == [action for seed in range(4) for action in run_episode(env, Agent(), seed).actions]


def test_another_simulator_is_recorded_without_a_true_grid():
    trace = trace_of(Track(), world=World.parse(TRACK_WORLD), mission="go to the flag")
    assert trace.episodes[0].won and not any("world" in step for step in trace.steps())


def test_an_episode_that_is_left_is_saved_as_unfinished(tmp_path):
    env, recorder = make(DOOR_KEY), Recorder(Agent())
    for seed in range(2):
        recorder.reset()
        recorder.act(env.reset(seed=seed)[0])
    recorder.trace.save(tmp_path / "left.jsonl")
    steps = list(Trace.load(tmp_path / "left.jsonl").steps())
    assert [(step["end"]["cause"], step["reward"]) for step in steps] == [("unfinished", None)] * 2
    recorder.clear()
    assert len(recorder.trace.episodes) == 1


def test_a_refused_observation_records_nothing():
    env, recorder = make(DOOR_KEY), Recorder(Agent())
    recorder.act(env.reset(seed=0)[0])
    before = list(recorder.trace.steps())
    with pytest.raises(InvalidInput):
        recorder.act({"image": np.zeros(5)}, reward=1)
    assert list(recorder.trace.steps()) == before


def test_a_vector_agent_is_refused():
    with pytest.raises(InvalidInput, match="VectorAgent"):
        Recorder(VectorAgent(2))


def test_importing_the_client_loads_nothing_for_traces():
    code = "import sys, fogplan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "fogplan.agent" in loaded and not {"fogplan.trace", "pydantic"} & set(loaded)


@pytest.mark.slow
def test_a_remote_agent_records_the_same_trace(services):
    env = Scenario("Fogplan-TwoRoutes-v0", shocks=("jammed-door",)).make()
    with Agent.connect(services.address, explain=True, costs=True) as agent:
        play_recorded(recorder := Recorder(agent, env), env)
    steps = list(recorder.trace.steps())
    assert steps == list(trace_of(env, ranker="frontier").steps())
    assert all(any(step.get(name) for step in steps) for name in ("candidates", "costs", "divergences"))
