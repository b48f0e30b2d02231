"""Worlds that nobody has described."""

import gymnasium as gym
import pytest
from gymnasium.wrappers import TransformObservation

from fogplan import Abstention, Agent, VectorAgent, World, action_array, learn
from fogplan.learning.experimenter import Experimenter
from fogplan.learning.recording import play
from fogplan_lab.mechanics import MECHANICS, course
from fogplan_lab.shocks import DroppedActions
from fogplan_lab.worlds import from_picture
from playing import Episode, make

FRESH = range(1000, 1020)


def results(env, world):
    played = [play(env, Agent(world=world), seed) for seed in FRESH]
    return sum(each.won for each in played), sum(each.steps for each in played)


@pytest.mark.parametrize("name", ["curtain", "lever", "tool", "pebble", "oneusekey"])
def test_a_plain_agent_finds_a_harmless_mechanic_out_in_one_episode(name):
    assert [seed for seed in range(10) if not Episode(course(name), seed=seed).won] == []


def test_a_plain_agent_enters_no_unknown_tile_and_says_how_to_go_on():
    episode = Episode(course("spikes"))
    assert not episode.steps[-1].terminated and "experiment=True" in episode.last.reason


@pytest.mark.slow
@pytest.mark.parametrize("name", MECHANICS)
def test_the_saved_file_wins_other_layouts_nearly_as_fast_as_the_truth(name, tmp_path):
    env = course(name)
    learn(env, episodes=20, seed=0).save(tmp_path / "learned.toml")
    won, steps = results(env, World.load(tmp_path / "learned.toml"))
    assert won >= 19 and steps <= 1.2 * results(env, env.truth)[1]


# DroppedActions itself speaks MiniGrid's numbering, so it cannot wrap a world with another.
@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(MECHANICS) - {"renumbered", "abridged", "compass"}))
def test_it_survives_one_action_in_ten_being_dropped(name):
    env = DroppedActions(course(name), chance=0.1)
    assert results(env, learn(env, episodes=20, seed=0))[0] >= 18


@pytest.mark.parametrize("name", ["spikes", "hotfloor"])
@pytest.mark.parametrize("seed", [0, 100, 200])
def test_a_hazard_kills_at_most_twice(name, seed):
    assert (
        sum(each.is_terminated and not each.won for each in Experimenter(course(name)).train(20, seed)) <= 2
    )


@pytest.mark.parametrize(
    "level",
    [
        "MiniGrid-DoorKey-8x8-v0",
        "MiniGrid-Fetch-8x8-N3-v0",
        "MiniGrid-LavaCrossingS9N2-v0",
        "BabyAI-BossLevel-v0",
        "MiniGrid-ObstructedMaze-1Dlhb-v0",
    ],
)
def test_nothing_is_learned_and_no_action_changes_where_the_usual_rules_hold(level):
    env = make(level)
    assert learn(env, episodes=8) == World()
    for seed in range(25):
        assert Episode(env, Agent(experiment=True), seed).actions == Episode(env, seed=seed).actions


def test_a_rule_that_was_too_wide_is_narrowed():
    agent, env = Agent(world=World(types={"pickaxe": 23, "rock": 24}), experiment=True), course("tool")

    def rules_for_rocks():
        return [str(row) for row in agent.belief.ledger.rules if "rock" in str(row)]

    # An expert never toggles the rock empty-handed, so watching one shows no need for the pickaxe.
    executed = None
    for step in Episode(env, Agent(world=env.truth)).steps:
        agent.act(step.observation, executed_action=executed)
        executed = step.action
    assert rules_for_rocks() == ["toggling a rock turns it into nothing"]
    assert play(env, agent, 1).won
    assert rules_for_rocks() == ["toggling a rock while holding a pickaxe turns it into nothing"]


def test_the_command_writes_a_file_and_reports_on_it(fogplan, tmp_path):
    out = tmp_path / "lever.toml"
    report = fogplan(
        "learn", "Fogplan-Mechanics-v0", "--env-arg", "mechanics=lever", "--episodes", 6, "--out", out
    )
    assert (
        "into an open door (seen" in report and "predicts 100%" in report and "wins 20 of 20 fresh" in report
    )
    assert Episode(course("lever"), Agent(world=out), 77).won


def test_a_world_that_names_only_types_still_has_its_actions_tried():
    env = course("abridged")
    assert learn(env, world=World(types={"gem": 11})).parts.actions == env.truth.parts.actions


@pytest.mark.parametrize(("told", "rewarded"), [(True, False), (False, True), (True, True)])
def test_a_vector_learns_what_kills_under_the_default_autoreset(told, rewarded):
    envs = gym.make_vec("Fogplan-Mechanics-v0", 2, "sync", mechanics="spikes")
    agents, (obs, _), reward, deaths = VectorAgent(2, experiment=True), envs.reset(seed=0), None, 0
    for _ in range(300):
        actions = action_array(agents.act(obs, reward=reward if rewarded else None))
        obs, reward, terminated, truncated, _ = envs.step(actions)
        deaths += (terminated & (reward <= 0)).sum()
        if told:
            agents.end_episode(obs, reward, terminated, truncated)
        agents.finish(terminated | truncated, envs.metadata["autoreset_mode"], keep_rules=True)
    assert 0 < deaths <= 2


def test_a_foretold_win_that_does_not_come_is_neither_a_met_goal_nor_a_new_episode():
    wrong = World(rules=[{"on": "toggle", "tile": "key", "becomes": "ball", "ends": "won"}])
    env = from_picture("####### #>.k#G# #######")
    placeholder = TransformObservation(env, lambda seen: seen | {"mission": "level 1"}, None)
    episode = Episode(placeholder, Agent(world=wrong, experiment=True))
    assert not episode.steps[-1].truncated
    assert Abstention.GOAL_MET not in {decision.abstention for decision in episode.decisions}
    assert "a new episode has begun" not in {found.detail for found in episode.divergences}
