import csv
import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from itertools import takewhile

import pytest
import typer
from PIL import Image

from fogplan import Agent, ExpertWrapper, VectorAgent
from fogplan_cli.main import app
from fogplan_lab.bench import ways
from fogplan_lab.bench.replay import record, rows_of
from fogplan_lab.servers import SERVE, Server, cluster
from fogplan_lab.shock_table import ENVIRONMENTS
from fogplan_lab.shocks import SHOCKS
from manual import ROOT, prose
from playing import Episode, make

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
COMMANDS = typer.main.get_command(app).commands


def untimed(report):
    rows = [*report["environments"], report["total"]]
    return [{k: v for k, v in row.items() if not k.endswith(("_us", "_ms"))} for row in rows], report[
        "failures"
    ]


def test_help_imports_nothing_heavy():
    code = "import sys, fogplan_cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "numba", "torch", "grpc", "gymnasium", "rich"} & set(loaded.split())


def test_every_option_is_a_variable(fogplan, monkeypatch):
    for name in ("run", "eval", "shocks", "collect", "bench"):
        for parameter in COMMANDS[name].params:
            if parameter.opts[0].startswith("--"):
                assert "FOGPLAN_" + parameter.opts[0][2:].upper().replace("-", "_") in parameter.envvar
    monkeypatch.setenv("FOGPLAN_SEED", "7")
    (episode,) = json.loads(fogplan("run", DOOR_KEY.lower(), "--json"))["episodes"]
    assert episode["seed"] == 7 and episode["success"] and len(episode["actions"]) == episode["steps"]


@pytest.mark.parametrize("address", ["127.0.0.1:50052", "50052", "[::1]:1;[::1]:2", "unix:/run/ranker"])
def test_a_planners_addresses_are_not_taken_for_a_model_or_a_switch(fogplan, monkeypatch, address):
    monkeypatch.setenv("FOGPLAN_RANKER", address)
    monkeypatch.setenv("FOGPLAN_MONITOR", address)
    assert "1 of 1 solved" in fogplan("run", DOOR_KEY)


@pytest.mark.slow
def test_the_ranker_variable_names_the_same_model_to_a_server():
    variables = {"FOGPLAN_RANKER": "frontier", "FOGPLAN_MONITOR": "1"}
    with Server([*SERVE, "--listen", "0", "--workers", "1"], variables) as server:
        episode = Episode(make("MiniGrid-FourRooms-v0"), Agent.connect(server.wait().address))
    assert {(each.ranker, each.ranker_fallback) for each in episode.decisions if each.ranker} == {
        ("frontier", False)
    }


@pytest.mark.slow
def test_servers_play_the_same_episode(fogplan):
    def actions(*arguments):
        return json.loads(fogplan("run", DOOR_KEY, "--json", *arguments))["episodes"][0]["actions"]

    with cluster() as servers:
        assert actions("--connect", servers.address, "--watch") == actions()
        with ExpertWrapper(make(DOOR_KEY), connect=servers.address) as env:
            assert env.reset(seed=0)[1]["expert_action"] == actions()[0]
        assert "server's" in fogplan(
            "run", DOOR_KEY, "--connect", servers.address, "--no-monitor", fails=True
        )


def test_watching_shows_the_fog_lift(fogplan, tmp_path):
    shown = fogplan("run", DOOR_KEY, "--shock", "fragile-key", "--watch", "--gif", tmp_path / "run.gif")
    first, *_, last = (frame.count("??") for frame in shown.split("belief")[1:])
    assert first > last and "best candidates" in shown and "divergence at step" in shown
    assert "in hand: yellow key" in shown and "won, reward 0.9" in shown
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames > 10


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("run MiniGrid-DorKey-8x8-v0", "did you mean MiniGrid-DoorKey-8x8-v0"),
        ("run CartPole-v1", "no MiniGrid or BabyAI id"),
        ("run nowhere:Thing-v0", "PYTHONPATH"),
        ("run MiniGrid-WFC-MazeSimple-v0", "--wfc-patterns"),
        ("eval *WFC*", "--wfc-patterns"),
        ("run MiniGrid-WFC-MazeSimple-v0 --wfc-patterns nowhere", "SimpleMaze.png"),
        (f"run {DOOR_KEY} --env-arg colour=red", "colour"),
        (f"run {DOOR_KEY} --env-arg agent_view_size=4", "agent_view_size=4"),
        (f"run {DOOR_KEY} --env-arg size=2", "size=2"),
        (f"run {DOOR_KEY} --episodes 0", "--episodes"),
        (f"run {DOOR_KEY} --mission 'eat the key'", "'eat'"),
        (f"run {DOOR_KEY} --ranker oracle", "oracle"),
        (f"run {DOOR_KEY} --gif nowhere/run.gif", "nowhere"),
        (f"run {DOOR_KEY} --gif run.mp4", ".webp"),
        (f"eval {DOOR_KEY} --shards 2 --shard 2", "shard"),
        ("eval --merge nowhere.json", "nowhere.json"),
        ("bench nothing", "'nothing'"),
    ],
)
def test_bad_input_gets_one_line(fogplan, arguments, named):
    assert named in fogplan(*shlex.split(arguments), fails=True)


def test_wfc_levels_run_from_the_users_images(fogplan, tmp_path):
    pattern = Image.new("RGB", (4, 4), "white")
    pattern.putpixel((1, 1), (0, 0, 0))
    pattern.save(tmp_path / "SimpleMaze.png")
    arguments = "--wfc-patterns", tmp_path, "--env-arg", "size=9"
    assert "1 of 1 solved" in fogplan("run", "MiniGrid-WFC-MazeSimple-v0", *arguments)


