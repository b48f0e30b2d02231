"""Writes a fitted model as a world: the one to save, the one to test, and the one to experiment in."""

from collections import Counter
from collections.abc import Iterable, Sequence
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

_TRACKED_CHANCE = 0.05
_LIKELY = 0.3  # an effect on a tile with this probability is planned on, while experimenting


class Description(NamedTuple):
    world: World
    support: dict[Row, Support]  # of each learned row


def is_established(finding: Finding) -> bool:
    """Whether a finding is more than a guess. Only a tile's own traits are taken from a single sighting."""
    each = finding.hypothesis
    is_trait = each.aspect in TRAIT_EVENTS or (each.on, each.effect.value, len(each.conditions)) == (
        "enter",
        "lost",
        1,
    )
    return finding.gain >= LEAST_GAIN_TO_SAVE and (finding.support.confirmed > 1 or is_trait)


def describe(
    base: World,
    model: Model,
    findings: Iterable[Finding],
    actions: Sequence[str],
    numbering: Numbering,
    evidence: Sequence[Evidence],
) -> Description:
    """The base world with some of the model's findings."""
    chosen, steps = list(findings), sum(each.episode.steps for each in evidence)
    chosen += [
        Finding(counter_update(None, "adds", name, drift, base), Support(steps), LEAST_GAIN_TO_SAVE)
        for name, drift in model.counter_drifts.items()
        if drift
    ]
    observed = _observed_counters(base, evidence)
    names = {counter.name for counter in (*base.declared.counters, *observed)}
    chosen, hidden = with_counters([each for each in chosen if _counters_in(each) <= names], base)
    support = _with_movement(rows_of(tuple(chosen), base), evidence, base)
    keys: dict[str, Any] = {"actions": _actions(base, actions, support)}
    if any(map(_counters_in, chosen)):
        keys["counters"] = (*base.declared.counters, *observed, *hidden)[:MAX_COUNTERS]
    if numbering.noise and not base.declared.action_noise:
        replacement = (
            (keys["actions"] or base.parts.actions)[numbering.actions.index(numbering.noise_action)]
            if numbering.noise_action
            else ""
        )
        keys |= {"action_noise": numbering.noise, "noise_action": replacement}
    if model.maximises_return and any(
        (row.reward or 0) > 0 for row in (*support, *base.declared.tiles, *base.declared.rules)
    ):
        limits = Counter(each.episode.steps for each in evidence if each.episode.truncated)
        keys |= {"objective": "return", "step_reward": base.declared.step_reward or model.step_reward}
        keys["max_steps"] = base.declared.max_steps or max(limits, key=limits.__getitem__, default=0)
    elif goal := goal_of(chosen):
        keys["goal"] = goal
    kept = list(support)[: MAX_RULES - len(base.declared.rules)]
    return Description(base.with_rows(kept, **keys), support)


def for_experiments(
    base: World, model: Model, actions: Sequence[str], evidence: Sequence[Evidence], doubted_deaths: int
) -> World:
    """A deterministic world with no goal of its own, in which the planner makes experiments.

    It leaves out each cause of death that was seen at most `doubted_deaths` times, so that it is tried again.
    """
    findings = []
    for finding in model.findings:
        each = finding.hypothesis
        keys = {key for key, _ in each.conditions}
        if (
            each.on == "tick"
            or each.aspect in ("reward", "lasts")
            or each.effect.value == "won"
            or _counters_in(finding)
            or "countdown" in keys
        ):
            continue
        if each.aspect == "ends":
            may_win = any(
                (other.on, other.effect.value) == (each.on, "won")
                and other.value_of("tile") == each.value_of("tile")
                for other, *_ in model.findings
            )
            is_kept = (finding.support.confirmed > doubted_deaths and not may_win) or not each.effect.key
        else:
            is_kept = each.chance >= (1 if each.aspect == "motion" else _LIKELY)
        if is_kept:
            findings.append(
                finding._replace(hypothesis=each._replace(chance=1, effect=each.effect._replace(after=0)))
            )
    counted, counters = with_counters(findings, base)
    support = rows_of(tuple(each for each in counted if not counters or not _counters_in(each)), base)
    world = base.with_rows(
        list(support)[: MAX_RULES - len(base.declared.rules)], actions=_actions(base, actions, support)
    )
    return world.with_rows((), objective="mission", step_reward=0)


def chance_moves(model: Model) -> tuple[Row, ...]:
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


def _actions(base: World, actions: Sequence[str], learned: Iterable[Row]) -> tuple[str, ...]:
    """The value of the key `actions`. A name that is the learner's own stays only if a rule has it."""
    events = {row.on for row in (*learned, *base.parts.rules) if isinstance(row, rows.Rule)}
    is_renumbered = any(
        name in PRIMITIVE_NAMES and name != old for name, old in zip(actions, base.parts.actions, strict=True)
    )
    named = tuple(
        name
        if name in (*PRIMITIVE_NAMES, *events)
        else "done"
        if old == "done" and not is_renumbered
        else "nothing"
        for name, old in zip(actions, base.parts.actions, strict=True)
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
    """The rows, with the pattern and the speed of each type that moves."""

    def fitted(row: Row) -> Row:
        if not isinstance(row, Traits) or not row.moves:
            return row
        kind = base.names.read(row.tile).kind
        pattern, speed = fit_movement(
            sum((each.entities.moves[kind] for each in evidence), Counter[Move]()).items()
        )
        return row._replace(moves=pattern, speed=speed)

    return {fitted(row): each for row, each in support.items()}
