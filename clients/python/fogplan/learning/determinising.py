"""Simplifies a world into one in which the planner makes experiments: deterministic, and with no history."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fogplan.learning.evidence import Evidence
from fogplan_core.belief.examples import effects_in
from fogplan_core.belief.ledger import Support
from fogplan_core.limits import MAX_RULES
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row, Rule, Traits
from fogplan_core.world.tables import EVENT_NAMES, TICK

_LIKELY = 0.3  # an effect with this probability is taken for certain
_NEARLY_ALWAYS = 0.75  # which allows for slips


def determinised(
    world: World, learned: dict[Row, Support], doubted_deaths: int, avoided: Sequence[Rule]
) -> World:
    """The world to experiment in, which has no objective of its own.

    It lacks each learned cause of death that was seen at most `doubted_deaths` times, so that it is tried
    again. The events in `avoided` lose in it.
    """
    declared = world.declared
    doubted = {row for row, support in learned.items() if support.confirmed <= doubted_deaths}
    wins = {rule[:2] for rule in declared.rules if rule.ends == "won"}
    # An event that has both won and lost is tried again too, since what decides that may not have been seen.
    doubted |= {rule for rule in declared.rules if rule in learned and rule[:2] in wins}
    tiles = (_without_death(row) if row in doubted else row for row in declared.tiles)
    rules = (_simplified(rule._replace(ends="") if rule in doubted else rule) for rule in declared.rules)
    # The client reads the counters that an encoding lists, so those must stay.
    counters = declared.counters if world.parts.encoding.counters else ()
    kept = (*avoided, *filter(None, rules))[:MAX_RULES]
    return World.of(
        declared._replace(
            tiles=tuple(tiles), rules=kept, counters=counters, objective="mission", step_reward=0
        )
    )


def _without_death(row: Traits) -> Traits:
    return row._replace(deadly=None, walkable=None, reward=None) if row.deadly else row


def _simplified(rule: Rule) -> Rule | None:
    """The rule without timers, chance and named counters; None if the classical search cannot follow it."""
    if rule.on not in EVENT_NAMES[:TICK] or rule.underfoot or rule.below is not None:
        return None
    if rule.chance and (rule.chance < _LIKELY or "motion" in effects_in(rule)):
        return None
    count, adds = (value if isinstance(value, int) else 0 for value in (rule.count, rule.adds))
    ends = "lost" if rule.ends == "lost" else ""
    simple = rule._replace(count=count, adds=adds, sets=None, after=None, lasts=None, chance=None, ends=ends)  # type: ignore[arg-type]
    # A rule that only won or paid is left out, since without an effect it would disable the later ones.
    return (
        simple
        if effects_in(simple._replace(reward=0)) or adds or not (rule.ends or rule.reward or rule.sets)
        else None
    )


def winning_actions(evidence: Sequence[Evidence], verdicts: Sequence[bool | None]) -> Iterator[Rule]:
    """A rule that loses for each action that nearly always wins, and so would cut experiments short."""
    tries, wins = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for each, won in zip(evidence, verdicts, strict=True):
        for moment in each.moments:
            acts = [(on, tile.kind) for (on, tile, *_), *_ in moment.occurrences if on in ("lift", "toggle")]
            tries.update(acts)
            wins.update(acts if won and moment is each.moments[-1] else ())
    return (
        Rule(*act, ends="lost") for act, count in wins.items() if count > max(2, _NEARLY_ALWAYS * tries[act])
    )
