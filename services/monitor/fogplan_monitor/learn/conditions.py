"""The conditions that a hypothesis may have, with the causes for which each one holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.examples import TRAIT_EVENTS, Cause, Event, Occasion
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING, SAME
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn import prior
from fogplan_monitor.learn.classes import classes_of
from fogplan_monitor.learn.declared import rules_about

Mask: TypeAlias = NDArray[np.bool_]
_LONGEST_PERIOD = 8
_THRESHOLDS = 3  # that are tried for each count: those that most surprises meet exactly
# A condition is cheaper than none if a declared rule for the same event and tile has it, or one on its key.
_AS_DECLARED, _LIKE_DECLARED = -0.5, -0.25


class Condition(NamedTuple):
    """One condition. `key` is a rule's own, or one of `prior.HISTORY`, whose values are:

    last: how wide a class the tile was the last of, as in `Event.last`.
    once: the event's class, which has not happened before.
    count: a class of events, and the least number of times that it has happened.
    countdown: a class of events or None; the least steps since it happened; and the same from the start.
    counter: the name of an observed counter, its least value, and the value that it is below or None.
    """

    key: str
    value: Any


# The condition of a "near" rule without `side`. It holds for a step next to the tile, and not for a drop.
ANY_SIDE = Condition("side", "")


def required_keys(on: str, aspect: str) -> tuple[str, ...]:
    """The keys that every hypothesis about an event and an aspect has a condition on."""
    needs_neighbour = on == "meet" or aspect in ("pushes", "beside_becomes")
    return (
        "tile",
        *["beside"] * needs_neighbour,
        *["every"] * (aspect == "turns_into"),
        *["side"] * (on == "near"),
    )


def condition_table(
    causes: Sequence[Cause], is_surprise: Mask, world: World
) -> dict[Condition, tuple[float, Mask]]:
    """Each condition's cost, and where it holds. The causes are about one kind of event and one aspect."""
    groups = defaultdict[tuple[Event, Tile], list[int]](list)
    for index, cause in enumerate(causes):
        groups[
            cause.event._replace(occasion=None) if cause.event.occasion else cause.event, cause.target
        ].append(index)
    tiles = (tile for event, target in groups for tile in (event.tile, event.holding, event.beside, target))
    with_states = frozenset(tile.kind for tile in tiles if tile.state.startswith("state"))
    table: dict[Condition, tuple[float, Mask]] = {}
    for (event, target), indices in groups.items():
        for condition, cost in _conditions_on(event, causes[0].aspect, target, with_states, world):
            if condition not in table:
                table[condition] = cost, np.zeros(len(causes), bool)
            table[condition][1][indices] = True
    # What was not recorded of an event may have met any condition.
    for (event, _), indices in groups.items():
        unknown = {key for key in ("holding", "beside") if not getattr(event, key).kind} | {
            "side" * (not event.side)
        }
        for condition, (_, holds) in table.items() if unknown - {""} else ():
            holds[indices] |= condition.key in unknown
    if any(cause.event.occasion for cause in causes) and causes[0].aspect not in (
        "portable",
        "tries",
        "moves",
    ):
        on_history = dict(_on_history(causes, is_surprise))
        choices = Counter(condition.key for condition in on_history)
        table |= {
            condition: (prior.history_cost(condition.key, choices[condition.key]), holds)
            for condition, holds in on_history.items()
        }
    return table


