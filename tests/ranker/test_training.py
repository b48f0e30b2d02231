import json
from dataclasses import replace

import numpy as np
import pytest

from fogplan import Agent
from fogplan_core.errors import InvalidInput
from fogplan_core.ports import LOOK
from fogplan_lab.training.hindsight import Hindsight
from fogplan_lab.training.recipe import Recipe
from fogplan_lab.training.run import Run
from fogplan_lab.true_map import true_tiles
from fogplan_lab.worlds import from_picture
from playing import Episode, make

RECIPE = Recipe("tiny", ("BabyAI-GoToObjMazeS5-v0",), 3, 12, 2, 2, 6)


def test_hindsight_marks_what_lies_on_the_way_to_the_unseen_target():
    env, agent = from_picture("############# #G....v.....# #############", agent_view_size=3), Agent()
    agent.act(env.reset(seed=0)[0])
    hindsight = Hindsight(agent.belief, true_tiles(env), (6, 1))
    west, east = [-1, 0, 2, LOOK, 2, 1], [1, 0, 0, LOOK, 2, 1]
    assert hindsight.steps_to_target() == 6
    assert hindsight.relevant(np.array([west, east], np.int32)).tolist() == [True, False]


def test_training_beats_the_frontier_score_at_telling_relevant_candidates(fogplan, tmp_path):
    out = tmp_path / "own.safetensors"
    budget = "--labelled 120 --epochs 6 --rounds 0 --episodes 40 --workers 1 --device cpu"
    report = json.loads(fogplan("train", "babyai-gotoobjmaze-v0", "--out", out, "--json", *budget.split()))
    distance, frontier, trained = report["rankers"]
    assert trained["auc"] > max(frontier["auc"], distance["auc"]) + 0.03
    assert Episode(make(RECIPE.envs[0]), Agent(str(out))).decisions[0].ranker == trained["ranker"]
    assert "exists" in fogplan("train", "--out", out, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == [out.name]


class Stop(Exception):
    pass


def stopping_after(episodes):
    def advance(count):
        nonlocal episodes
        episodes -= count
        if episodes < 0:
            raise Stop

    return advance


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    whole = Run(RECIPE, tmp_path / "whole", "cpu", 1).train(lambda count: None)
    with pytest.raises(Stop):
        Run(RECIPE, tmp_path / "parts", "cpu", 1).train(stopping_after(12 + 8))
    with pytest.raises(InvalidInput, match="other settings"):
        Run(replace(RECIPE, seed=4), tmp_path / "parts", "cpu", 1).train(lambda count: None)
    counts = []
    assert Run(RECIPE, tmp_path / "parts", "cpu", 1).train(counts.append).digest == whole.digest
    assert counts == [12, 8, 2, 6]


def test_training_never_meets_an_evaluation_seed():
    assert min(RECIPE.seeds(None)) > 10**9
    assert not set(RECIPE.seeds(None)) & set(RECIPE.seeds(0)) | set(RECIPE.seeds(0)) & set(RECIPE.seeds(1))


@pytest.mark.parametrize("size", ["linear", "mini"])
def test_every_size_trains(size, tmp_path):
    recipe = replace(RECIPE, size=size, labelled_episodes=4, epochs=1, rounds=1, round_episodes=2)
    checkpoint = Run(recipe, tmp_path / size, "auto", 1).train(lambda count: None)
    assert np.count_nonzero(checkpoint.weights["direct.weight"]) > 1
