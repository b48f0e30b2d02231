"""Turns conditions on an episode's history into hidden counters, and the rules that update those."""

from collections.abc import Container, Sequence
from itertools import chain, count
from typing import Any

from fogplan_core.belief.examples import Effect, EventClass
from fogplan_core.limits import MAX_COUNTER
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.rows import COUNTER_KEYS, Counter
from fogplan_monitor.learn.conditions import Condition
from fogplan_monitor.learn.hypotheses import Hypothesis
from fogplan_monitor.learn.induction import Finding


def with_counters(findings: Sequence[Finding], world: World) -> tuple[list[Finding], list[Counter]]:
    """The findings with conditions on counters in place of those on history, and the new counters."""
    counters, updates, rewritten = dict[str, Counter](), dict[Hypothesis, Finding](), []
    unnamed, countdowns = _for_unnamed_counter(findings, world), dict[object, str]()
    for finding in findings:
        conditions = []
        for key, value in finding.hypothesis.conditions:
            changes: list[tuple[EventClass | None, str, int]] = []
            if key == "count":
                event, least = value
                name = "" if event == unnamed else " ".join(event)[:40].strip()
                counters[name] = Counter(name, 0, max(least, counters.get(name, Counter(name, 0, 0)).max))
                key, value, changes = "counter", (name, least, None), [(event, "adds", 1)]
            elif key == "countdown":
                event, after_event, from_start = value
                since = f"after {' '.join(event)}" if event else "left"
                name = countdowns.setdefault(value, _unused(f"steps {since}", counters))
                counters[name] = Counter(name, from_start, max(after_event, from_start))
                changes = [(None, "adds", -1), *[(event, "sets", after_event)] * bool(event)]
                key, value = "counter", (name, 0, 1)
            conditions.append(Condition(key, value))
            for event, effect, amount in changes:
                update = counter_update(event, effect, name, amount, world)
                updates.setdefault(update, finding._replace(hypothesis=update))
        rewritten.append(
            finding._replace(hypothesis=finding.hypothesis._replace(conditions=tuple(conditions)))
        )
    return [*rewritten, *updates.values()], [counter for counter in counters.values() if counter.name]


def _unused(name: str, taken: Container[str]) -> str:
    """The name, cut to a counter's greatest length, and numbered if it is taken."""
    numbered = (f"{name[:36].strip()} {number}" for number in count(2))
    return next(each for each in chain([name[:40].strip()], numbered) if each not in taken)


def counter_update(event: EventClass | None, key: str, name: str, amount: int, world: World) -> Hypothesis:
    """The hypothesis that a class of events, or with None every step, adds to a counter or sets it."""
    on, tile = (event[0], world.names.read(event[1])) if event else ("tick", ANYTHING)
    return Hypothesis(
        on, False, f"counter {name}", (Condition("tile", tile),), Effect(key, ((name, amount),))
    )


def _for_unnamed_counter(findings: Sequence[Finding], world: World) -> EventClass | None:
    """The one class of events to count with the unnamed counter, which the faster planner can handle.

    That counter has no small maximum, so each event must use its tile up.
    """
    counts: list[Any] = [
        value for each in findings for key, value in each.hypothesis.conditions if key == "count"
    ]
    is_taken = any(
        isinstance(value := getattr(rule, key), int) and value
        for rule in world.parts.rules
        for key in COUNTER_KEYS
    )
    if (
        is_taken
        or len({event for event, _ in counts}) != 1
        or max(least for _, least in counts) > MAX_COUNTER
    ):
        return None
    event: EventClass = counts[0][0]
    tiles: list[Any] = [
        each.value_of("tile") for each, *_ in findings if (each.on, each.aspect) == (event[0], "becomes")
    ]
    return event if any(tile.kind == world.names.read(event[1]).kind for tile in tiles) else None
