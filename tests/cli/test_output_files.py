"""No output replaces a file unasked, and no failed write damages one."""

import os
import resource
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fogplan import Agent, World, save_belief
from fogplan_lab.worlds import from_picture

NOTES = '# written by hand\ntiles = { "red floor" = { deadly = true } }\n'
WORLD = World(goal="get to the goal")
EMPTY = "MiniGrid-Empty-5x5-v0"
BRIEFLY = "--episodes", 1, "--trials", 2


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def played():
    agent = Agent(explain=True)
    env = from_picture("##### #>.G# #####")
    return env, agent, agent.act(env.reset(seed=0)[0])


def belief_writer():
    belief = played()[1].belief
    return lambda path: save_belief(belief, path)


def animation_writer():
    from fogplan_lab.rendering.animation import save_animation
    from fogplan_lab.rendering.scene import SceneBuilder

    env, agent, decision = played()
    scenes = [SceneBuilder(env.unwrapped).scene(agent.belief, decision)]
    return lambda path: save_animation(scenes, path)


def plot_writer():
    from fogplan_lab.xland.plot import save_plot

    return lambda path: save_plot([{"benchmark": "b", "agent": "a", "by_trial": [0, 1]}], "title", path)


def checkpoint_writer():
    from fogplan_ranker.checkpoint import save_checkpoint
    from fogplan_ranker.load import checkpoint_named

    return lambda path: save_checkpoint(checkpoint_named("learned"), path)


def report_writer():
    from fogplan_lab.paper.estimates import rate
    from fogplan_lab.paper.report import write_report
    from fogplan_lab.paper.rows import Row

    return lambda path: write_report([Row(4, "success", 1, rate([True, False]))], path.parent)


WRITERS = {
    "world.toml": lambda: WORLD.save,
    "saved.belief": belief_writer,
    "run.gif": animation_writer,
    "plot.png": plot_writer,
    "ranker.safetensors": checkpoint_writer,
    "rows.json": report_writer,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file(name, tmp_path):
    write, path = WRITERS[name](), tmp_path / name
    path.write_text(NOTES)
    with pytest.raises(OSError, match="too large"), full_disk():
        write(path)
    assert path.read_text() == NOTES and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", WRITERS)
def test_a_link_is_followed_and_permissions_are_kept(name, tmp_path):
    link, target = tmp_path / name, tmp_path / "target"
    target.write_text(NOTES)
    target.chmod(0o640)
    link.symlink_to(target)
    WRITERS[name]()(link)
    assert link.is_symlink() and target.read_bytes() != NOTES.encode()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_and_a_redirected_output_are_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    WORLD.save(pipe)
    assert os.read(reader, 1000).decode() == str(WORLD) and pipe.is_fifo()
    os.close(reader)

    (log := tmp_path / "log").write_text(NOTES)
    program = "from fogplan import World; World(goal='get to the goal').save('/dev/stdout')"
    with log.open("a") as output:
        subprocess.run([sys.executable, "-c", program], stdout=output, check=True)
    assert log.read_text() == NOTES + str(WORLD)


@pytest.mark.parametrize(
    ("name", "command"),
    [("mine.toml", ("learn", EMPTY, *BRIEFLY, "--out")), ("mine.gif", ("run", EMPTY, "--gif"))],
)
def test_a_command_replaces_a_file_only_when_asked(name, command, fogplan, tmp_path):
    (path := tmp_path / name).write_text(NOTES)
    assert "--overwrite" in fogplan(*command, path, fails=True) and path.read_text() == NOTES
    fogplan(*command, path, "--overwrite")
    assert path.read_bytes() != NOTES.encode()


def test_a_plot_is_not_replaced_unasked(fogplan, tmp_path):
    (path := tmp_path / "plot.png").write_text(NOTES)
    said = fogplan("eval", "XLand-MiniGrid-R1-9x9", "--benchmark", "none", "--plot", path, fails=True)
    assert "--overwrite" in said and path.read_text() == NOTES


def test_collect_does_not_clear_a_folder_of_the_users(fogplan, tmp_path):
    (kept := tmp_path / "work" / "chats.jsonl" / "notes.txt").parent.mkdir(parents=True)
    kept.write_text(NOTES)
    words = "--episodes", 1, "--jsonl", tmp_path / "chats.jsonl", "--parts", tmp_path / "work"
    assert "not a collection's" in fogplan("collect", EMPTY, *words, fails=True)
    assert kept.read_text() == NOTES


def test_learn_fails_when_its_world_wins_nothing_and_then_replaces_no_file(fogplan, tmp_path):
    words = "learn", "lab.reward_worlds:Rewards-Walled-v0", *BRIEFLY, "--out", (out := tmp_path / "out.toml")
    said = fogplan(*words, fails=True)
    assert "wins 0 of 2" in said and "abstained" in said and World.load(out) == World()
    out.write_text(NOTES)
    assert "left as it was" in fogplan(*words, "--overwrite", fails=True) and out.read_text() == NOTES


def test_learn_fails_without_a_goal_and_succeeds_with_a_test(fogplan, tmp_path):
    words = "learn", "lab.reward_worlds:Rewards-FlatGem-v0", "--episodes", 3, "--trials", 2, "--out"
    assert "cannot play yet" in fogplan(*words, tmp_path / "a.toml", fails=True)
    assert "wins 2 of 2" in fogplan(
        *words, tmp_path / "b.toml", "--success", "lab.reward_worlds:holds_the_gem"
    )
