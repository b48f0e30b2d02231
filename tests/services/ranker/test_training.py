import json
from dataclasses import replace

import numpy as np
import pytest
from minigrid.wrappers import ImgObsWrapper

from fogplan import Agent
from fogplan_core.errors import InvalidInput
from fogplan_core.ports import LOOK
from fogplan_lab.scenario import Scenario
from fogplan_lab.training.hindsight import Hindsight, true_view
from fogplan_lab.training.layouts import draw_layouts, fits_an_atlas
from fogplan_lab.training.pool import WorkerPool
from fogplan_lab.training.recipe import USUAL_TASK, Recipe
from fogplan_lab.training.report import compare
from fogplan_lab.training.rollouts import Policy, plays_of, roll_out
from fogplan_lab.training.run import Run
from fogplan_lab.training.simulator import can_sweep
from fogplan_lab.true_map import true_tiles
from fogplan_lab.worlds import from_picture
from fogplan_ranker.load import checkpoint_named
from playing import Episode, make

pytestmark = pytest.mark.slow

RECIPE = Recipe("tiny", ("BabyAI-GoToObjMazeS5-v0", "BabyAI-MiniBossLevel-v0"), 3, 6, 2, 2, 2, 30)


def test_hindsight_marks_what_lies_on_the_way_to_the_unseen_target():
    env, agent = from_picture("############# #G....v.....# #############", agent_view_size=3), Agent()
    agent.act(env.reset(seed=0)[0])
    hindsight = Hindsight(agent.belief, true_tiles(env), (6, 1))
    west, east = [-1, 0, 2, LOOK, 2, 1], [1, 0, 0, LOOK, 2, 1]
    assert hindsight.steps_to_target() == 6
    assert hindsight.relevant(np.array([west, east], np.int32)).tolist() == [True, False]


@pytest.mark.parametrize("heading", range(4))
def test_full_sight_is_turned_as_the_map_of_an_agent_that_is_not_told_its_direction(heading):
    env = from_picture(f"######### #G......# #..#.{'>v<^'[heading]}..# #....#..# #.......# #########")
    agent = Agent(mission="get to the green goal square")
    agent.act(ImgObsWrapper(env).reset(seed=0)[0])
    belief, grid, (x, y) = true_view(env.unwrapped, agent.belief)
    seen = np.argwhere(belief.chart.tiles) + np.array([belief.chart.left, belief.chart.top])
    assert len(seen) > 15 and grid.shape == ((6, 9) if heading % 2 else (9, 6))
    assert all(
        belief.chart.at(i, j) == grid[x + i, y + j] for i, j in seen.tolist() if _is_on(grid, x + i, y + j)
    )


def _is_on(grid, x, y):
    return 0 <= x < grid.shape[0] and 0 <= y < grid.shape[1]


