"""`induce` and `rows_of` by themselves: from examples to the rows with the best score."""

import pytest

from fogplan import World
from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.belief.ledger import Ledger, Support
from fogplan_core.limits import MAX_EXAMPLES
from fogplan_core.wire.learned import MAX_LEARNED_BYTES, decode_learned, encode_learned
from fogplan_core.world.rows import Rule, Traits
from fogplan_monitor.learn.induction import induce
from fogplan_monitor.learn.online.revision import with_evidence
from fogplan_monitor.learn.prior import Noise
from fogplan_monitor.learn.rows import rows_of
from fogplan_monitor.learn.step import Occurrence

WORLD = World(types={"rock": 11, "axe": 12, "spikes": 13, "kiln": 14})
QUIET, SLIPPERY = Noise((), 1e-5, 1e-3), Noise((("done", 0.1),), 1e-5, 1e-3)


def seen(on, tile, aspect, value=None, holding="empty", beside="empty", times=1, slips=()):
    """An example with one cause. Without a `value`, nothing happened."""
    event = Event(on, *map(WORLD.names.read, (tile, holding, beside)), "east")
    return Example((Cause(event, aspect, (Effect(aspect, value) if value else NO_EFFECT,)),), slips, times)


def rows(*examples, noise=QUIET, world=WORLD):
    return rows_of(induce(examples, world, noise, is_dynamic=True).findings, world)


CLEARED = seen("toggle", "grey rock", "becomes", "empty", "red axe")


def test_one_example_gives_the_rule_without_conditions():
    assert list(rows(CLEARED)) == [Rule("toggle", "rock", becomes="empty")]


def test_a_counterexample_adds_the_condition_that_tells_them_apart():
    resisted = seen("toggle", "grey rock", "becomes")
    for examples in ([CLEARED, resisted], [resisted, CLEARED]):
        assert list(rows(*examples)) == [Rule("toggle", "rock", "axe", becomes="empty")]


def test_a_tool_that_works_only_in_the_tiles_colour_is_of_the_same_colour():
    works = [
        seen("toggle", f"{colour} rock", "becomes", "empty", f"{colour} axe") for colour in ("red", "blue")
    ]
    fails = seen("toggle", "red rock", "becomes", holding="blue axe")
    assert list(rows(*works, fails)) == [Rule("toggle", "rock", "same axe", becomes="empty")]


def test_a_condition_on_the_neighbour_is_found():
    beside_kiln = seen("drop", "empty", "becomes", "red key", "red axe", "grey kiln", times=3)
    elsewhere = seen("drop", "empty", "becomes", holding="red axe", times=3)
    (rule,) = rows(beside_kiln, elsewhere)
    assert (rule.beside, rule.becomes) == ("kiln", "key")


def put_down(example):
    (cause,) = example.causes
    return example._replace(causes=(cause._replace(event=cause.event._replace(put_down=True)),))


def test_a_tile_that_stays_when_put_down_counts_only_against_a_rule_for_that_side():
    changed, stayed = seen("near", "red rock", "becomes", "blue axe"), seen("near", "red rock", "becomes")
    assert [rule.side for rule in rows(changed, put_down(stayed))] == [""]
    assert [rule.side for rule in rows(put_down(changed))] == ["east"]


def test_an_event_that_went_as_a_learned_rule_predicts_is_no_counterexample_to_it():
    changed = seen("near", "red rock", "becomes", "blue axe", times=3)
    ledger = with_evidence(Ledger(), WORLD, [changed])
    from_the_west = Occurrence(changed.causes[0].event._replace(side="west"), time=5)
    later = with_evidence(ledger, WORLD, [seen("near", "green rock", "becomes", "red key")], [from_the_west])
    assert len(later.rules) == 2 and all(each.is_change for each in later.model.examples)


def test_what_the_declared_world_predicts_gives_no_rule():
    assert not rows(
        seen("toggle", "grey rock", "becomes"), seen("toggle", "closed red door", "becomes", "open red door")
    )


def test_what_always_holds_of_a_tile_is_a_trait():
    assert list(rows(seen("enter", "grey spikes", "ends", "lost"))) == [Traits("spikes", deadly=True)]


def test_a_floor_is_generalised_over_colours_only_once_two_agree():
    red, blue = (seen("enter", f"{colour} floor", "ends", "lost") for colour in ("red", "blue"))
    assert list(rows(red)) == [Traits("red floor", deadly=True)]
    assert list(rows(red, blue)) == [Traits("floor", deadly=True)]


def test_a_rule_has_the_counts_of_its_examples():
    works = [seen("toggle", f"{colour} rock", "becomes", "empty", times=9) for colour in ("red", "blue")]
    dropped = seen("toggle", "red rock", "becomes", times=2, slips=("done",))
    assert rows(*works, dropped, noise=SLIPPERY) == {Rule("toggle", "rock", becomes="empty"): Support(18, 2)}


def test_failures_beyond_what_slips_explain_give_a_probability():
    (rule,) = rows(
        CLEARED._replace(times=30), seen("toggle", "grey rock", "becomes", None, "red axe", times=70)
    )
    assert rule.chance == pytest.approx(0.3, abs=0.011)


def test_one_surprise_never_overrides_a_declared_rule_and_several_do():
    vanishes = seen("toggle", "closed red door", "becomes", "empty")
    assert not rows(vanishes)
    assert list(rows(vanishes._replace(times=3))) == [Rule("toggle", "closed door", becomes="empty")]


def test_a_learned_effect_keeps_the_declared_effects_of_its_event():
    world = WORLD.with_rows([Rule("toggle", "rock", "axe", becomes="empty", adds=1)])
    learned = rows(seen("toggle", "grey rock", "hand", "nothing", "red axe"), world=world)
    assert list(learned) == [Rule("toggle", "rock", "axe", becomes="empty", adds=1, hand="nothing")]


def test_a_change_with_two_possible_causes_goes_to_the_one_that_is_not_refuted():
    gate, effect = WORLD.names.read("grey rock"), (Effect("turns_into", "empty"),)
    kiln, spikes = (Event("toggle", WORLD.names.read(tile)) for tile in ("red kiln", "red spikes"))
    change = Example(tuple(Cause(event, "turns_into", effect, gate) for event in (kiln, spikes)))
    for refuted, cause in ((kiln, "spikes"), (spikes, "kiln")):
        unchanged = Example((Cause(refuted, "turns_into", (NO_EFFECT,), gate),))
        assert list(rows(change, unchanged)) == [Rule("toggle", cause, every="rock", turns_into="empty")]


def test_a_ledger_that_is_given_ever_more_examples_stays_within_its_limits():
    ledger = with_evidence(Ledger(), WORLD, [CLEARED._replace(times=3)])
    tiles = [f"state{state} {colour} kiln" for state in range(1, 41) for colour in ("red", "blue")]
    for held in tiles[:12]:
        ledger = with_evidence(
            ledger, WORLD, [seen("toggle", "red rock", "becomes", None, held, each) for each in tiles]
        )
    text = encode_learned(ledger)
    assert len(ledger.model.examples) == MAX_EXAMPLES and len(text) < MAX_LEARNED_BYTES
    assert decode_learned(text, WORLD) == ledger and [row.becomes for row in ledger.rules] == ["empty"]
