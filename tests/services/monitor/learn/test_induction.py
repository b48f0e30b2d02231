"""`induce` by itself: from examples to the most general rules that none contradicts."""

from fogplan import World
from fogplan_core.belief.ledger import Example, Support
from fogplan_core.world.rows import Rule, Traits
from fogplan_monitor.learn.induction import induce

WORLD = World(types={"rock": 11, "axe": 12, "spikes": 13, "pad": 14})


def example(on, tile, holding="nothing", times=1, usual=False, **effects):
    rule = Rule(on, tile, holding, beside="empty", side="east", **effects)
    return Example(rule, confirmed=times, contradicted=0, usual=usual)


def test_one_example_gives_the_rule_without_conditions():
    cleared = example("toggle", "grey rock", "red axe", becomes="empty")
    assert list(induce([cleared], WORLD)) == [Rule("toggle", "rock", becomes="empty")]


def test_a_counterexample_adds_the_condition_that_tells_them_apart():
    cleared = example("toggle", "grey rock", "red axe", becomes="empty")
    resisted = example("toggle", "grey rock", usual=True)
    for examples in ([cleared, resisted], [resisted, cleared]):
        assert list(induce(examples, WORLD)) == [Rule("toggle", "rock", "axe", becomes="empty")]


def test_a_tool_that_works_only_in_the_tiles_colour_is_of_the_same_colour():
    examples = [
        example("toggle", "red rock", "red axe", becomes="empty"),
        example("toggle", "blue rock", "blue axe", becomes="empty"),
        example("toggle", "red rock", "blue axe", usual=True),
    ]
    assert list(induce(examples, WORLD)) == [Rule("toggle", "rock", "same axe", becomes="empty")]


def test_what_the_declared_world_predicts_gives_no_rule():
    assert induce([example("toggle", "grey rock", usual=True)], WORLD) == {}


def test_what_always_holds_of_a_tile_is_a_trait():
    assert list(induce([example("enter", "grey spikes", ends="lost")], WORLD)) == [
        Traits("spikes", deadly=True)
    ]


def test_a_floor_is_generalised_over_colours_only_once_two_agree():
    red, blue = (example("enter", f"{colour} floor", ends="lost") for colour in ("red", "blue"))
    assert list(induce([red], WORLD)) == [Traits("red floor", deadly=True)]
    assert list(induce([red, blue], WORLD)) == [Traits("floor", deadly=True)]


def test_a_rules_support_sums_its_examples():
    examples = [example("toggle", f"{colour} rock", times=2, becomes="empty") for colour in ("red", "blue")]
    assert list(induce(examples, WORLD).values()) == [Support(confirmed=4, contradicted=0)]
