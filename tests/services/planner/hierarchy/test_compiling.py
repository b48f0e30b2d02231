"""What the hierarchical planner derives from a world's rules."""

from fogplan import World
from fogplan_core.world.compiling import WorldAdditions, compile_world
from fogplan_core.world.rows import Rule
from fogplan_planner.hierarchy.compiling import compile_domain


def drain_period(world, name):
    return compile_domain(compile_world(world, WorldAdditions())).domain.drain_period[
        world.names.counters[name]
    ]


def test_two_rules_that_drain_one_counter_add_up():
    world = World("craftax")
    assert drain_period(world, "food") == 26
    assert drain_period(world.with_rows([Rule("tick", period=13, adds=(("food", -1),))]), "food") == 8
