"""Worlds that invite a false rule, a wrong action name or a wrong goal."""

import pytest
from gymnasium.wrappers import TransformObservation
from minigrid.wrappers import ActionBonus, FullyObsWrapper

from dynamic_features import drawn
from fogplan import Agent, World, learn
from fogplan.learning.recording import play
from fogplan_core.world.rows import Rule, Traits
from fogplan_lab.dynamics import level
from fogplan_lab.mechanics import course
from learned_levels import Noisy, wins
from learned_worlds import ShuffledWorld
from playing import Episode, make

FRESH = range(500, 510)


def simulated(picture, legend=(), mission="get to the goal", is_met=None, shuffles=True, **keys):
    """An environment in the independent simulator. A goal square pays 1, and lava -1."""
    world = drawn(picture, legend, **{"max_steps": 80} | keys)
    env = ShuffledWorld(world.keys, world.start, mission, is_met or world.simulator.is_met)
    env.shuffles = shuffles
    return env


def returns(env, world):
    return [round(sum(play(env, Agent(world=world), seed).rewards), 6) for seed in FRESH]


def named(env, mission):
    return TransformObservation(env, lambda seen: seen | {"mission": mission}, None)


def test_a_death_that_an_exploration_bonus_pays_for_is_no_win():
    world = learn(ActionBonus(named(course("spikes"), "level one")))
    assert [rule.tile for rule in world.declared.rules if rule.ends == "won"] == ["goal"]
    assert wins(named(course("spikes"), "level one"), world, FRESH) == len(FRESH)


@pytest.mark.parametrize("seed", [0, 100])
def test_compass_moves_beside_lava_get_their_own_names(seed):
    actions = ["west", "north", "east", "south"]
    env = simulated(
        "###### #~g..# #Gg..# #~g~.# #~g~.# #~>..# ######",
        {"g": "grit"},
        shuffles=False,
        actions=actions,
        tiles={"grit": {"walkable": True}},
    )
    world = learn(env, seed=seed)
    assert list(world.parts.actions) == actions and set(returns(env, world)) == {1}


@pytest.mark.slow
def test_floors_that_change_colour_by_themselves_give_no_rule_and_are_reported():
    env = Noisy(make("MiniGrid-Empty-6x6-v0"), flicker=True)
    world = learn(env, 10)
    assert world == World() and world.report.unexplained["a tile of type floor changed"] > 10
    assert "went as described" not in str(world.report)


@pytest.mark.parametrize("reward", [0, 1])
def test_three_different_things_that_must_all_be_taken_are_all_taken(reward):
    things = {"a": "axe", "b": "bell", "c": "cup"}
    env = simulated(
        "####### #>..a.# #.b...# #...c.# #######",
        things,
        "level one",
        lambda state: not set(things.values()) & set(state.grid.values()),
        tiles={name: {"portable": True} for name in things.values()},
        rules=[{"on": "lift", "tile": name, "hand": "nothing", "reward": reward} for name in things.values()],
        objective="return" if reward else "mission",
    )
    assert set(returns(env, learn(env, 30))) == {3 * reward or 1}


@pytest.mark.parametrize("name", ["DoorKey-8x8", "LavaCrossingS9N1"])
@pytest.mark.parametrize("slips", [0.1, 0.25])
def test_slips_give_their_own_rate_and_no_rule(name, slips):
    env = Noisy(make(f"MiniGrid-{name}-v0"), slips)
    world = learn(env)
    assert not world.report.rules and not world.declared.actions
    assert world.declared.action_noise == pytest.approx(slips, rel=0.4)
    assert wins(env, world) >= wins(env)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["GoToDoor-8x8", "MemoryS7"])
def test_the_losses_of_a_mission_give_no_rule(name):
    assert not learn(Noisy(make(f"MiniGrid-{name}-v0"), 0.1)).report.rules