def test_training_beats_the_frontier_score_at_telling_relevant_candidates(fogplan, tmp_path):
    out = tmp_path / "own.safetensors"
    budget = "--start frontier --layouts 200 --labelled 80 --rounds 0 --episodes 30 --workers 1 --device cpu"
    report = json.loads(fogplan("train", "babyai-gotoobjmaze-v0", "--out", out, "--json", *budget.split()))
    distance, frontier, trained = report["rankers"]
    assert trained["auc"] > max(frontier["auc"], distance["auc"]) + 0.03
    assert Episode(make(RECIPE.envs[0]), Agent(str(out))).decisions[0].ranker == trained["ranker"]
    assert "exists" in fogplan("train", "--out", out, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == [out.name]


def test_a_level_is_trained_on_and_judged_with_its_arguments(fogplan, tmp_path):
    out, budget = tmp_path / "own", "--layouts 4 --labelled 2 --rounds 1 --round-episodes 2 --episodes 1"
    # At its usual size this level is all in view, and would be refused.
    level = "MiniGrid-Empty-5x5-v0", "--env-arg", "size=20"
    report = json.loads(fogplan("train", *level, "--out", out, "--json", "--workers", "1", *budget.split()))
    assert checkpoint_named(str(out)).atlas.sheets.tolist() == [[20, 20, 1]]
    assert report["rankers"][-1]["steps_ratio"] < 0.9


def test_levels_that_cannot_be_learned_are_named_before_any_work(fogplan, tmp_path):
    empty, out = "MiniGrid-Empty-5x5-v0", ("--out", tmp_path / "own")
    assert [fits_an_atlas(Scenario(empty, (f"size={side}",))) for side in (62, 63, 254)] == [
        True,
        False,
        False,
    ]
    assert "up to 254 cells a side, not 255" in fogplan(
        "train", empty, "--env-arg", "size=255", *out, fails=True
    )
    assert "no pattern was given" in fogplan("train", "", *out, fails=True)


def test_a_short_run_learns_where_a_new_world_keeps_its_goal(tmp_path):
    recipe = Recipe("tiny", ("Fogplan-Orchard-v0",), 0, 10, 0, 4, 32, 400)
    trained, shipped = (
        compare(checkpoint, recipe.envs, range(30), 1, lambda count: None)[-1]
        for checkpoint in (
            Run(recipe, tmp_path / "own", "cpu", 1).train(lambda count: None),
            checkpoint_named("learned"),
        )
    )
    assert trained["success"] == 1 and trained["steps_ratio"] < 0.85 * shipped["steps_ratio"]


def test_a_model_of_another_size_begins_by_copying_the_one_that_it_starts_from(tmp_path):
    recipe = Recipe("linear", ("MiniGrid-Empty-16x16-v0",), 0, 300, 6, 0, 1, 20)
    copy = Run(recipe, tmp_path / "own", "cpu", 1).train(lambda count: None)
    assert compare(copy, recipe.envs, range(1), 1, lambda count: None)[-1]["steps_ratio"] < 0.8


def played(plays):
    return roll_out(plays, Policy(checkpoint_named("learned")), WorkerPool(1), lambda count: None)


def simulated(env_id, seeds):
    layouts = draw_layouts((env_id, seeds, USUAL_TASK))
    return [play._replace(layout=each) for play, each in zip(plays_of([env_id], seeds), layouts, strict=True)]


@pytest.mark.parametrize("env_id", ["BabyAI-BossLevel-v0", "BabyAI-GoTo-v0", "MiniGrid-FourRooms-v0"])
def test_the_simulator_plays_as_the_environment_does(env_id):
    real, compiled = played(plays_of([env_id], range(12))), played(simulated(env_id, range(12)))
    assert np.array_equal(real.features, compiled.features)
    assert np.array_equal(real.episodes, compiled.episodes)


def test_a_sweep_costs_what_episodes_do_on_average_and_varies_less():
    plays = simulated("BabyAI-FindObjS7-v0", range(300))
    assert all(can_sweep(play.layout) for play in plays)
    real, swept = (
        played([play._replace(sweep=sweep) for play in plays]).episodes[:, 1] for sweep in (False, True)
    )
    assert swept.mean() == pytest.approx(real.mean(), rel=0.12)
    assert swept.std() < real.std() / 2


def test_a_level_without_labels_trains_and_one_without_choices_is_refused(tmp_path):
    boxed_keys, one_view = (
        Run(replace(RECIPE, envs=(env_id,), rounds=1), tmp_path / env_id, "cpu", 1)
        for env_id in ("MiniGrid-ObstructedMaze-2Dlh-v0", "MiniGrid-Empty-5x5-v0")
    )
    assert boxed_keys.train(lambda count: None).digest != checkpoint_named("learned").digest
    with pytest.raises(InvalidInput, match="nothing to learn"):
        one_view.train(lambda count: None)
    assert len(list(tmp_path.iterdir())) == 1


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
        Run(RECIPE, tmp_path / "parts", "cpu", 1).train(stopping_after(12 + RECIPE.played_in_a_round))
    with pytest.raises(InvalidInput, match="other settings"):
        Run(replace(RECIPE, seed=4), tmp_path / "parts", "cpu", 1).train(lambda count: None)
    counts = []
    assert Run(RECIPE, tmp_path / "parts", "cpu", 1).train(counts.append).digest == whole.digest
    assert counts == [12, 18, 2, 16]


def test_a_run_deletes_only_its_own_files(tmp_path):
    folder = tmp_path / "own.run"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    Run(replace(RECIPE, rounds=0), tmp_path / "own", "cpu", 1).train(lambda count: None)
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_training_never_meets_an_evaluation_seed():
    assert min(*RECIPE.layout_seeds, *RECIPE.seeds(None)) > 10**9
    assert not set(RECIPE.seeds(None)) & set(RECIPE.seeds(0)) | set(RECIPE.seeds(0)) & set(RECIPE.seeds(1))


@pytest.mark.parametrize("size", ["linear", "mini"])
def test_every_size_trains(size, tmp_path):
    recipe = replace(RECIPE, size=size, labelled_episodes=4, epochs=1, rounds=1, round_episodes=2)
    checkpoint = Run(recipe, tmp_path / size, "auto", 1).train(lambda count: None)
    assert np.count_nonzero(checkpoint.weights["direct.weight"]) > 1
