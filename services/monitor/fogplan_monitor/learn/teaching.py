"""Puts an observation to the ledger, and has the inquiry predict with what follows from it."""

from collections.abc import Iterable

from fogplan_core.belief import Belief
from fogplan_core.belief.evidence import is_falsified
from fogplan_core.belief.ledger import Ledger
from fogplan_core.world.actions import HEADING_NAMES, TOGGLE
from fogplan_core.world.compiling import Physics
from fogplan_core.world.grounding import Ground
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import ANY, ENTER, EVENT_NAMES, LIFT, MEET, NEAR, TOGGLE_IT, WALKABLE
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.inquiry import CHANGED_EFFECT, Inquiry
from fogplan_monitor.learn.examples import condition_of, in_order, revised, with_example
from fogplan_monitor.learn.induction import has_effect, subjects_of
from fogplan_monitor.learn.trials import without_trials


def text_of(physics: Physics, tile: int) -> str:
    kind, colour, state = physics.legend.tiles[tile]
    has_states = any(other.kind == kind and other.state for other in physics.legend.palette)
    return (
        str(physics.legend.tiles[tile]._replace(state=state or "state0" * (has_states and kind != "door")))
        if colour
        else kind
    )


def held_text(physics: Physics, tile: int) -> str:
    return "nothing" if tile == NOTHING else text_of(physics, tile)


def condition(physics: Physics, event: int, tile: int, other: int, side: int) -> Rule:
    """An event with no effect yet. `other` is what is in hand or, when two meet, the second thing."""
    rule = Rule(EVENT_NAMES[event], text_of(physics, tile))  # type: ignore[arg-type]
    if event in (NEAR, MEET):
        rule = rule._replace(side=HEADING_NAMES[side])  # type: ignore[arg-type]
    if event == MEET:
        return rule._replace(beside=text_of(physics, other))
    return rule if event in (NEAR, LIFT) else rule._replace(holding=held_text(physics, other))


def teach(inquiry: Inquiry, rule: Rule, usual: bool = False, doubts: int = 0) -> None:
    if not inquiry.may_learn:
        return
    ledger, world = inquiry.ledger, inquiry.belief.world
    is_news = all(each.rule != in_order(rule) for each in ledger.lore.examples)
    if is_news and has_effect(rule) and not usual:
        for idle in _idle_tests(inquiry.belief, ledger, inquiry.physics, rule):
            ledger = with_example(ledger, idle, usual=True)
    if is_news and rule.on == "near" and rule.becomes:
        # With a hidden hand, what nearness did to a dropped thing may have been laid to lifting it.
        lifting = Rule("lift", rule.tile, hand=rule.becomes)
        if any(each.rule == lifting for each in ledger.lore.examples):
            ledger = revised(
                with_example(ledger, lifting._replace(hand=""), usual=True, doubts=-1), world, lifting
            )
    before = inquiry.ledger.rules
    inquiry.ledger = revised(with_example(ledger, rule, usual, doubts), world, in_order(rule))
    if inquiry.ledger.rules != before:
        news = [f"learned that {row}" for row in inquiry.ledger.rules if row not in before]
        news = news or [f"it is not so that {row}" for row in before if row not in inquiry.ledger.rules]
        inquiry.diverge(CHANGED_EFFECT, inquiry.cell, "; ".join(news))
        inquiry.use(inquiry.board_under(inquiry.ledger))


def _idle_tests(belief: Belief, ledger: Ledger, physics: Physics, rule: Rule) -> Iterable[Rule]:
    """Like events that were caused earlier, and did nothing as predicted. They bound the new rule."""
    subjects, event = subjects_of(rule, belief.world), EVENT_NAMES.index(rule.on)
    known = {condition_of(each.rule)[:-1] for each in ledger.lore.examples} | {
        condition_of(in_order(rule))[:-1]
    }
    for test in belief.tests:
        if test.event != event or any(
            _bears_on(row, test.event, test.tile, test.other) for row in physics.ground
        ):
            continue
        if event == LIFT or (event == ENTER and not physics.traits[test.tile] & WALKABLE):
            continue
        for side in range(4) if event in (NEAR, MEET) else (0,):
            idle = in_order(condition(physics, event, test.tile, test.other, side))
            if (
                test.sides >> side & 1
                and subjects_of(idle, belief.world) == subjects
                and condition_of(idle)[:-1] not in known
            ):
                yield idle


def _bears_on(row: Ground, event: int, tile: int, other: int) -> bool:
    second = row.beside if event == MEET else row.holding
    return (row.event, row.tile) == (event, tile) and second in (ANY, other)


def doubt_own_toggle(inquiry: Inquiry, target: str) -> None:
    """A thing that opens from afar, and has failed to by hand, is taken never to."""
    belief, physics = inquiry.belief, inquiry.physics
    for trial in inquiry.ledger.trials:
        tile = belief.chart.at(trial.x, trial.y)
        if (
            trial.action == TOGGLE
            and is_falsified(inquiry.ledger, belief.world, trial)
            and text_of(physics, tile) == target
        ):
            teach(inquiry, condition(physics, TOGGLE_IT, tile, NOTHING, 0))
            inquiry.ledger = without_trials(inquiry.ledger, trial[:2], TOGGLE)
