import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from minigrid.wrappers import FullyObsWrapper

from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_lab import shocks
from fogplan_lab.scenario import Scenario
from fogplan_lab.truth import is_solvable, things_in
from fogplan_lab.worlds import from_picture

LOCKED = "####### #..>L.# #...#G# #...#.# #######"
HALL = "######### #>......# #.......# #########"


def shocked(shock, picture, arguments=None, **settings):
    env = shock(from_picture(picture, **settings), **(arguments or {}))
    env.reset(seed=0)
    return env, env.unwrapped


def strikes(env, *actions):
    return [env.step(action)[4]["shocked"] for action in actions]


def keys(world):
    return [thing for thing in things_in(world).values() if thing.type == "key"]


def test_a_fragile_key_breaks_in_the_lock():
    env, world = shocked(shocks.FragileKey, LOCKED, carrying="yellow key")
    image = env.step(TOGGLE)[0]["image"]
    assert world.grid.get(4, 1).is_open and image[3, 6, 0] == 1


def test_used_up_keys_are_one_to_a_lock():
    _, world = shocked(shocks.UsedUpKey, "######## #k.>L.L# #...#.## ########")
    assert len(keys(world)) == 2


def test_only_the_first_door_jams():
    env, world = shocked(shocks.JammedDoor, "##### #>D.# #D#.# #..G# #####")
    assert strikes(env, TOGGLE, TOGGLE, RIGHT, TOGGLE) == [True, True, False, False]
    assert not world.grid.get(2, 1).is_open and world.grid.get(1, 2).is_open and is_solvable(env)


def test_jamming_the_only_door_is_unsolvable():
    env, _ = shocked(shocks.JammedDoor, LOCKED, carrying="yellow key")
    assert is_solvable(env) and strikes(env, TOGGLE) == [True] and not is_solvable(env)


def test_a_lock_takes_the_other_key():
    env, world = shocked(shocks.OtherKey, LOCKED, carrying="yellow key")
    env.step(TOGGLE)
    assert world.grid.get(4, 1).is_locked and is_solvable(env)
    (world.carrying,) = [key for key in keys(world) if key.color != "yellow"]
    env.step(TOGGLE)
    assert world.grid.get(4, 1).is_open


def test_a_lock_takes_two_keys():
    env, world = shocked(shocks.TwoKeys, LOCKED, carrying="yellow key")
    assert strikes(env, TOGGLE, TOGGLE) == [True, True] and world.grid.get(4, 1).is_locked
    (world.carrying,) = keys(world)
    env.step(TOGGLE)
    assert world.grid.get(4, 1).is_open


@pytest.mark.parametrize("shock", [shocks.OtherKey, shocks.TwoKeys])
def test_a_lock_is_left_alone_where_keys_cannot_be_swapped(shock):
    env, world = shocked(shock, "####### #..>LG# #######", carrying="yellow key")
    assert strikes(env, TOGGLE) == [False] and world.grid.get(4, 1).is_open and not keys(world)


def test_a_stiff_door_opens_on_the_third_toggle():
    env, world = shocked(shocks.StiffDoor, LOCKED, carrying="yellow key")
    assert [env.step(TOGGLE) and world.grid.get(4, 1).is_open for _ in range(3)] == [False, False, True]


def test_a_door_shuts_again_but_not_on_the_agent():
    env, world = shocked(shocks.SelfClosingDoor, LOCKED, carrying="yellow key")
    assert strikes(env, TOGGLE, FORWARD, DONE, DONE, DONE, FORWARD) == [False] * 5 + [True]
    assert not world.grid.get(4, 1).is_open


def test_an_invisible_wall_looks_empty_and_cuts_nothing_off():
    env, world = shocked(shocks.InvisibleWall, HALL, {"chance": 1}, carrying="red ball")
    assert env.step(FORWARD)[0]["image"][3, 5, 0] == 1 and world.agent_pos == (1, 1)
    assert strikes(env, DROP, RIGHT, FORWARD) == [True, False, False] and world.agent_pos == (1, 2)


def test_a_heavy_object_stays_and_its_twin_lifts():
    env, world = shocked(shocks.HeavyObject, "#### #>k# #k.# ####", mission="pick up a key")
    assert strikes(env, PICKUP, PICKUP, RIGHT) == [True, True, False] and is_solvable(env)
    assert env.step(PICKUP)[1] > 0 and len(keys(world)) == 1


