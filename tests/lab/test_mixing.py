"""Work that was done under other conditions is never joined, and a mishap loses none."""

import json
import os
import signal
import subprocess
import sys
import time

import minari
import pytest

from fogplan import Agent, FogplanError
from fogplan_core.errors import RankerUnavailable
from fogplan_lab.episode import run_episode
from fogplan_lab.origin.ranker import with_ranker
from fogplan_lab.servers import FOGPLAN, cluster
from fogplan_ranker.checkpoint import save_checkpoint
from fogplan_ranker.load import checkpoint_named, load_ranker
from lab.datasets import LOCAL, assert_replays, contents
from playing import make

MAZE, DOOR_KEY, MINE = "BabyAI-GoToObjMaze-v0", "MiniGrid-DoorKey-5x5-v0", "changing:Changing-v0"
LEVEL = """
import os
import gymnasium
from minigrid.envs import EmptyEnv
from minigrid.wrappers import ImgObsWrapper
from prizes import PRIZE

class Level(EmptyEnv):
    def __init__(self, size):
        super().__init__(size=size + 0 + int(os.environ.get("MORE_CELLS", 0)), agent_start_pos=None)

    def reset(self, *, seed=None, options=None):
        self.bonus = int(os.environ.get("BONUS", 0)) if seed == 11 else 0
        return super().reset(seed=seed)

    def _reward(self):
        return PRIZE + self.bonus

gymnasium.register("Changing-v0", "changing:Level", kwargs={"size": 12})
gymnasium.register("Bare-v0", lambda: ImgObsWrapper(Level(6)))
"""


