"""Adds an example to the ledger, and revises the learned rules to fit it."""

from collections.abc import Iterable

from fogplan_core.belief import Belief
from fogplan_core.belief.evidence import is_falsified
from fogplan_core.belief.ledger import Ledger
from fogplan_core.world.actions import HEADING_NAMES, TOGGLE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grounding import Ground
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import ANY, ENTER, EVENT_NAMES, LIFT, MEET, NEAR, TOGGLE_IT, WALKABLE
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.learn.examples import condition_of, in_order, revised, with_example
from fogplan_monitor.learn.induction import has_effect, subjects_of
from fogplan_monitor.learn.trials import without_trials


def text_of(compiled_world: CompiledWorld, tile: int) -> str:
    """A tile as a class in a rule."""
    kind, colour, state = compiled_world.legend.tiles[tile]
    has_states = any(other.kind == kind and other.state for other in compiled_world.legend.palette)
    return (
        str(
            compiled_world.legend.tiles[tile]._replace(
                state=state or "state0" * (has_states and kind != "door")
            )
        )
        if colour
        else kind
    )


def held_text(compiled_world: CompiledWorld, tile: int) -> str:
    """A tile as the class of a rule's `holding` or `hand`."""
    return "nothing" if tile == NOTHING else text_of(compiled_world, tile)


def condition(compiled_world: CompiledWorld, event: int, tile: int, other: int, side: int) -> Rule:
    """A rule with an event's conditions and no effect.

    `other` is the hand or, for `meet`, the second thing.
    """
    rule = Rule(EVENT_NAMES[event], text_of(compiled_world, tile))
    if event in (NEAR, MEET):
        rule = rule._replace(side=HEADING_NAMES[side])  # type: ignore[arg-type]
    if event == MEET:
        return rule._replace(beside=text_of(compiled_world, other))
    return rule if event in (NEAR, LIFT) else rule._replace(holding=held_text(compiled_world, other))


def learn_from_example(diagnosis: Diagnosis, rule: Rule, usual: bool = False, doubts: int = 0) -> None:
    """Record an example, induce the rules again, and predict with them from now on.

    The arguments are those of `with_example`.
    """
    if not diagnosis.may_learn:
        return
    ledger, world = diagnosis.ledger, diagnosis.belief.world
    is_news = all(each.rule != in_order(rule) for each in ledger.model.examples)
    if is_news and has_effect(rule) and not usual:
        for idle in _negative_examples(diagnosis.belief, ledger, diagnosis.compiled_world, rule):
            ledger = with_example(ledger, idle, usual=True)
    if is_news and rule.on == "near" and rule.becomes:
        # With a hidden hand, a `near` effect on a dropped thing may have been attributed to `lift`.
        lifting = Rule("lift", rule.tile, hand=rule.becomes)
        if any(each.rule == lifting for each in ledger.model.examples):
            ledger = revised(
                with_example(ledger, lifting._replace(hand=""), usual=True, doubts=-1), world, lifting
            )
    before = diagnosis.ledger.rules
    diagnosis.ledger = revised(with_example(ledger, rule, usual, doubts), world, in_order(rule))
    if diagnosis.ledger.rules != before:
        news = [f"learned that {row}" for row in diagnosis.ledger.rules if row not in before]
        news = news or [f"it is not so that {row}" for row in before if row not in diagnosis.ledger.rules]
        diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, "; ".join(news))
        diagnosis.use(diagnosis.simulator_under(diagnosis.ledger))


def _negative_examples(
    belief: Belief, ledger: Ledger, compiled_world: CompiledWorld, rule: Rule
) -> Iterable[Rule]:
    """Similar events that were caused earlier and did nothing. They limit how far a new rule generalises."""
    subjects, event = subjects_of(rule, belief.world), EVENT_NAMES.index(rule.on)
    known = {condition_of(each.rule)[:-1] for each in ledger.model.examples} | {
        condition_of(in_order(rule))[:-1]
    }
    for test in belief.tests:
        if test.event != event or any(
            _bears_on(row, test.event, test.tile, test.other) for row in compiled_world.ground
        ):
            continue
        if event == LIFT or (event == ENTER and not compiled_world.traits[test.tile] & WALKABLE):
            continue
        for side in range(4) if event in (NEAR, MEET) else (0,):
            idle = in_order(condition(compiled_world, event, test.tile, test.other, side))
            if (
                test.sides >> side & 1
                and subjects_of(idle, belief.world) == subjects
                and condition_of(idle)[:-1] not in known
            ):
                yield idle


def _bears_on(row: Ground, event: int, tile: int, other: int) -> bool:
    second = row.beside if event == MEET else row.holding
    return (row.event, row.tile) == (event, tile) and second in (ANY, other)


def rule_out_direct_toggle(diagnosis: Diagnosis, target: str) -> None:
    """Learn that toggling a tile does nothing, if it opens remotely and toggles of it have failed."""
    belief, compiled_world = diagnosis.belief, diagnosis.compiled_world
    for trial in diagnosis.ledger.trials:
        tile = belief.chart.at(trial.x, trial.y)
        if (
            trial.action == TOGGLE
            and is_falsified(diagnosis.ledger, belief.world, trial)
            and text_of(compiled_world, tile) == target
        ):
            learn_from_example(diagnosis, condition(compiled_world, TOGGLE_IT, tile, NOTHING, 0))
            diagnosis.ledger = without_trials(diagnosis.ledger, trial[:2], TOGGLE)
