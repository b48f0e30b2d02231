"""The real Craftax-Classic and Crafter, through the presets and every interface."""

import json

import crafter
import gymnasium
import numpy as np
import pytest

from crafter_variants import outcomes, variant, varied_outcomes
from fogplan import Agent, InvalidInput, Trace, VectorAgent, action_array
from fogplan_lab.episode import play
from fogplan_lab.evaluation.achievements import achievement_figures, score
from fogplan_lab.scenario import Scenario

pytestmark = pytest.mark.slow

CRAFTAX, CRAFTER = "Craftax-Classic-Symbolic-v1", "Crafter-v1"
GAMES = pytest.mark.parametrize(("game", "world"), [(CRAFTAX, "craftax"), (CRAFTER, "crafter")])


def short(game, steps=150):
    return Scenario(game, (f"max_steps={steps}",)).make()


@pytest.mark.parametrize(("game", "world", "least"), [(CRAFTAX, "craftax", 75), (CRAFTER, "crafter", 65)])
def test_eval_gives_the_score_and_each_rate(fogplan, game, world, least):
    settings = ["--env-arg", "max_steps=1500", *["--env-arg", "pixels=false"] * (game == CRAFTER)]
    report = json.loads(
        fogplan("eval", game, "--world", world, "--episodes", 20, "--workers", 1, "--json", *settings)
    )
    (figures,) = report["achievements"]
    assert len(figures["rates"]) == 22
    assert figures["score"] == pytest.approx(score(np.array(list(figures["rates"].values()))))
    assert least <= figures["score"] and figures["score_low"] < figures["score"] < figures["score_high"]
    causes = {row["cause"].removeprefix("killed by ") for row in report["causes"]}
    assert causes & {"zombie", "arrow", "lack of food", "out of steps"}


@GAMES
def test_eval_prints_the_score(fogplan, game, world):
    said = fogplan("eval", game, "--world", world, "--episodes", 2, "--env-arg", "max_steps=100")
    assert f"Score on {game}: " in said and "collect_wood" in said


@GAMES
def test_run_writes_a_trace_and_its_page(fogplan, tmp_path, game, world):
    trace, page = tmp_path / "run.jsonl", tmp_path / "run.html"
    fogplan("run", game, "--world", world, "--env-arg", "max_steps=60", "--trace", trace, "--html", page)
    reasons = [json.loads(line)["reason"] for line in trace.read_text().splitlines()]
    assert any(each.startswith("chop the tree, to make a table, to make a wood") for each in reasons)
    assert len(Trace.load(trace).episodes) == 1 and "class Player" in page.read_text()


def test_a_collected_episode_of_craftax_replays(collect):
    settings = "--world", "craftax", "--env-arg", "max_steps=80", "--reference-episodes", 1
    dataset = collect(CRAFTAX, 2, *settings, "--keep-failures", "--sentences", "--costs")
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        seen = [env.reset(seed=int(about["seed"]))[0], *(env.step(each)[0] for each in episode.actions)]
        assert np.array_equal(seen, episode.observations) and episode.rewards.sum() > 3


def test_collect_stores_crafters_pixels(collect):
    settings = "--world", "crafter", "--env-arg", "max_steps=30", "--reference-episodes", 1
    images = collect(CRAFTER, 1, *settings, "--keep-failures")[0].observations["image"]
    assert images.shape == (31, 64, 64, 3) and images.std(axis=0).any()


@GAMES
def test_a_batch_and_the_services_give_the_embedded_actions(services, game, world):
    episodes = [list(play(short(game), Agent(world=world), seed)) for seed in (0, 1)]
    with (
        Agent.connect(services.address, world=world) as remote,
        VectorAgent.connect(services.address, 2, world=world) as remote_batch,
    ):
        batch = VectorAgent(2, world=world)
        for steps in zip(*episodes, strict=False):
            seen, actions = [step.observation for step in steps], [step.action for step in steps]
            assert remote.act(seen[0]).action == actions[0]
            assert action_array(batch.act(seen)).tolist() == actions
            assert action_array(remote_batch.act(seen)).tolist() == actions


@GAMES
def test_gymnasiums_vector_environment_needs_no_adapter(game, world):
    envs, agents = gymnasium.make_vec(game, 2, "sync", max_steps=60), VectorAgent(2, world=world)
    obs, returns = envs.reset(seed=0)[0], np.zeros(2)
    for _ in range(121):
        obs, rewards, terminated, truncated, _ = envs.step(action_array(agents.act(obs)))
        agents.finish(terminated | truncated, envs.metadata["autoreset_mode"])
        returns += rewards
    assert returns.min() > 4


def test_the_agent_reads_of_crafters_own_info_only_what_the_image_shows():
    env, agent, blinkered = crafter.Env(seed=0), Agent(world="crafter"), Agent(world="crafter")
    env.reset()
    info = env.step(0)[3]
    for _ in range(100):
        x, y = info["player_pos"]
        window = np.zeros_like(info["semantic"])
        shown = slice(max(x - 4, 0), x + 5), slice(max(y - 3, 0), y + 4)
        window[shown] = info["semantic"][shown]
        action = agent.act(info).action
        assert blinkered.act(info | {"semantic": window, "achievements": None}).action == action
        info = env.step(action)[3]
    assert info["achievements"]["make_wood_pickaxe"]


@pytest.mark.parametrize(("world", "message"), [("craftax", "1345 floats"), ("crafter", "Crafter's `info`")])
def test_pixels_are_refused_with_what_is_expected(world, message):
    with pytest.raises(InvalidInput, match=message):
        Agent(world=world).act(np.zeros((64, 64, 3), np.uint8))


def test_other_recipes_and_tile_numbers_need_only_another_file():
    varied = varied_outcomes(0, 10, 2, "max_steps=1500")
    with variant(0):
        stale = outcomes("crafter", range(2), "max_steps=300")
    assert achievement_figures(varied)["score"] >= 60
    assert achievement_figures(stale)["score"] < 20


@GAMES
def test_a_command_without_the_world_names_it(fogplan, game, world):
    assert f"needs --world {world}" in fogplan("run", game, fails=True)
