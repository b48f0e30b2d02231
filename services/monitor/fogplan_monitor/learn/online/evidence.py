"""The examples that a belief keeps, and the learned rows that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

from fogplan_core.belief.evidence import SETTLED, is_tentative, support_of
from fogplan_core.belief.examples import Cause, Example, examples_stating
from fogplan_core.belief.ledger import Ledger
from fogplan_core.limits import MAX_CAUSES, MAX_EVIDENCE_BYTES, MAX_EXAMPLES, MAX_RULES, MAX_STEP
from fogplan_core.wire.learned import stored_size
from fogplan_core.world.actions import ACTION_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row, Rule
from fogplan_monitor.learn.classes import changed_tile
from fogplan_monitor.learn.induction import Finding, induce
from fogplan_monitor.learn.prior import GROUND_EVENTS, UNEXPLAINED, Noise
from fogplan_monitor.learn.proposals.hidden_hand import with_possible_held_tiles
from fogplan_monitor.learn.rows import goal_of, rows_of

# The monitor sees few of the steps that confirm a rule. So that a rule is not kept for those alone, a failure
# that no slip explains counts for much more.
_WITHOUT_NOISE = Noise(tuple((name, 0.0015) for name in ACTION_NAMES), change=UNEXPLAINED, absence=1e-15)
_WITH_NOISE = Noise(tuple((name, 0.015) for name in ACTION_NAMES), change=UNEXPLAINED, absence=1e-3)
_MOST_UNEXPLAINED = 8
_MANY_CAUSES = 4  # a change that may have had so many teaches little


def topic_of(cause: Cause) -> tuple[str, ...]:
    """What a cause is about. Causes bear on the same hypotheses only if they have the same topic."""
    event = cause.event
    if cause.aspect == "turns_into":
        return cause.aspect, cause.target.kind
    kinds = () if event.on in GROUND_EVENTS else (event.tile.kind, event.beside.kind * (event.on == "meet"))
    return cause.aspect, event.on, *kinds


@lru_cache(maxsize=1 << 12)
def topics_of(example: Example) -> frozenset[tuple[str, ...]]:
    return frozenset(map(topic_of, example.causes))


def _is_about(row: Row, examples: Iterable[Example], world: World) -> bool:
    """Whether any of the examples has a cause with the row's type and, for a rule, its event."""
    kind, on = world.names.read(row.tile).kind, row.on if isinstance(row, Rule) else ""
    return any(
        kind in ("", event.tile.kind) and on in ("", event.on)
        for each in examples
        for event, *_ in each.causes
    )


def learned_world(ledger: Ledger, world: World) -> World:
    """The world with all the learned rows."""
    return _with_rows(world, ledger.rules[::-1])


def settled_world(ledger: Ledger, world: World) -> World:
    """The world with the learned rows whose evidence is no longer counted."""
    rows = zip(ledger.rules, support_of(ledger), strict=True)
    return _with_rows(world, tuple(row for row, support in rows if not is_tentative(support))[::-1])


_with_rows = lru_cache(maxsize=64)(World.with_rows)


def self_changing_types(ledger: Ledger) -> set[str]:
    """The types whose changes the learned rows mostly fail to explain. They teach nothing more."""
    changes = Counter[str]()
    for each in ledger.model.examples:
        if each.is_change and (tile := changed_tile(each.causes[0])):
            changes[tile.kind] += each.times
    rows = zip(ledger.rules, support_of(ledger), strict=True)
    explained = sum(
        support.confirmed * sum(map(bool, (row.becomes, row.beside_becomes, row.every)))
        for row, support in rows
        if isinstance(row, Rule)
    )
    return {kind for kind, count in changes.items() if count > 2 * explained + _MOST_UNEXPLAINED}


def _subject_of(cause: Cause) -> tuple[object, ...]:
    """A cause's aspect and event, with the very tiles that it is on."""
    event = cause.event
    return cause.aspect, event.on, event.tile, event.on == "meet" and event.beside


def with_examples(examples: Sequence[Example], new: Iterable[Example]) -> tuple[Example, ...]:
    """The examples with more counted. Past the limits, those go that were seen least lately.

    Changes are kept longest, and then the failures on the same tiles, which show a rule's conditions.
    """
    counts = {each._replace(times=1): each.times for each in examples}
    for each in new:
        key = each._replace(causes=each.causes[:MAX_CAUSES], times=1)
        counts[key] = min(counts.pop(key, 0) + each.times, MAX_STEP)
    merged = [key if count == 1 else key._replace(times=count) for key, count in counts.items()]
    if len(merged) <= MAX_EXAMPLES and sum(map(stored_size, merged)) <= MAX_EVIDENCE_BYTES:
        return tuple(merged)
    changed = {_subject_of(cause) for each in merged if each.is_change for cause in each.causes}

    def rank(each: Example) -> int:
        if each.is_change:
            return 0 if len(each.causes) < _MANY_CAUSES else 2
        return 1 if _subject_of(each.causes[0]) in changed else 2

    latest_first = merged[::-1]
    ranked = sorted(latest_first, key=rank)[:MAX_EXAMPLES]
    sizes = accumulate(map(stored_size, ranked))
    kept = {each for each, size in zip(ranked, sizes, strict=True) if size <= MAX_EVIDENCE_BYTES}
    return tuple(each for each in merged if each in kept)


def revised(ledger: Ledger, world: World, new: Sequence[Example]) -> Ledger:
    """The ledger with more examples, and with the rows and the goal that are induced from them all.

    A row may have come without evidence, as through the protocol. It stays as it is until an example is about
    it, and then counts as settled.
    """
    old, is_noisy = ledger.model.examples, ledger.model.noisy or ledger.slips > 1
    given = [row for row in ledger.rules[::-1] if not _is_about(row, old, world)]
    kept = {row: SETTLED for row in given if not _is_about(row, new, world)}
    stated = (
        each
        for row in given
        if row not in kept
        for each in examples_stating(row, world.names, SETTLED.confirmed)
    )
    examples = with_examples(old, (*stated, *new))
    findings = tuple(
        finding
        for group in _independent_groups(with_possible_held_tiles(examples))
        for finding in _induce(group, world, is_noisy)
    )
    rows = list((rows_of(findings, world) | kept).items())[:MAX_RULES][::-1]
    has_wins = any(each.causes[0].effects[0].value == "won" for each in examples)
    model = ledger.model._replace(
        support=tuple(support for _, support in rows),
        goal=goal_of(findings) if has_wins else ledger.model.goal,
        examples=examples,
    )
    return ledger._replace(rules=tuple(row for row, _ in rows), model=model)


@lru_cache(maxsize=1 << 10)
def _induce(examples: tuple[Example, ...], world: World, is_noisy: bool) -> tuple[Finding, ...]:
    return induce(examples, world, _WITH_NOISE if is_noisy else _WITHOUT_NOISE).findings


def _independent_groups(examples: Sequence[Example]) -> list[tuple[Example, ...]]:
    """The examples in groups that share no topic, so that a new one changes what only its group teaches."""
    leaders: dict[tuple[str, ...], tuple[str, ...]] = {}

    def leader_of(topic: tuple[str, ...]) -> tuple[str, ...]:
        while topic in leaders:
            topic = leaders[topic]
        return topic

    for each in examples:
        if len(each.causes) > 1:
            first, *others = sorted(set(map(leader_of, topics_of(each))))
            leaders |= dict.fromkeys(others, first)
    groups = defaultdict[tuple[str, ...], list[Example]](list)
    for each in examples:
        groups[leader_of(min(topics_of(each)))].append(each)
    return [tuple(groups[topic]) for topic in sorted(groups)]
