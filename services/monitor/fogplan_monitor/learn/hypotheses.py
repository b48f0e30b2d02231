"""Hypotheses, and the search for the best further one about one kind of event and one aspect."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event
from fogplan_core.world.model import World
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn import prior
from fogplan_monitor.learn.classes import PRODUCT_KEYS, classes_of, gives, text_of
from fogplan_monitor.learn.conditions import Condition, Mask, condition_table, required_keys
from fogplan_monitor.learn.declared import declared_effects, declared_traits

Floats: TypeAlias = NDArray[np.float64]
CHANCES = np.array([1, 0.85, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05])  # that the search tries, before it refines one
_MOVER_CHANCE = 0.5  # of seeing an entity move in a step; a hypothesis's chance multiplies it
_BEAM, _FURTHER_CONDITIONS, _DELAYS = 4, 3, 2
MOST_BONUS = 1  # by which further conditions can lower a hypothesis's cost
_ALWAYS_CERTAIN = "walkable", "opaque", "portable", "tries", "lasts"
_TIMED = "becomes", "beside_becomes", "turns_into", "lasts"


class Hypothesis(NamedTuple):
    """That an event, under some conditions, has one effect with some probability."""

    on: str
    underfoot: bool
    aspect: str
    conditions: tuple[Condition, ...]
    effect: Effect  # NO_EFFECT makes an exception to a declared rule, or to an earlier hypothesis
    chance: float = 1

    @property
    def question(self) -> tuple[str, bool, str]:
        """The key of the `Question` that it answers."""
        return self.on, self.underfoot, self.aspect

    def value_of(self, key: str) -> object:
        """The value of its condition on a key, or None."""
        return dict(self.conditions).get(key)


class _Partial(NamedTuple):
    """An entry of the beam: some conditions and the causes that they cover, both by index."""

    conditions: tuple[int, ...]
    causes: NDArray[np.intp]
    rank: float


class Question:
    """All the causes about one kind of event and one aspect, such as what toggling does to a tile."""

    def __init__(self, causes: Sequence[Cause], indices: list[int], is_surprise: Mask, world: World) -> None:
        """`indices` are the causes' places among all, and `is_surprise` marks those that nothing explains."""
        self.indices, self._world, first = np.array(indices), world, causes[0]
        self.on, self.underfoot, self.aspect = first.event.on, first.event.underfoot, first.aspect
        table = condition_table(causes, is_surprise, world)
        self._conditions = {condition: index for index, condition in enumerate(table)}
        self._listed, keys = list(table), np.array([condition.key for condition in table])
        self._on_key: dict[str, Mask] = {
            key: keys == key for key in (*keys.tolist(), "at", *required_keys(self.on, self.aspect))
        }
        self._costs = np.array([cost for cost, _ in table.values()])
        self._holds = np.column_stack(
            [holds for _, holds in table.values()]
        )  # by cause, and then by condition
        self._base_cost = prior.event_cost(self.on, self.aspect, world) + prior.CONDITION * self.underfoot

        self._giving: dict[Effect, Mask] = {}
        is_declared, is_exit = np.zeros((2, len(causes)), bool)
        for index, cause in enumerate(causes):
            event = cause.event._replace(occasion=None) if cause.event.occasion else cause.event
            effects, is_declared[index], is_exit[index] = _read(
                event, cause.effects, cause.target, self.aspect, world
            )
            for effect in effects:
                if effect not in self._giving:
                    self._giving[effect] = np.zeros(len(causes), bool)
                self._giving[effect][index] = True
        self._is_idle = self._giving.setdefault(NO_EFFECT, np.zeros(len(causes), bool))
        self._has_declared_effect, self._is_exit = is_declared, is_exit
        # An ending at random, on an exit or on bare ground, would only restate that its cause is not known.
        self._is_certain = is_exit | [
            self.aspect == "ends" and each.event.tile.kind == "empty" for each in causes
        ]
        self._earliest, self._latest = np.array([(each.earliest, each.latest) for each in causes]).T

    def effects(self, is_unexplained: Mask, with_delays: bool) -> Iterator[Effect]:
        """The effects that would explain some of the causes that are still unexplained."""
        for effect, giving in self._giving.items():
            # What cannot be carried is no "object" to a mission, so failed lifts are left to their trials.
            if not (wanted := giving & is_unexplained).any() or (self.aspect, effect) == (
                "portable",
                NO_EFFECT,
            ):
                continue
            if self.aspect != "lasts":
                yield effect
            if with_delays and effect != NO_EFFECT and self.aspect in _TIMED:
                earliest, latest = self._earliest[wanted], self._latest[wanted]
                delays = np.unique(latest[latest > 0])
                covered = ((earliest[:, None] <= delays) & (delays <= latest[:, None])).sum(axis=0)
                for delay in delays[np.argsort(-covered, kind="stable")[:_DELAYS]].tolist():
                    yield effect._replace(after=delay)

    def agreement(self, effect: Effect) -> Floats:
        """The probability that the effect gives each cause's outcome."""
        giving = self._giving[effect._replace(after=0)]
        if effect != NO_EFFECT and self.aspect == "moves":
            return np.full(len(giving), _MOVER_CHANCE)
        if effect == NO_EFFECT or self.aspect not in _TIMED:
            return np.asarray(giving, float)
        is_in_time = (self._earliest <= effect.after) & (effect.after <= self._latest)
        return np.asarray(
            np.where(self._is_idle, giving | (effect.after > self._latest), giving & is_in_time), float
        )

    def coverage(self, hypothesis: Hypothesis) -> Mask:
        """The causes for which its conditions hold."""
        columns = [self._conditions[each] for each in hypothesis.conditions]
        return np.asarray(self._holds[:, columns].all(axis=1))

    def specialised(self, hypothesis: Hypothesis) -> Hypothesis:
        """The hypothesis with a condition on the hand, if one type was held whenever its effect was seen."""
        confirmed = self.coverage(hypothesis) & ~self._is_idle & (self.agreement(hypothesis.effect) > 0)
        for index in np.flatnonzero(self._holds[confirmed].all(axis=0)) if confirmed.any() else ():
            key, held = self._listed[index]
            if (
                key == "holding"
                and held == Tile(held.kind)
                and held.kind not in ("", "empty")
                and not hypothesis.value_of(key)
            ):
                return hypothesis._replace(conditions=(*hypothesis.conditions, self._listed[index]))
        return hypothesis

    def cost(self, hypothesis: Hypothesis) -> float:
        conditions = self._costs[[self._conditions[each] for each in hypothesis.conditions]].sum()
        overrides = (self.coverage(hypothesis) & self._has_declared_effect).any()
        is_random = hypothesis.chance < 1
        return float(
            self.least_cost(hypothesis.effect)
            + conditions
            + prior.OVERRIDE * overrides
            + prior.CHANCE * is_random
        )

    def least_cost(self, effect: Effect) -> float:
        """The cost of a hypothesis with this effect, before its conditions."""
        return self._base_cost + prior.effect_cost(effect, self._world)

    def chances(self, effect: Effect, with_chance: bool) -> Floats:
        """The probabilities that a hypothesis with this effect may have."""
        is_certain = self.aspect in _ALWAYS_CERTAIN or effect in (NO_EFFECT, Effect("ends", "won"))
        return CHANCES if with_chance and not is_certain else CHANCES[:1]

    def best(self, effect: Effect, gains: Floats, chances: Floats, least: float) -> list[Hypothesis]:
        """The few best hypotheses with an effect that gain more than `least`, by beam search.

        `gains` has what each cause would add to the score, for each of CHANCES. A hypothesis may have only
        the first of those, `chances`. The beam is ranked by the best of them all, since a hypothesis that is
        often right may become always right once it is narrowed.
        """
        helps = np.maximum(gains[:, : len(chances)].max(axis=1), 0)
        # A row for each quantity and a column for each cause. One product sums them for every condition.
        columns = np.vstack(
            [gains.T, helps, self._has_declared_effect, self._is_exit, self._is_certain]
        ).astype(np.float32)
        required, fixed = required_keys(self.on, self.aspect), self.least_cost(effect)
        # A rule can let the agent into a solid tile under a condition, but none can keep it out of another.
        further = 0 if (self.aspect, effect) == ("walkable", NO_EFFECT) else _FURTHER_CONDITIONS
        beam = [_Partial((), np.flatnonzero(columns.any(axis=0)), 0)]
        found: list[tuple[float, tuple[int, ...], float]] = []
        for depth in range(len(required) + further):
            narrower: dict[frozenset[int], _Partial] = {}
            for chosen, causes, _ in beam:
                holds = self._holds[causes]
                sums = columns[:, causes] @ holds.astype(np.float32)
                (bounds, overrides, exits, certain), spent = (
                    sums[-4:],
                    fixed + self._costs[list(chosen)].sum() + self._costs,
                )
                scores = sums[: len(chances)] - spent - prior.OVERRIDE * (overrides > 0)
                scores[1:] -= np.where(certain > 0, np.inf, prior.CHANCE)
                if effect == Effect("ends", "lost") and all(
                    self._listed[each].key != "at" for each in chosen
                ):
                    # That every exit loses would leave no way to win, and so none to find out otherwise.
                    scores[:, (exits > 0) & (exits == self._is_exit.sum()) & ~self._on_key["at"]] = -np.inf
                # No narrowing of a hypothesis can gain more than the causes that it already helps.
                is_useful = bounds - spent + MOST_BONUS > max([least, *(score for score, _, _ in found)])
                options = np.flatnonzero(is_useful & self._may_add(chosen, required))
                if depth + 1 >= len(required) and len(options):
                    top = options[scores[:, options].max(axis=0).argmax()]
                    found.append((scores[:, top].max(), (*chosen, top), chances[scores[:, top].argmax()]))
                ranks = sums[: len(CHANCES)].max(axis=0) - spent
                for option in options[np.argsort(-ranks[options], kind="stable")[: 2 * _BEAM]].tolist():
                    covered = causes[holds[:, option]]
                    if depth < len(required) or len(covered) < len(causes):
                        narrower[frozenset((*chosen, option))] = _Partial(
                            (*chosen, option), covered, ranks[option]
                        )
            beam = sorted(narrower.values(), key=lambda each: -each.rank)[:_BEAM]
        return [
            Hypothesis(
                self.on,
                self.underfoot,
                self.aspect,
                tuple(self._listed[each] for each in chosen),
                effect,
                float(chance),
            )
            for score, chosen, chance in sorted(found, key=lambda each: -each[0])[:_BEAM]
            if score > least
        ]

    def _may_add(self, chosen: tuple[int, ...], required: tuple[str, ...]) -> Mask:
        """The conditions that may come next: on a required key, or else on one that has none yet."""
        if len(chosen) < len(required):
            return self._on_key[required[len(chosen)]]
        allowed = np.ones(len(self._listed), bool)
        for key in {self._listed[each].key for each in chosen} - {"count", "counter"}:
            allowed &= ~self._on_key[key]
        allowed[list(chosen)] = False
        return allowed


@lru_cache(maxsize=1 << 14)
def _read(
    event: Event, effects: tuple[Effect, ...], target: Tile, aspect: str, world: World
) -> tuple[list[Effect], bool, bool]:
    """The effects that give an outcome, whether the event has a declared one, and whether it is an exit.

    An exit is a tile that is declared to end the episode, such as a goal square.
    """
    giving = []
    for effect in effects:
        if effect.key not in (*PRODUCT_KEYS, "lands_on"):
            giving.append(effect)
            continue
        seen = world.names.read(effect.value)
        classes = (
            each for each in classes_of(seen, event.tile, True) if gives(effect, each, seen, event, target)
        )
        giving += [effect._replace(value=text_of(each, effect.key)) for each in classes]
    is_declared = NO_EFFECT not in declared_effects(event, aspect, target, world)
    is_exit = (
        aspect == "ends" and event.on == "enter" and bool(declared_traits(event.tile, world).get("ends"))
    )
    return giving, is_declared, is_exit