@pytest.mark.slow
def test_an_obstacle_that_only_kills_when_stepped_at_is_not_taken_to_attack():
    world = learn(Noisy(make("MiniGrid-Dynamic-Obstacles-6x6-v0"), 0.25))
    assert world.declared.tiles == (Traits("ball", moves="random"),)
    assert {rule.on for rule in world.declared.rules if rule.ends == "lost"} == {"enter", "bump"}


def test_a_rule_that_is_learned_about_a_door_leaves_the_declared_one_about_coins():
    coin = {"on": "enter", "tile": "coin", "becomes": "empty", "reward": 1}
    locks = {"on": "leave", "tile": "open door", "becomes": "locked door"}
    keys = {"tiles": {"coin": {"walkable": True}}, "shuffles": False}
    env = simulated(
        "####### #>.Dc.# #..#cc# #######",
        {"D": "closed door", "c": "coin"},
        "collect all the coins",
        rules=[coin, locks],
        **keys,
    )
    declared = World(types=env.keys["types"], tiles=keys["tiles"], rules=[coin])
    assert set(returns(env, declared)) == {3}


@pytest.mark.parametrize("seed", [0, 20, 40])
def test_a_floor_that_mirrors_turns_renames_no_action(seed):
    mirrors = {"on": "turn", "tile": "glass", "mirrors": True}
    env = simulated(
        "######## #>m.m.m# #m.m.m.# #.m.m.m# #m.m.mG# ########",
        {"m": "glass"},
        tiles={"glass": {"walkable": True}},
        rules=[mirrors],
    )
    world = learn(env, 6, seed, world=World(types=env.keys["types"]))
    assert not world.declared.actions and world.declared.rules == (Rule(**mirrors),)


def test_a_mission_that_stops_short_of_the_reward_gives_way_to_what_pays():
    env = named(make("MiniGrid-DoorKey-6x6-v0"), "pick up the key and open the door")
    assert wins(env, None, FRESH) == 0
    for world in (World(goal="get to the goal"), learn(env)):
        assert wins(env, world, FRESH) == len(FRESH)


def test_what_pays_more_than_the_mission_is_sought():
    exits = {"vault": {"ends": True, "reward": 3}}
    env = simulated("####### #>...G# #.....# #v....# #######", {"v": "vault"}, tiles=exits)
    world = learn(env)
    assert world.declared.objective == "return" and returns(env, world).count(3) >= 9


def test_a_timer_that_is_not_declared_gives_a_plain_agent_no_false_rule():
    opens = {"on": "toggle", "tile": "button", "every": "gate", "turns_into": "empty"}
    env = simulated(
        "########### #b>....g.G# ###########",
        {"b": "button", "g": "gate"},
        shuffles=False,
        rules=[opens | {"lasts": 3}],
    )
    agent = Agent(world=World(types=env.keys["types"], rules=[opens]))
    assert not play(env, agent, 0).terminated and not agent.learned_rules


def test_exits_that_look_alike_are_told_apart_by_their_places():
    env = simulated(
        "######### #G.>...G# #.......# #########",
        shuffles=False,
        objective="mission",
        is_met=lambda state: state.cell == (7, 1),
    )
    assert set(returns(env, learn(env))) == {1}


def test_losses_that_nothing_tells_apart_are_reported():
    env = simulated(
        "####### #>...G# #.....# #######",
        rules=[{"on": "enter", "tile": "goal", "chance": 0.5, "ends": "lost", "reward": -2}],
    )
    report = learn(env).report
    assert (
        report.unexplained["an episode was lost on entering a red goal"] == report.verdicts.count(False) > 4
    )
    assert "went as described" not in str(report) and report.predicted_share < 1