@pytest.fixture
def user(tmp_path, monkeypatch, fogplan):
    """Runs the command with the user's modules loaded anew, as another process would."""
    (tmp_path / "changing.py").write_text(LEVEL)
    (tmp_path / "prizes.py").write_text("PRIZE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("FOGPLAN_WORKERS", "1")

    def run(*arguments, **options):
        for name in ("changing", "prizes"):
            sys.modules.pop(name, None)
        return fogplan(*arguments, **options)

    return run


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


CHANGES = {
    "registration": lambda folder, _: edit(folder / "changing.py", '"size": 12', '"size": 9'),
    "code": lambda folder, _: edit(folder / "changing.py", "+ 0", "+ 1"),
    "imported code": lambda folder, _: edit(folder / "prizes.py", "1", "2"),
    "behaviour": lambda _, patch: patch.setenv("MORE_CELLS", "1"),
}
COLLECT = "collect", MINE, "--episodes", 32, "--dataset", "set-v0"
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*Overriding environment")]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_environment_is_neither_resumed_nor_merged(user, datasets, tmp_path, monkeypatch, change):
    evaluate = "eval", MINE, "--episodes", 2, "--json", "--shards", 2, "--shard"
    user(*COLLECT, "--shards", 2, "--shard", 0)
    (tmp_path / "0.json").write_text(user(*evaluate, 0))
    CHANGES[change](tmp_path, monkeypatch)
    (tmp_path / "1.json").write_text(user(*evaluate, 1))

    named = f"{MINE} {change.split()[-1]}"
    assert named in user("eval", "--merge", tmp_path / "0.json", tmp_path / "1.json", fails=True)
    assert named in user(*COLLECT, "--shards", 2, "--shard", 1, fails=True)
    assert named in user(*COLLECT, fails=True)
    user(*COLLECT, "--overwrite")
    assert_replays(minari.load_dataset("set-v0"))


def test_a_change_that_shows_on_one_seed_is_found(user, datasets, monkeypatch):
    user(*COLLECT, "--shards", 2, "--shard", 0)
    monkeypatch.setenv("BONUS", "1")
    assert "seed 11" in user(*COLLECT, fails=True)
    user(*COLLECT, "--overwrite")
    assert_replays(minari.load_dataset("set-v0"))


def test_an_environment_that_ignores_its_seed_still_merges(user, datasets, tmp_path):
    edit(tmp_path / "changing.py", "reset(seed=seed)", "reset()")
    user(*COLLECT, "--shards", 2, "--shard", 0)
    assert "32 episodes" in user(*COLLECT)


def test_an_image_alone_needs_a_mission_and_is_then_stored(user, datasets):
    command = "collect", "changing:Bare-v0", "--episodes", 2, "--dataset", "set-v0"
    assert "mission" in user(*command, fails=True)
    assert "image alone" in user(*command, "--view", "pixels", fails=True)
    user(*command, "--mission", "go to the goal")
    assert minari.load_dataset("set-v0")[0].observations.shape[1:] == (7, 7, 3)


@pytest.mark.parametrize("running", [(), ("--shards", "2", "--shard", "0")])
def test_a_running_collection_is_left_alone(collect, datasets, running):
    command = [*FOGPLAN, "collect", DOOR_KEY, "--dataset", "demos/set-v0", "--workers", "1", *running]
    with subprocess.Popen([*command, "--episodes", "1000000"]) as run:
        try:
            while run.poll() is None and not list(datasets.glob(".fogplan/parts/*/0.npz")):
                time.sleep(0.02)
            run.send_signal(signal.SIGSTOP)
            shard = "--shards", 2, "--shard", 1
            assert "another run" in collect(LOCAL, 32, *shard, "--overwrite", fails=True)
            assert "another run" in collect(LOCAL, 32, "--overwrite", fails=True)
            assert "another run" in collect(DOOR_KEY, 32, fails=True)
            assert collect(DOOR_KEY, 32, *shard, fails=not running)
        finally:
            run.kill()
    assert_replays(collect(DOOR_KEY, 32))


@pytest.mark.parametrize("change", ["ranker", "BABYAI_DONE_ACTIONS", "fogplan version"])
def test_shards_of_another_agent_are_not_merged(fogplan, tmp_path, change):
    def shard(number, **variables):
        command = *FOGPLAN, "eval", MAZE, "--episodes", "2", "--ranker", tmp_path / "model", "--json"
        with (tmp_path / f"{number}.json").open("w") as file:
            arguments = *command, "--shards", "2", "--shard", str(number)
            subprocess.run(arguments, stdout=file, env=os.environ | variables, check=True)
        return file.name

    model = checkpoint_named("learned")
    save_checkpoint(model, tmp_path / "model")
    first = shard(0)
    if change == "ranker":
        save_checkpoint(
            type(model)(model.size, {name: 2 * each for name, each in model.weights.items()}),
            tmp_path / "model",
        )
    (tmp_path / "fogplan-9.dist-info").mkdir()
    (tmp_path / "fogplan-9.dist-info" / "METADATA").write_text("Name: fogplan\nVersion: 9\n")
    variables = {"BABYAI_DONE_ACTIONS": {change: "1"}, "fogplan version": {"PYTHONPATH": str(tmp_path)}}
    assert change in fogplan("eval", "--merge", first, shard(1, **variables.get(change, {})), fails=True)


def test_the_frontier_score_is_not_mixed_into_a_remote_job(fogplan, collect, monkeypatch):
    with cluster() as servers:
        remote = "--connect", servers.address
        collect(MAZE, 32, *remote, "--shards", 2, "--shard", 0)
        (ranker,) = servers.rankers
        ranker.stop()
        with monkeypatch.context() as patch:
            patch.setattr("fogplan_lab.origin.ranker._PAUSES", (), raising=False)
            assert "no ranker" in collect(MAZE, 32, *remote, fails=True)
            assert "no ranker" in fogplan("eval", MAZE, "--episodes", 1, *remote, fails=True)
        episode = json.loads(fogplan("run", MAZE, "--json", *remote))["episodes"][0]
        assert episode["success"] and episode["ranker_fallbacks"] > 0
        ranker.start()
        ranker.wait()
        assert contents(collect(MAZE, 32, *remote)) == contents(collect(MAZE, 32, name="local-v0"))


def test_an_episode_that_loses_its_ranker_is_played_again_and_another_ranker_is_refused():
    class FailsOnce:
        calls = 0

        def score(self, *arguments):
            self.calls += 1
            if self.calls == 2:
                raise RankerUnavailable
            return learned.score(*arguments)

    def play(ranker):
        return lambda watch: run_episode(make(MAZE), Agent(ranker), 1, watch=watch)

    learned = load_ranker("learned")
    assert play(FailsOnce())(None).ranker_fallbacks == 1
    again = with_ranker(learned.version, play(FailsOnce()))
    assert (again.ranker_fallbacks, again.actions) == (0, play(learned)(None).actions)
    with pytest.raises(FogplanError, match="frontier answered"):
        with_ranker(learned.version, play("frontier"))


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:999], lambda data: data[::-1]])
def test_a_damaged_part_is_recorded_again(collect, datasets, damage):
    collect(LOCAL, 48, "--shards", 2, "--shard", 0)
    first, third = sorted(datasets.glob(".fogplan/parts/*/*.npz"))
    third.write_bytes(first.read_bytes())
    first.write_bytes(damage(first.read_bytes()))
    assert contents(collect(LOCAL, 48)) == contents(collect(LOCAL, 48, name="whole-v0"))


@pytest.mark.parametrize("room", [2_000, 50_000])
def test_a_full_disk_gets_one_line_and_the_run_resumes(collect, datasets, room):
    collect(LOCAL, 2)
    command = [*FOGPLAN, "collect", LOCAL, "--episodes", "16", "--dataset", "demos/set-v0", "--overwrite"]
    # Not by `preexec_fn`, whose fork would run the handlers of any gRPC in this process.
    done = subprocess.run(["prlimit", f"--fsize={room}", *command], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "File too large" in done.stderr
    assert len(minari.load_dataset("demos/set-v0")) == 2
    assert len(collect(LOCAL, 16, "--overwrite")) == 16
