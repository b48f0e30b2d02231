import json

import pytest

from fogplan import Trace

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"
HOT_FLOOR = "Fogplan-Mechanics-v0", "--env-arg", "mechanics=hotfloor"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def endings(path):
    """Each episode's seed, and how it ended."""
    trace = Trace.load(path)
    seeds = [step["start"]["seed"] for step in trace.steps() if "start" in step]
    return list(zip(seeds, (episode.summary for episode in trace.episodes), strict=True))


@pytest.mark.parametrize(
    "more", [(), ("--watch", "--delay", 0), pytest.param(("--workers", 2), marks=pytest.mark.slow)]
)
def test_run_writes_a_line_for_each_step(fogplan, folder, more):
    report = fogplan("run", DOOR_KEY, "--episodes", 2, "--noise", 0.3, "--trace", "a.jsonl", "--json", *more)
    lines = [json.loads(line) for line in (folder / "a.jsonl").read_text().splitlines()]
    played = [action for episode in json.loads(report)["episodes"] for action in episode["actions"]]
    assert [line["action"] for line in lines] == played != [line["advised"] for line in lines]
    assert all(line["reason"] and line["trace_format"] == 1 and line["costs"] for line in lines)
    assert endings("a.jsonl") == [(0, "won"), (1, "won")]


def test_replay_writes_the_page_that_run_does(fogplan, folder):
    fogplan("run", DOOR_KEY, "--trace", "a.jsonl", "--html", "direct.html")
    assert fogplan("replay", "a.jsonl") == "Wrote a.html, with 1 episode.\n"
    assert (folder / "a.html").read_bytes() == (folder / "direct.html").read_bytes()
    assert "2 episodes" in fogplan("replay", "a.jsonl", "a.jsonl", "--html", "both.html")


def test_run_names_the_killer(fogplan):
    assert "killed by red floor at (" in fogplan("run", *HOT_FLOOR)


def test_eval_keeps_lost_episodes_up_to_a_number_for_each_cause(fogplan, folder):
    command = "eval", *HOT_FLOOR, "--episodes", 12, "--workers", 1, "--json"
    failures = json.loads(fogplan(*command))["failures"]
    kept = fogplan(*command, "--trace", "lost.jsonl", "--html", "lost.html", "--traces-per-cause", 3)
    assert json.loads(kept)["failures"] == failures and 3 < len(failures) < 12
    assert endings("lost.jsonl") == [(each["seed"], "killed by red floor") for each in failures[:3]]
    assert (folder / "lost.html").exists()


def test_killers_of_one_type_are_one_cause_whatever_their_colours(fogplan, folder):
    (folder / "world.toml").write_text("types = { spikes = 30 }\ntiles.spikes.walkable = true")
    level = "Fogplan-Mechanics-v0", "--env-arg", "mechanics=spikes", "--world", "world.toml"
    fogplan("eval", *level, "--episodes", 10, "--trace", "lost.jsonl", "--traces-per-cause", 2)
    assert len({summary for _, summary in endings("lost.jsonl")}) == len(endings("lost.jsonl")) == 2


def test_learn_keeps_lost_episodes_and_learns_the_same(fogplan, folder):
    command = "learn", *HOT_FLOOR, "--episodes", 4, "--trials", 2
    fogplan(*command, "--out", "plain.toml")
    fogplan(*command, "--out", "traced.toml", "--trace", "lost.jsonl")
    assert (folder / "plain.toml").read_text() == (folder / "traced.toml").read_text()
    assert endings("lost.jsonl")[0] == (0, "ended on entering the red floor")


@pytest.mark.parametrize("flag", ["--trace", "--html"])
@pytest.mark.parametrize("command", [("run",), ("eval", "--episodes", 1), ("learn", "--out", "world.toml")])
def test_an_existing_file_is_kept(fogplan, folder, command, flag):
    (folder / "mine").write_text("mine")
    assert "--overwrite" in fogplan(*command, DOOR_KEY, flag, "mine", fails=True)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("mine", "mine")]


def test_no_output_replaces_another_file_of_the_command(fogplan, folder):
    assert "another" in fogplan("run", DOOR_KEY, "--trace", "a", "--html", "./a", fails=True)
    fogplan("run", DOOR_KEY, "--trace", "a.html")
    assert "another" in fogplan("replay", "a.html", "--overwrite", fails=True)
    assert endings("a.html") == [(0, "won")]


def test_replay_refuses_a_foreign_or_missing_file_and_writes_nothing(fogplan, folder):
    (folder / "eval.json").write_text(fogplan("run", DOOR_KEY, "--json"))
    assert "eval.json, line 1: not a fogplan trace" in fogplan("replay", "eval.json", fails=True)
    assert "absent.jsonl" in fogplan("replay", "absent.jsonl", fails=True)
    assert "folder" in fogplan("replay", ".", fails=True)
    assert not list(folder.glob("*.html"))
