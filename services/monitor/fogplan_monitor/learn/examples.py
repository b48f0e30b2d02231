"""The evidence: for each condition that has been met, the effect that it had and how often."""

from fogplan_core.belief.ledger import Example, Ledger
from fogplan_core.limits import MAX_EXAMPLES, MAX_STEP
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.rows import Rule
from fogplan_monitor.learn.induction import CONDITIONS, has_effect, induce, subjects_of
from fogplan_monitor.learn.rows import with_rows, without_rows

_OPPOSITE = dict(zip(HEADING_NAMES, HEADING_NAMES[2:] + HEADING_NAMES[:2], strict=True))


def in_order(rule: Rule) -> Rule:
    """The rule with the two things of a `meet` in alphabetical order, whichever was put down."""
    if rule.on != "meet" or rule.tile <= rule.beside:
        return rule
    return rule._replace(tile=rule.beside, beside=rule.tile, side=_OPPOSITE[rule.side])  # type: ignore[arg-type]


def condition_of(rule: Rule) -> tuple[object, ...]:
    return tuple(getattr(rule, field) for field in (*CONDITIONS, "every"))


def with_example(ledger: Ledger, rule: Rule, usual: bool, doubts: int = 0) -> Ledger:
    """The ledger with one more observation of a rule's conditions and effects.

    It counts, or replaces a contrary example, once it has been made more than `doubts` times. `usual` says
    that the declared world predicts it.
    """
    if "unseen" in rule:  # fog teaches nothing, and no row may name it
        return ledger
    rule, examples = in_order(rule), ledger.model.examples
    old = next((each for each in examples if condition_of(each.rule) == condition_of(rule)), None)
    if old and old.rule == rule:
        new = old._replace(confirmed=min(old.confirmed + 1, MAX_STEP), contradicted=0)
    elif (
        old and old.confirmed > 0 and old.contradicted < doubts + (old.confirmed > 3 and not has_effect(rule))
    ):
        new = old._replace(contradicted=old.contradicted + 1)
    else:
        new = Example(rule, 1 if old else 1 - doubts, 0, usual)
    examples = (*(each for each in examples if each is not old), new)[-MAX_EXAMPLES:]
    return ledger._replace(model=ledger.model._replace(examples=examples))


def revised(ledger: Ledger, world: World, rule: Rule) -> Ledger:
    """The ledger with its rules for this rule's event and types induced again from the examples."""
    subjects = subjects_of(rule, world)
    examples = [
        each
        for each in ledger.model.examples
        if each.confirmed > 0 and subjects_of(each.rule, world) == subjects
    ]
    if not examples:
        return ledger
    rows = induce(examples, world)
    stale = without_rows(ledger, lambda row: subjects_of(row, world) == subjects and row not in rows)
    return with_rows(stale, rows.items())