def test_a_target_moves_out_of_sight_and_the_verifier_follows():
    env, world = shocked(shocks.MovingTarget, "####### #.>..o# #.....# #######", mission="go to the ball")
    assert sum(strikes(env, LEFT, LEFT, LEFT, LEFT, LEFT, LEFT)) == 1
    assert world.instrs.desc.obj_poss == list(things_in(world))


def test_a_long_stride_covers_what_is_free():
    env, world = shocked(shocks.LongStride, "###### #>...# ######")
    assert [env.step(FORWARD) and world.agent_pos[0] for _ in range(3)] == [3, 4, 4]
    env, _ = shocked(shocks.LongStride, "###### #>G..# ######")
    assert env.step(FORWARD)[1] > 0


@pytest.mark.parametrize(("shock", "share"), [(shocks.Slippery, 0.1 * 6 / 7), (shocks.DroppedActions, 0.1)])
def test_slips_come_at_their_rate(shock, share):
    env, world = shocked(shock, HALL)
    slips = 0
    for _ in range(2000):
        turned = (world.agent_dir + 1) % 4
        (struck,) = strikes(env, RIGHT)
        assert struck == (world.agent_dir != turned)
        slips += struck
    assert slips / 2000 == pytest.approx(share, abs=0.02)


def test_a_dropped_action_ends_no_level():
    env = Scenario("MiniGrid-GoToDoor-5x5-v0", shocks=("Dropped_Actions:chance=1",)).make()
    first, _ = env.reset(seed=0)
    observation, _, terminated, *_ = env.step(TOGGLE)
    assert not terminated and np.array_equal(observation["image"], first["image"])


def test_an_inner_wrapper_sees_the_agent_displaced():
    env = shocks.Displaced(FullyObsWrapper(from_picture(HALL)), chance=1)
    env.reset(seed=0)
    image = env.step(DONE)[0]["image"]
    assert env.unwrapped.agent_pos != (1, 1) and image[env.unwrapped.agent_pos][0] == 10


@pytest.mark.parametrize(
    "level", ["BabyAI-MiniBossLevel-v0", "MiniGrid-DoorKey-5x5-v0", "Fogplan-TwoLocks-v0"]
)
def test_shocks_stack_and_are_rebuilt_from_their_spec(level):
    env = Scenario(level, shocks=(*shocks.SHOCKS, "stiff-door:toggles=2")).make()
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    random = np.random.default_rng(0)
    for seed in range(3):
        assert np.array_equal(env.reset(seed=seed)[0]["image"], twin.reset(seed=seed)[0]["image"])
        for action in random.integers(6, size=100):
            assert np.array_equal(env.step(action)[0]["image"], twin.step(action)[0]["image"])
    assert "gen_obs" not in vars(env.unwrapped)


@pytest.mark.parametrize("shock", ["earthquake", "slippery:chance=2", "stiff-door:toggles=0", "slippery:x=1"])
def test_a_bad_shock_is_refused(shock):
    with pytest.raises(InvalidInput, match="shock"):
        Scenario("MiniGrid-Empty-5x5-v0", shocks=(shock,)).make()


def test_harmless_lava_is_crossed():
    env, _ = shocked(shocks.HarmlessLava, "##### #>~G# #####")
    assert is_solvable(env) and not is_solvable(env.unwrapped)
    crossing, arriving = env.step(FORWARD), env.step(FORWARD)
    assert not crossing[2] and crossing[4]["shocked"] and arriving[1] > 0


def test_a_long_reach_lifts_from_afar_and_moves_nobody():
    env, world = shocked(shocks.LongReach, "####### #>..k.# #######")
    assert strikes(env, PICKUP, FORWARD, PICKUP) == [False, False, True]
    assert world.carrying.type == "key" and tuple(world.agent_pos) == (2, 1)


@pytest.mark.parametrize(("carrying", "column"), [(None, 7), ("yellow key", 2)])
def test_speed_depends_on_the_load(carrying, column):
    env, world = shocked(shocks.Burdened, HALL, carrying=carrying)
    strikes(env, FORWARD, FORWARD, FORWARD)
    assert tuple(world.agent_pos) == (column, 1)


def test_an_action_must_be_repeated_at_once():
    env, world = shocked(shocks.RepeatedActions, "#### #>k# ####")
    assert strikes(env, PICKUP, TOGGLE, PICKUP) == [True] * 3 and world.carrying is None
    assert strikes(env, PICKUP) == [False] and world.carrying.type == "key"