@pytest.mark.slow
def test_shards_on_workers_merge_into_the_whole(fogplan, tmp_path, monkeypatch):
    command = "eval", "babyai-gotolocal-v0,*-2Dlhb-v0", "--seed", 3, "--episodes", 6, "--bot", "--json"
    whole = json.loads(fogplan(*command, "--workers", 2))
    paths = [tmp_path / f"{shard}.json" for shard in range(3)]
    for shard, path in enumerate(paths):
        monkeypatch.setenv("JOB_COMPLETION_INDEX", str(shard))
        path.write_text(fogplan(*command, "--shards", 3, "--workers", 1))
    assert untimed(json.loads(fogplan("eval", "--merge", *paths, "--json"))) == untimed(whole)
    assert "missing" in fogplan("eval", "--merge", *paths[1:], fails=True)

    local, maze = whole["environments"]
    assert local["step_ratio"] == pytest.approx(local["steps"] / local["bot_steps"])
    assert (maze["unsolvable"], maze["success"], maze["bot_success"]) == (1, 1, None)


def test_a_failure_is_printed_as_the_command_that_replays_it(fogplan):
    settings = "--shock", "jammed-door", "--no-monitor", "--env-arg", "max_steps=40", "--seed", 5
    *_, line = fogplan("eval", "Fogplan-TwoRoutes-v0", "--episodes", 1, *settings).splitlines()
    (episode,) = json.loads(fogplan(*shlex.split(line, comments=True)[1:], "--json"))["episodes"]
    assert (episode["seed"], episode["steps"], episode["ending"]) == (5, 40, "out of steps")


def test_csv_has_a_row_for_each_environment(fogplan):
    table = fogplan("eval", "*DoorKey-?x?*", "--episodes", 2, "--csv", "--workers", 1)
    assert [row["success"] for row in csv.DictReader(table.splitlines())] == ["1.0"] * 3


def test_the_shock_table_sets_naive_beside_monitored(fogplan):
    assert ENVIRONMENTS.keys() == SHOCKS.keys()
    (row,) = json.loads(fogplan("shocks", "Jammed Door", "--episodes", 3, "--json"))["shocks"]
    assert (row["naive"], row["monitored"], row["struck"], row["reported"]) == (0, 1, 3, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "episodes", "figure"),
    [
        ("step", 2, "ratio_to_bot"),
        ("scale", 1, "ratio_to_smallest"),
        ("vector", 4, "ratio"),
        ("start", 1, "seconds"),
        ("collect", 4, "speedup"),
        ("teach", 20, "steps"),
        ("peek", 5, "steps"),
        ("ways", 3, "PlanBatch"),
        ("exploration", 3, "full_sight"),
    ],
)
def test_each_benchmark_measures_something(fogplan, section, episodes, figure):
    report = fogplan("bench", section, "--episodes", episodes, "--env", "BabyAI-GoToLocal-v0", "--json")
    assert min(row[figure] for row in json.loads(report)[section]) > 0


@pytest.mark.slow
@pytest.mark.parametrize("case", ways.CASES, ids=lambda case: case.scenario.command_line())
def test_each_world_of_the_benchmark_of_interfaces_can_be_replayed(case):
    level = case.scenario.make().unwrapped
    options = {"world": getattr(level, "truth", None), "costs": case.costs}
    frames, agent = record(case.scenario, VectorAgent(2, **options), 4, 0), Agent(**options)
    for frame in takewhile(lambda frame: frame is frames[0] or not frame.first[1], frames):
        assert agent.act(rows_of(frame.obs, 1)).action == frame.actions[1]


def test_the_version_and_short_help(fogplan):
    assert fogplan("--version") == f"fogplan {version('fogplan')}\n"
    for command in ("", *COMMANDS):
        assert fogplan(*command.split(), "-h") == fogplan(*command.split(), "--help") != ""


def test_environments_are_listed(fogplan):
    assert {DOOR_KEY, "BabyAI-BossLevel-v0", "Fogplan-Maze-v0"} < set(fogplan("envs").split())
    assert json.loads(fogplan("envs", "*doorkey-8*", "--json")) == [DOOR_KEY]


def test_every_option_that_the_manual_names_exists(fogplan):
    known = set(re.findall(r"--[a-z][\w-]+", " ".join(fogplan(name, "--help") for name in COMMANDS)))
    of_other_programs = {"--build-arg", "--scale"}
    spans = [span for page in ROOT.glob("docs/**/*.md") for span in re.findall(r"`[^`]+`", prose(page))]
    named = {flag for span in spans for flag in re.findall(r"--[a-z][\w-]+", span)}
    assert len(named) > 30 and named - known == of_other_programs


@pytest.mark.slow
def test_run_plays_the_same_on_workers(fogplan):
    alone, shared = (
        [each["actions"] for each in json.loads(fogplan(*command, "--json"))["episodes"]]
        for command in (("run", DOOR_KEY, "--episodes", 3, "--workers", workers) for workers in (1, 2))
    )
    assert alone == shared and len(alone) == 3


@pytest.mark.parametrize("ending", ["gif", "PNG", "webp"])
def test_a_picture_has_the_format_of_its_ending_and_a_frame_after_the_last_step(fogplan, tmp_path, ending):
    path = tmp_path / f"run.{ending}"
    (episode,) = json.loads(fogplan("run", "MiniGrid-Empty-5x5-v0", "--gif", path, "--json"))["episodes"]
    with Image.open(path) as animation:
        assert (animation.format, animation.n_frames) == (ending.upper(), episode["steps"] + 1)