@lru_cache(maxsize=1 << 14)
def _conditions_on(
    event: Event, aspect: str, target: Tile, with_states: frozenset[str], world: World
) -> list[tuple[Condition, float]]:
    """The conditions on the tiles and the side that hold for an event, each with its cost."""
    is_trait, subject = aspect in TRAIT_EVENTS, event.tile

    def classes(key: str, tile: Tile, cost: float, other: Tile) -> Iterator[tuple[Condition, float]]:
        for wanted in classes_of(tile, other, tile.kind in with_states) if tile.kind else ():
            yield (
                Condition(key, wanted),
                cost + prior.class_cost(wanted, tile, world, is_trait and key == "tile"),
            )

    found = list(classes("tile", subject, prior.subject_cost(subject, event.on, world), ANYTHING))
    if event.on in prior.GROUND_EVENTS:
        found.append((Condition("tile", ANYTHING), prior.any_subject_cost()))
    if is_trait and aspect != "walkable":
        return found
    required, declared = required_keys(event.on, aspect), list(rules_about(event, world))
    # That a change is to tiles of the event's own colour is unlikely to be a coincidence.
    found += [
        (each, cost - 0.5 * (each.value.colour == SAME))
        for each, cost in classes("every", target, 0, subject)
        if "every" in required
    ]
    if event.on not in (*prior.GROUND_EVENTS, "leave", "near") or "beside" in required:
        found += classes(
            "beside", event.beside, 0 if "beside" in required else prior.CONDITION + 0.5, subject
        )
    if event.on not in ("lift", "meet"):
        held = list(classes("holding", event.holding, prior.CONDITION, subject))
        held += [(Condition("holding", ANYTHING), prior.CONDITION + 1)] * (
            event.holding.kind not in ("", "empty")
        )
        tools = {world.names.read(rule.holding) for rule in declared if rule.holding}
        for condition, cost in held:
            is_like_declared = any(tool.kind == condition.value.kind for tool in tools)
            bonus = _AS_DECLARED if condition.value in tools else _LIKE_DECLARED
            found.append((condition, (cost - prior.CONDITION) / 4 + bonus if is_like_declared else cost))
    if event.on == "near" and not event.put_down:
        found.append((ANY_SIDE, 0))
    if event.side and event.on not in ("turn", "tick"):
        found.append(
            (
                Condition("side", event.side),
                prior.CONDITION + (-0.25 if event.on in ("near", "meet") else 0.25),
            )
        )
    if aspect == "ends":
        costs = ((level, prior.HISTORY["last"] + 0.25 * abs(level - 2)) for level in range(1, event.last + 1))
        found += [(Condition("last", level), cost) for level, cost in costs]
    return [(each, cost + prior.ON_TRAIT * (is_trait and each.key != "tile")) for each, cost in found]


def _on_history(causes: Sequence[Cause], is_surprise: Mask) -> Iterator[tuple[Condition, Mask]]:
    """The conditions on what came earlier in the episode. The surprises decide which are worth trying."""
    blank = Occasion(0, None, {}, {}, {})
    occasions = [cause.event.occasion or blank for cause in causes]
    surprises = [occasions[index] for index in np.flatnonzero(is_surprise)]
    on, aspect, times = causes[0].event.on, causes[0].aspect, np.array([each.time for each in occasions])
    is_outcome = aspect in ("ends", "reward")

    def commonest(values: NDArray[Any]) -> list[int]:
        return [value for value, _ in Counter(values[is_surprise].tolist()).most_common(_THRESHOLDS)]

    places = Counter(each.at for each in surprises if each.at)
    for place, count in places.most_common(2 * _THRESHOLDS):
        if count > 1:
            yield Condition("at", place), np.array([each.at == place for each in occasions])
    for name in {name: None for each in surprises for name in each.counters}:
        values = np.array([each.counters.get(name, 0) for each in occasions])
        for value in {*commonest(values), int(values[is_surprise].min()), int(values[is_surprise].max())}:
            yield Condition("counter", (name, value, None)), values >= value
            yield Condition("counter", (name, 0, value + 1)), values <= value
    if aspect == "reward":
        is_first = [
            (on, cause.event.tile.kind) not in each.counts
            for cause, each in zip(causes, occasions, strict=True)
        ]
        yield Condition("once", True), np.array(is_first)
    if on == "tick":
        for period in range(2, _LONGEST_PERIOD + 1):
            yield Condition("period", period), times % period == 0
        for steps in commonest(times) if is_outcome else ():
            yield Condition("countdown", (None, steps, steps)), times >= steps
    for earlier in {earlier: None for each in surprises for earlier in each.counts}:
        if earlier[0] == "see" and (on == "tick" or not is_outcome):
            continue
        if on != "tick":
            counts = np.array([each.counts.get(earlier, 0) for each in occasions])
            lowest = np.unique(counts[is_surprise & (counts > 0)])[:_THRESHOLDS].tolist()
            yield from ((Condition("count", (earlier, least)), counts >= least) for least in lowest)
        elif is_outcome:
            latest = np.array([each.latest.get(earlier, 0) for each in occasions])
            since = times - np.maximum(latest, 1) + 1
            after_event = Counter(since[is_surprise & (latest > 0)].tolist()).most_common(1)[0][0]
            from_start = Counter(since[is_surprise & (latest == 0)].tolist() or [after_event]).most_common(1)[
                0
            ][0]
            holds = since >= np.where(latest > 0, after_event, from_start)
            yield Condition("countdown", (earlier, after_event, from_start)), holds