def test_a_drop_beside_a_kiln_is_not_taken_for_a_drop_anywhere():
    smelts = {"on": "meet", "tile": "ore", "beside": "kiln", "becomes": "key"}
    env = simulated(
        "######### #>.o.#..# #....L.G# #.k..#..# #########",
        {"o": "ore", "k": "kiln", "L": "locked door"},
        tiles={"ore": {"portable": True}, "kiln": {"opaque": False}},
        rules=[smelts],
    )
    world = learn(env, world=World(types=env.keys["types"]))
    (rule,) = world.declared.rules
    assert (rule.on, {rule.tile, rule.beside}) == ("meet", {"ore", "kiln"})
    assert returns(env, world) == returns(env, World(**env.keys))


def test_three_coins_in_one_small_room_are_all_collected():
    env = simulated(
        "###### #>.c.# #c..c# ######",
        {"c": "coin"},
        "level one",
        lambda state: "coin" not in state.grid.values(),
        objective="mission",
        tiles={"coin": {"walkable": True}},
        rules=[{"on": "enter", "tile": "coin", "becomes": "empty"}],
    )
    world = learn(env, world=World(types=env.keys["types"]))
    assert world.declared.goal == "step on all the coins" and set(returns(env, world)) == {1}


def test_a_true_description_is_left_as_it_is():
    for env in (
        course("lever+toll"),
        course("ice+teleporter"),
        level("gate"),
        level("prizes"),
        level("cliff"),
    ):
        assert learn(env, 10, world=env.truth) == env.truth.with_registered_names()


def test_a_hidden_hand_does_not_hide_a_tool():
    env = FullyObsWrapper(course("tool"))
    world = learn(env)
    assert Traits("type23", portable=True) in world.declared.tiles
    assert all(Episode(env, Agent(world=world), seed).won for seed in FRESH)


def test_a_tile_that_is_only_known_to_be_walkable_may_turn_up_in_the_hand():
    tiles = {"herb": {"walkable": True, "portable": True}}
    env = simulated("#####\n#>hG#\n#####", {"h": "herb"}, shuffles=False, types={"herb": 20}, tiles=tiles)
    agent = Agent(world=World(types={"herb": 20}, tiles={"herb": {"walkable": True}}))
    obs, _ = env.reset(seed=0)
    while obs["direction"]:
        obs = env.step(0)[0]
    agent.act(obs)
    obs = env.step(3)[0]
    assert obs["image"][3, 6, 0] == 20 and agent.act(obs, executed_action=3).action == 2


def test_a_tile_that_wins_and_admits_only_the_holder_of_a_key_is_not_opened_to_all():
    rule = {"on": "enter", "tile": "gate", "holding": "key", "ends": "won", "reward": 1}
    env = simulated(
        "####### #>....# #.k.t.# #.....# #######",
        {"t": "gate", "k": "key"},
        "level one",
        lambda state: False,
        tiles={"gate": {"opaque": False}},
        rules=[rule],
    )
    assert set(returns(env, learn(env, world=World(types=env.keys["types"])))) == {1}


@pytest.mark.parametrize("needs_key", [False, True])
def test_opaque_ground_is_learned_with_its_condition_of_entry(needs_key):
    env = simulated(
        "######## #>..#..# #.k.t.G# #...#..# ########",
        {"t": "thicket", "k": "key"},
        tiles={"thicket": {"walkable": not needs_key, "opaque": True}},
        rules=[{"on": "enter", "tile": "thicket", "holding": "key"}] * needs_key,
    )
    world = learn(env, 30, world=World(types=env.keys["types"]))
    assert world.declared.tiles == (Traits("thicket", walkable=None if needs_key else True, opaque=True),)
    assert set(returns(env, world)) == {1}


def test_a_reward_on_opaque_ground_keeps_its_condition_of_entry():
    env = simulated(
        "######## #>..#..# #.k.t.G# #...#..# ########",
        {"t": "thicket", "k": "key"},
        rules=[{"on": "enter", "tile": "thicket", "holding": "key", "reward": -0.1}],
    )
    world = learn(env, 30, world=World(types=env.keys["types"]))
    assert set(returns(env, world)) == {0.9}
