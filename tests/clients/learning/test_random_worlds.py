"""Worlds that `learned_worlds.py` draws, each of which needs one part of the learner."""

import pytest

from fogplan_core.world.rows import Traits
from fogplan_monitor.learn.step import MOVES
from learned_worlds import SHARE, draw, learned, mean_return

pytestmark = pytest.mark.slow


def traits(world, tile):
    (row,) = (row for row in world.declared.tiles if row.tile == tile)
    return row


def test_an_action_without_a_visible_effect_is_counted_for_a_later_condition():
    env, truth = draw(202)
    world = learned(env)
    assert [counter.name for counter in world.declared.counters] == ["number 4 switch"]
    assert mean_return(env, world) >= SHARE * truth


@pytest.mark.parametrize("seed", [216, 260])
def test_a_door_that_stays_locked_is_tried_with_the_other_unproven_numbers(seed):
    world = learned(draw(seed)[0])
    assert world.parts.actions.index("toggle") == 4
    assert not any("door" in rule.tile for rule in world.declared.rules)


def test_a_slow_chaser_is_an_entity_and_not_a_rule_about_standing_near_it():
    world = learned(draw(228)[0])
    hound = traits(world, "hound")
    assert (hound.moves, hound.deadly) == ("chase", True)
    assert not any(rule.on == "near" for rule in world.declared.rules)


def test_a_prize_and_a_death_in_one_step_need_no_rule_for_their_sum():
    world = learned(draw(238)[0])
    rewards = {row.reward for row in (*world.declared.tiles, *world.declared.rules) if row.reward}
    assert rewards <= {1, -1, 0.1, 0.05} and {-1, 0.1} <= rewards


@pytest.mark.parametrize("seed", [242, 266])
def test_a_steady_patrol_is_not_slowed_by_the_steps_in_which_its_heading_is_unknown(seed):
    guard = traits(learned(draw(seed)[0]), "guard")
    assert (guard.moves, guard.speed or 1) == ("patrol", 1)


@pytest.mark.parametrize("seed", [220, 252])
def test_an_entity_that_leaves_during_a_pickup_was_not_lifted(seed):
    world = learned(draw(seed)[0])
    assert traits(world, "hound").moves == "chase" and not traits(world, "hound").portable
    assert not any(rule.on == "lift" and "hound" in rule.tile for rule in world.declared.rules)


def test_the_reward_of_lava_is_found_although_lava_is_known_to_kill():
    assert traits(learned(draw(248)[0]), "lava").reward == -1


def test_a_loss_at_the_end_of_a_countdown_has_its_reward_under_the_same_counter():
    world = learned(draw(272)[0])
    (counter,) = world.declared.counters
    at_zero = [rule for rule in world.declared.rules if rule.below == ((counter.name, 1),)]
    assert any(rule.ends == "lost" for rule in at_zero) and any(rule.reward == -1 for rule in at_zero)


def test_steps_that_veer_do_not_make_the_goal_solid():
    assert traits(learned(draw(222)[0]), "goal") == Traits("goal", reward=1)


@pytest.mark.parametrize("seed", [209, 248])
def test_a_slipped_turn_is_no_teleport(seed):
    rules = learned(draw(seed, 0.1)[0]).declared.rules
    assert not any(rule.lands_on or rule.offset for rule in rules)


def test_slips_do_not_open_a_hatch_without_its_switch():
    entries = [rule for rule in learned(draw(202, 0.1)[0]).declared.rules if "hatch" in rule.tile]
    assert entries and all(rule.count for rule in entries)


@pytest.mark.parametrize(("seed", "slips"), [(250, 0), (236, 0.1)])
def test_moves_keep_their_names_where_they_often_fail(seed, slips):
    env = draw(seed, slips)[0]
    names = zip(learned(env).parts.actions, env.simulator.actions, strict=True)
    assert all(found == true for found, true in names if found in MOVES or true in MOVES)


@pytest.mark.parametrize("seed", [2026, 2088, 2090])
def test_a_single_spare_number_is_tried_as_a_toggle_and_not_as_the_pickup_or_drop_of_minigrid(seed):
    env, truth = draw(seed)
    assert mean_return(env, learned(env)) >= SHARE * truth


def test_a_view_that_goes_blank_shows_that_an_unknown_tile_was_entered():
    assert traits(learned(draw(2077)[0]), "moss") == Traits("moss", walkable=True, opaque=True)


def test_a_coin_that_vanishes_pays_on_entry_and_not_for_standing_on_it():
    assert traits(learned(draw(236, 0.1)[0]), "coin").reward == 0.2
