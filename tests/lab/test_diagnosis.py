"""`eval`'s output names the mistake in a world file."""

import json
import re

import gymnasium as gym
import pytest
from gymnasium.wrappers import TransformObservation
from minigrid.wrappers import FullyObsWrapper

from fogplan_lab.episode import Outcome
from fogplan_lab.evaluation import Evaluation, Record
from fogplan_lab.evaluation.causes import losses_by_cause
from fogplan_lab.mechanics import course
from fogplan_lab.scenario import Scenario


def viewed(mechanics, full=False, transposed=False):
    env = FullyObsWrapper(course(mechanics)) if full else course(mechanics)
    if transposed:
        return TransformObservation(env, lambda seen: seen | {"image": seen["image"].swapaxes(0, 1)}, None)
    return env


@pytest.fixture
def evaluate(fogplan, tmp_path):
    """Evaluates a mechanic under its true world file, with `right` replaced by `wrong`."""

    def run(mechanics, right="", wrong="", *arguments, fails=False):
        text = str(course(mechanics).truth)
        assert right in text
        (tmp_path / "world.toml").write_text(text.replace(right, wrong, 1))
        level = (
            "Fogplan-Viewed-v0",
            "--env-arg",
            f"mechanics={mechanics}",
            "--env-arg",
            "max_episode_steps=150",
        )
        settings = "--world", tmp_path / "world.toml", "--episodes", 6, "--workers", 1
        return fogplan("eval", *level, *settings, *arguments, fails=fails)

    return run


@pytest.fixture(scope="module", autouse=True)
def registered():
    gym.register("Fogplan-Viewed-v0", viewed)
    yield
    del gym.registry["Fogplan-Viewed-v0"]


@pytest.mark.parametrize("mechanics", ["tool", "spikes", "compass"])
def test_a_true_file_gets_the_table_alone(evaluate, mechanics):
    assert len(evaluate(mechanics).splitlines()) == 2


def test_a_wrong_tool_that_is_absent(evaluate):
    said = evaluate("tool", 'holding = "pickaxe"', 'holding = "key"')
    assert re.search(
        "learned that toggling a rock while holding a pickaxe.*the world says.*holding a key", said
    )


def test_a_wrong_tool_that_is_tried(evaluate):
    said = evaluate("pebble+tool", 'holding = "pickaxe"', 'holding = "pebble"')
    assert re.search(
        "did nothing at the rock, with the pebble in hand; the world says.*holding a pebble", said
    )


def test_a_missing_deadly(evaluate):
    report = json.loads(evaluate("spikes", "deadly = true", "walkable = true", "--json"))
    (cause,), (misprediction,), failures = report["causes"], report["mispredictions"], report["failures"]
    assert (cause["cause"], cause["episodes"], cause["seed"]) == (
        "killed by spikes",
        len(failures),
        failures[0]["seed"],
    )
    assert re.fullmatch("entering the spikes .* not mark it `deadly`", misprediction["misprediction"])
    assert misprediction["misprediction"] in evaluate("spikes", "deadly = true", "walkable = true")


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("transposed", "right"), [(False, "x y"), (True, "row column")])
def test_a_wrong_axis(evaluate, full, transposed, right):
    """A partial view that is transposed is refused, and a full one is mispredicted."""
    wrong = "" if transposed else 'encoding = { axes = "row column" }\n'
    view = "--env-arg", f"full={full}", "--env-arg", f"transposed={transposed}"
    assert f'With encoding.axes = "{right}", ' in evaluate("pebble", "", wrong, *view, fails=not full)


def test_compass_moves_on_a_reversed_axis(evaluate):
    said = evaluate("compass", '"south", "west", "north"', '"north", "west", "south"')
    assert 'With actions = ["east", "south", "west", "north", ' in said


def test_causes_are_grouped_across_colours_and_keep_a_colour_that_all_share():
    causes = "killed by red floor", "killed by red ball", "killed by blue ball", "killed by red floor", ""
    outcomes = [Outcome(seed, ending="the level ended it", cause=cause) for seed, cause in enumerate(causes)]
    records = [Record(0, each, None) for each in (*outcomes, Outcome(5, success=True, cause="won"))]
    rows = losses_by_cause(Evaluation((Scenario("Any-v0"),), 6), records)
    assert [(row["cause"], row["episodes"], row["seed"]) for row in rows] == [
        ("killed by ball", 2, 1),
        ("killed by red floor", 2, 0),
        ("the level ended it", 1, 4),
    ]
