"""Learns rewards, chance, timers, entities and counters, and compares the result with the truth."""

from statistics import fmean

import pytest
from gymnasium.wrappers import TransformObservation

from fogplan import Agent, World, learn
from fogplan.learning.recording import play
from fogplan_lab.dynamics import FEATURES, level
from learned_worlds import SHARE, draw, learned, mean_return


def mean(env, world):
    agent = Agent(world=world)
    return fmean(sum(play(env, agent, seed).rewards) for seed in range(1000, 1040))


@pytest.mark.slow
@pytest.mark.parametrize("feature", sorted(FEATURES.keys() - {"buttons"}))
def test_a_learned_world_earns_nearly_what_the_truth_does(feature):
    env = level(feature)
    assert mean(env, World.parse(str(learn(env, 100)))) >= mean(env, env.truth) - 0.1


@pytest.mark.parametrize(
    ("feature", "row"),
    [
        ("gate", "toggling a type53 turns every type55 into nothing for 8 steps"),
        ("delay", "toggling a type54 turns every type55 into nothing 15 steps later"),
        ("patrol", "type56 tiles kill and patrol"),
        ("prizes", "type51 tiles can be entered and pay 0.5"),
        ("inventory", "toggling a type62 with wood at 3 or more turns it into nothing and adds -3 to wood"),
    ],
)
def test_a_rule_is_learned_as_it_is(feature, row):
    assert row in map(str, learn(level(feature), 30).report.rules)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_world_is_learned(seed):
    env, truth = draw(seed)
    assert mean_return(env, World.parse(str(learned(env)))) >= SHARE * truth


def test_counters_that_come_without_names_are_read_in_their_declared_order():
    inventory = level("inventory")
    env = TransformObservation(inventory, lambda seen: seen | {"counters": [seen["counters"]["wood"]]}, None)
    world = learn(env, 30, world=World(counters={"wood": {}}))
    assert [each.name for each in world.declared.counters] == ["wood"] and mean(env, world) == 1
