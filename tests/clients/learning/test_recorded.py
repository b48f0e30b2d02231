"""Learning from recorded episodes, and the report."""

import pickle
from types import SimpleNamespace

import pytest

from fogplan import Agent, InvalidInput, World, learn, learn_from
from fogplan_core.world.rows import Rule
from fogplan_lab.mechanics import course
from playing import Episode, make

TOOL = "Fogplan-Mechanics-v0", "--env-arg", "mechanics=tool"


def recorded(env, world, seeds):
    """Demonstrations, as columns."""
    for seed in seeds:
        agent, seen, actions, rewards, terminated = (
            Agent(world=world),
            [env.reset(seed=seed)[0]],
            [],
            [],
            False,
        )
        while not terminated:
            actions.append(agent.act(seen[-1]).action)
            observation, reward, terminated, _, _ = env.step(actions[-1])
            seen.append(observation)
            rewards.append(reward)
        ends = [False] * (len(actions) - 1)
        yield SimpleNamespace(
            observations=seen,
            actions=actions,
            rewards=rewards,
            terminations=[*ends, True],
            truncations=[*ends, False],
        )


def test_demonstrations_teach_the_rules_that_they_use():
    env = course("curtain+ice")
    world = learn_from(recorded(env, env.truth, range(10)))
    assert set(world.declared.rules) == {
        Rule("toggle", "type20", becomes="empty"),
        Rule("enter", "type27", slides=True),
    }
    assert world.report.verdicts == (True,) * 10 and world.report.predicted_share == 1
    assert all(Episode(env, Agent(world=world), seed).won for seed in range(100, 110))


def test_one_sighting_is_reported_and_not_saved():
    env = course("curtain")
    world = learn_from(recorded(env, env.truth, [0]))
    assert world == World() and world.report.guesses == (
        "toggling a type20 turns it into nothing (seen once)",
    )
    assert world.report.predicted_share is None and "went as described" not in str(world.report)


def test_an_action_that_never_showed_an_effect_gets_no_name():
    assert learn(course("compass")).parts.actions == (
        "east",
        "south",
        "west",
        "north",
        "nothing",
        "toggle",
        "nothing",
    )


def test_a_learned_world_is_a_world_like_any_other():
    world = learn(make("MiniGrid-Empty-5x5-v0"), 5)
    assert "went as described" in str(world.report)
    assert pickle.loads(pickle.dumps(world)) == world == World() and hash(world) == hash(World())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [0]}, r"episodes\[0\].actions: there are \d+, which the other columns"),
        ({"observations": 3}, r"episodes\[0\].observation"),
        (dict.fromkeys(["observations", "actions", "rewards", "terminations", "truncations"], ()), "no step"),
    ],
)
def test_a_bad_episode_is_named(change, message):
    (episode,) = recorded(course("grass"), course("grass").truth, [0])
    with pytest.raises(InvalidInput, match=message):
        learn_from([SimpleNamespace(**vars(episode) | change)])


def test_the_command_learns_from_a_dataset(fogplan, datasets, tmp_path):
    course("tool").truth.save(tmp_path / "truth.toml")
    fogplan(
        "collect",
        *TOOL,
        "--world",
        tmp_path / "truth.toml",
        "--episodes",
        12,
        "--noise",
        0.3,
        "--dataset",
        "tool-v0",
        "--workers",
        1,
    )
    report = fogplan("learn", "--dataset", "tool-v0", "--out", tmp_path / "learned.toml")
    assert "Read 12 episodes, of which 12 were won" in report and "type23 tiles can be carried" in report
    assert all(
        Episode(course("tool"), Agent(world=tmp_path / "learned.toml"), seed).won for seed in range(100, 110)
    )


def test_the_command_takes_an_environment_or_a_dataset(fogplan, datasets, tmp_path):
    out = "--out", tmp_path / "learned.toml"
    assert "or --dataset" in fogplan("learn", *out, fails=True)
    assert "leave out ENV" in fogplan("learn", *TOOL, "--dataset", "tool-v0", *out, fails=True)
    assert "missing-v0" in fogplan("learn", "--dataset", "missing-v0", *out, fails=True)
    assert not out[1].exists()
