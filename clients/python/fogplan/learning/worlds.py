"""Writes a fitted model as a world: the one to save, the one to test, and the one to experiment in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from fogplan.learning.counters import counter_update, with_counters
from fogplan.learning.entities import Move, fit_movement
from fogplan.learning.evidence import Evidence
from fogplan.learning.fitting import Model
from fogplan_core.belief.examples import TRAIT_EVENTS
from fogplan_core.belief.ledger import Support
from fogplan_core.limits import MAX_COUNTERS, MAX_RULES
from fogplan_core.world import rows
from fogplan_core.world.actions import PRIMITIVE_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING, is_free
from fogplan_core.world.rows import Row, Traits
from fogplan_monitor.learn.induction import Finding
from fogplan_monitor.learn.numbering import Numbering
from fogplan_monitor.learn.prior import LEAST_GAIN_TO_SAVE
from fogplan_monitor.learn.rows import goal_of, rows_of
from fogplan_monitor.learn.step import EMPTY

_LEAST_ATTACKS = 0.25  # a smaller share of the endings may have been misread
_TRACKED_CHANCE = 0.05
_TRACKED_TRAITS: dict[str, Any] = {"moves": {"moves": True}, "opaque": {"opaque": True, "walkable": True}}


class Description(NamedTuple):
    world: World
    support: dict[Row, Support]  # of each learned row


def is_established(finding: Finding) -> bool:
    """Whether a finding is more than a guess. Only a tile's own traits are taken from a single sighting.

    Those include a death or a penalty on entering it, which the agent avoids from then on.
    """
    each, (key, value, _) = finding.hypothesis, finding.hypothesis.effect
    is_harmful = (each.on, each.chance) == ("enter", 1) and (
        value < 0 if key == "reward" else value == "lost"
    )
    is_trait = len(each.conditions) == 1 and (each.aspect in TRAIT_EVENTS or is_harmful)
    return finding.gain >= LEAST_GAIN_TO_SAVE and (finding.support.confirmed > 1 or is_trait)


def world_with(
    base: World,
    model: Model,
    findings: Sequence[Finding],
    actions: Sequence[str],
    numbering: Numbering,
    evidence: Sequence[Evidence],
) -> Description:
    """The base world with some of the model's findings."""
    chosen, steps = list(findings), sum(each.episode.steps for each in evidence)
    chosen += [
        Finding(counter_update(None, "adds", name, change, base), Support(steps), LEAST_GAIN_TO_SAVE)
        for name, change in model.counter_changes.items()
        if change
    ]
    shown = evidence[0].episode.observations[0].counters
    if shown is not None and not isinstance(shown, Mapping):
        # Observations that list every counter in order leave no place for a hidden one.
        chosen = [each for each in chosen if not any(map(each.hypothesis.value_of, ("count", "countdown")))]
    observed = _observed_counters(base, evidence)
    names = {counter.name for counter in (*base.declared.counters, *observed)}
    chosen, hidden = with_counters([each for each in chosen if _counters_in(each) <= names], base)
    support = _with_movement(rows_of(tuple(chosen), base), evidence, base)
    keys: dict[str, Any] = {"actions": _actions(base, actions, numbering, support)}
    if any(map(_counters_in, chosen)):
        keys["counters"] = (*base.declared.counters, *observed, *hidden)
    if numbering.noise and not base.declared.action_noise:
        replacement = (
            (keys["actions"] or base.parts.actions)[numbering.actions.index(numbering.noise_action)]
            if numbering.noise_action
            else ""
        )
        keys |= {"action_noise": numbering.noise, "noise_action": replacement}
    is_stochastic = numbering.noise or any(each.hypothesis.chance < 1 for each in chosen)
    if (model.maximises_return or is_stochastic) and not base.declared.max_steps:
        limits = {each.episode.steps for each in evidence if each.episode.truncated}
        # A limit that differs between episodes cannot be stated.
        keys["max_steps"] = next(iter(limits)) if len(limits) == 1 else 0
    if model.maximises_return and any(
        (row.reward or 0) > 0 for row in (*support, *base.declared.tiles, *base.declared.rules)
    ):
        keys |= {"objective": "return", "step_reward": base.declared.step_reward or model.step_reward}
    elif goal := goal_of(chosen):
        keys["goal"] = goal
    world = base.with_rows(support, **keys)
    if (
        max(len(world.declared.rules), len(world.declared.tiles)) > MAX_RULES
        or len(world.declared.counters) > MAX_COUNTERS
    ):
        # The limits of a world file leave room for only the findings that add most to the score.
        findings = sorted(findings, key=lambda each: each.gain)
        weakest = set(findings[: 1 + len(findings) // 10])
        stronger = [each for each in model.findings if each in findings and each not in weakest]
        if findings:
            return world_with(base, model, stronger, actions, numbering, evidence)
    return Description(world, support)


def rows_for_tracking(model: Model) -> tuple[Row, ...]:
    """What is known and helps to read the episodes: tiles that move or block sight, and chance moves."""
    traits = (
        Traits(str(each.value_of("tile")), **_TRACKED_TRAITS[each.aspect])
        for each, support, _ in filter(is_established, model.findings)
        if each.aspect in _TRACKED_TRAITS and each.effect.value and support.confirmed > 1
    )
    return (*traits, *_chance_moves(model))


def _chance_moves(model: Model) -> tuple[Row, ...]:
    """Rules for the tracker, if it is established that the agent is moved by chance wherever it stands."""
    moves = [
        each
        for each, *_ in filter(is_established, model.findings)
        if each.aspect == "motion" and each.chance < 1
    ]
    ways = {each.on for each in moves if each.value_of("tile") in (ANYTHING, EMPTY)}
    # They allow every direction, since the rarer ones may not have been seen yet.
    veers = [
        rows.Rule("step", veers=way, chance=_TRACKED_CHANCE)
        for way in ("left", "right", "back")
        if "step" in ways
    ]
    gusts = [
        rows.Rule("tick", carries=way, chance=_TRACKED_CHANCE)
        for way in get_args(rows.Heading)
        if way and "tick" in ways
    ]
    return (*veers, *gusts)


def _actions(
    base: World, actions: Sequence[str], numbering: Numbering, learned: Iterable[Row]
) -> tuple[str, ...]:
    """The value of the key `actions`. A name that is the learner's own stays only if a rule has it."""
    events = {row.on for row in (*learned, *base.parts.rules) if isinstance(row, rows.Rule)}
    is_renumbered = any(
        name in PRIMITIVE_NAMES and name != old for name, old in zip(actions, base.parts.actions, strict=True)
    )
    named = tuple(
        name if name in (*PRIMITIVE_NAMES, *events) else "nothing" if is_renumbered else fitted
        for name, fitted in zip(actions, numbering.actions, strict=True)
    )
    return base.declared.actions if named == base.parts.actions else named


def _counters_in(finding: Finding) -> set[str]:
    """The named counters that a finding tests or changes."""
    each = finding.hypothesis
    names = {value[0] for key, value in each.conditions if key == "counter"}
    return (
        names | {each.aspect.removeprefix("counter ")} if each.aspect.startswith("counter ") else names
    ) - {""}


def _observed_counters(base: World, evidence: Sequence[Evidence]) -> list[rows.Counter]:
    """The counters that the observations show by name, and that the world does not declare."""
    first = evidence[0].moments[0].counters[0]
    values = [moment.counters[1] for each in evidence for moment in each.moments]
    return [
        rows.Counter(name, start, max(start, 1, *(each.get(name, 0) for each in values)) + 1)
        for name, start in first.items()
        if name not in base.names.counters and is_free(name)
    ]


def _with_movement(
    support: dict[Row, Support], evidence: Sequence[Evidence], base: World
) -> dict[Row, Support]:
    """The rows, with the pattern and the speed of each type that moves, and what its contact does."""
    kinds = {row: base.names.read(row.tile).kind for row in support}
    moving, attacking = (
        {kinds[row] for row in support if isinstance(row, Traits) and row.moves},
        _attacking_types(evidence),
    )
    found: dict[Row, Support] = {}
    for row, counts in support.items():
        kind = kinds[row]
        if isinstance(row, Traits) and row.moves:
            pattern, speed = fit_movement(
                sum((each.entities.moves[kind] for each in evidence), Counter[Move]()).items()
            )
            row = row._replace(moves=pattern, speed=speed)
        if isinstance(row, Traits) and row.deadly and kind in moving - attacking:
            # The trait would also say that it steps onto the agent.
            found[rows.Rule("enter", row.tile, ends="lost", reward=row.reward or 0)] = counts
            row = row._replace(deadly=None, reward=None, walkable=None)
        found |= {row: counts} if isinstance(row, rows.Rule) or row != Traits(row.tile) else {}
    return found


def _attacking_types(evidence: Sequence[Evidence]) -> set[str]:
    """The types of entity near which episodes often ended although the agent had stepped at nothing."""
    endings, attacks = Counter[str](), Counter[str]()
    for moment in (each.moments[-1] for each in evidence if each.episode.terminated and not each.exits):
        kinds = {contact.event.tile.kind for contact in moment.contacts}
        has_stepped = any(
            on in ("enter", "bump") and tile != EMPTY for (on, tile, *_), *_ in moment.occurrences
        )
        endings.update(kinds)
        attacks.update(() if has_stepped or any(contact.cell for contact in moment.contacts) else kinds)
    return {kind for kind, count in attacks.items() if count >= _LEAST_ATTACKS * endings[kind]}
