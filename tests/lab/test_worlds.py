import gymnasium as gym
import pytest

from fogplan_core.world.actions import DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_lab.shocks import HeavyObject
from fogplan_lab.truth import is_solvable, things_in
from fogplan_lab.worlds import Maze, RandomLayout, from_picture


def rewards(env, actions):
    return [env.step(action)[1] for action in actions]


def test_a_picture_is_a_real_environment():
    env = from_picture(
        "##### #>x.# ##R## ##G## #####", legend={"x": "grey box with red key", "R": "locked red door"}
    )
    env.reset()
    *before, last = rewards(env, [TOGGLE, PICKUP, FORWARD, RIGHT, TOGGLE, FORWARD, FORWARD])
    assert not any(before) and last > 0


def test_a_picture_is_judged_by_babyais_verifier():
    env = from_picture("#### #>.# #.o# ####", "put the red key next to the ball", carrying="red key")
    observation, _ = env.reset()
    assert tuple(observation["image"][3, 6]) == (5, 0, 0)
    *before, last = rewards(env, [LEFT, DROP, RIGHT, DROP])
    assert not any(before) and last > 0


@pytest.mark.parametrize("task", ["reach", "pickup"])
def test_random_layouts_come_with_a_winning_solution(task):
    env, kinds = RandomLayout(task=task), set()
    for seed in range(25):
        env.reset(seed=seed)
        for thing in things_in(env).values():
            kinds |= {thing.type, thing.contains and "filled box", getattr(thing, "is_locked", 0) and "lock"}
        assert rewards(env, env.solution)[-1] > 0
    assert kinds >= {"key", "door", "lock", "filled box", "ball", "lava"}


def test_a_random_layout_depends_on_its_seed_alone():
    plain, other = RandomLayout(), HeavyObject(RandomLayout(max_steps=1, agent_view_size=11))
    for seed in range(5):
        plain.reset(seed=seed)
        other.reset(seed=seed)
        assert plain.hash() == other.unwrapped.hash()


def test_unsolvable_layouts_and_mazes_are_what_they_say():
    for seed in range(5):
        for env, solvable in ((RandomLayout(solvable=False), False), (Maze(), True), (Maze(size=10), True)):
            env.reset(seed=seed)
            assert is_solvable(env) == solvable


def test_the_truth_finds_the_layouts_that_lost_their_key():
    env = gym.make("MiniGrid-ObstructedMaze-2Dlhb-v0")
    lost = [seed for seed in range(100) if env.reset(seed=seed) and not is_solvable(env)]
    assert lost == [7, 40, 51, 56, 83, 86, 92, 94]


def test_a_destroyed_target_is_unsolvable():
    env = from_picture("#### #>b# ####", "pick up the box")
    env.reset()
    assert is_solvable(env)
    env.step(TOGGLE)
    assert not is_solvable(env)
