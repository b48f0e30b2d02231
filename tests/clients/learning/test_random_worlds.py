"""Worlds that `learned_worlds.py` draws, each of which needs one part of the learner."""

import pytest

from learned_worlds import SHARE, draw, learned, mean_return

pytestmark = pytest.mark.slow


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
    (hound,) = (row for row in world.declared.tiles if row.tile == "hound")
    assert (hound.moves, hound.deadly) == ("chase", True)
    assert not any(rule.on == "near" for rule in world.declared.rules)


def test_a_prize_and_a_death_in_one_step_need_no_rule_for_their_sum():
    world = learned(draw(238)[0])
    rewards = {row.reward for row in (*world.declared.tiles, *world.declared.rules) if row.reward}
    assert rewards <= {1, -1, 0.1, 0.05} and {-1, 0.1} <= rewards
