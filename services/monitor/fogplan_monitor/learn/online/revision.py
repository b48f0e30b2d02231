"""Adds examples to the ledger, and revises the learned rows to fit them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from fogplan_core.belief.examples import Example, examples_stating
from fogplan_core.belief.ledger import Ledger
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.learn.declared import is_declared
from fogplan_monitor.learn.online.evidence import (
    learned_world,
    revised,
    settled_world,
    topics_of,
)
from fogplan_monitor.learn.online.tried_events import counterexamples
from fogplan_monitor.learn.proposals.tiles import Sighting
from fogplan_monitor.learn.step import Occurrence

_WATCHED = {"turn": 1, "step": 2}  # the bits of `Ledger.watched_moves`


def learn(
    diagnosis: Diagnosis,
    examples: Iterable[Example],
    tried: Sequence[Occurrence] = (),
    changes: Sequence[Sighting] = (),
) -> None:
    """Learn from the examples, report what is new, and predict with the revised rows from now on."""
    _adopt(diagnosis, with_evidence(diagnosis.ledger, diagnosis.belief.world, examples, tried, changes))


def forget(diagnosis: Diagnosis, on: str) -> None:
    """Withdraw what has been learned about one event, with its examples."""
    ledger, model = diagnosis.ledger, diagnosis.ledger.model
    rows = tuple(row for row in ledger.rules if getattr(row, "on", "") != on)
    examples = tuple(each for each in model.examples if all(cause.event.on != on for cause in each.causes))
    if (rows, examples) != (ledger.rules, model.examples):
        _adopt(
            diagnosis,
            revised(
                ledger._replace(rules=rows, model=model._replace(examples=examples)),
                diagnosis.belief.world,
                (),
            ),
        )


def with_evidence(
    ledger: Ledger,
    world: World,
    examples: Iterable[Example],
    tried: Sequence[Occurrence] = (),
    changes: Sequence[Sighting] = (),
) -> Ledger:
    """The ledger with the surprises among the examples, and those that share a topic with any surprise."""
    old, stored = ledger.model.examples, [each for each in map(_as_stored, examples) if each.causes]
    surprises = [each for each in stored if _is_surprise(each, world)]
    stated = (each for row in ledger.rules for each in _stating(row, world))
    topics = frozenset().union(*map(topics_of, (*old, *stated, *surprises)))
    new = [
        each
        for each in stored
        if each in surprises or (topics & topics_of(each) and is_declared(each, world))
    ]
    ledger = ledger._replace(watched_moves=_watched_moves(ledger.watched_moves, stored, surprises))
    if all(each.is_change and is_declared(each, settled_world(ledger, world)) for each in new):
        return ledger
    first_seen = (
        each for each in surprises if each.is_change and all(each.causes != other.causes for other in old)
    )
    limits = (
        limit
        for each in first_seen
        for cause in each.causes
        for limit in counterexamples(cause, tried, (*old, *new), changes)
    )
    # A tried event with no example went as predicted, so it had no effect only if neither world predicts one.
    learned = learned_world(ledger, world)
    unchanged = (
        each for each in dict.fromkeys(limits) if is_declared(each, world) and is_declared(each, learned)
    )
    return revised(ledger, world, (*unchanged, *new))


@lru_cache(maxsize=1 << 10)
def _stating(row: Row, world: World) -> tuple[Example, ...]:
    return tuple(examples_stating(row, world.names, 1))


def _adopt(diagnosis: Diagnosis, after: Ledger) -> None:
    before, diagnosis.ledger = diagnosis.ledger, after
    if set(after.rules) == set(before.rules) and after.model.goal == before.model.goal:
        return
    news = [f"learned that {row}" for row in after.rules if row not in before.rules]
    if after.model.goal not in ("", before.model.goal):
        news.append(f"learned that the goal is to {after.model.goal}")
    news = news or [f"it is not so that {row}" for row in before.rules if row not in after.rules]
    diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, "; ".join(news) or "the learned goal does not hold")
    diagnosis.use(diagnosis.simulator_under(after))


def _as_stored(example: Example) -> Example:
    """The example without its delays, which only recorded episodes can teach."""
    causes = tuple(cause._replace(latest=0) for cause in example.causes if not cause.earliest)
    # A turn is diagnosed only after a surprising one, so a usual turn also stands for those that are not.
    is_usual_turn = example.causes[0].event.on == "turn" and not example.is_change
    return example._replace(causes=causes, times=example.times + is_usual_turn)


def _is_surprise(example: Example, world: World) -> bool:
    """Whether the declared world fails to predict an example.

    An action that did nothing is no surprise: that may be a slip or one odd cell, and its trial counts it.
    """
    may_have_failed = example.slips or example.causes[0].aspect in ("turns_into", "walkable", "pushes")
    return (example.is_change or not may_have_failed) and not is_declared(example, world)


def _watched_moves(watched: int, examples: Sequence[Example], surprises: Sequence[Example]) -> int:
    """After a move that may have been a slip, the next of its kind is diagnosed too, however it goes."""
    for each in examples:
        for cause in each.causes:
            bit = _WATCHED.get(cause.event.on, 0) * (cause.aspect == "motion")
            watched = watched | bit if each in surprises and each.slips else watched & ~bit
    return watched
