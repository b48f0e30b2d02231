"""Fits what each of the environment's action numbers does, and how often another action runs in its place."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fogplan_core.belief.examples import ActionCount
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_monitor.learn import prior
from fogplan_monitor.learn.step import MOVES

# In the order of preference, where the evidence fits several alike.
_NAMES = "toggle", "pickup", "drop", "nothing", *MOVES
# A lower rate cannot be told from steps that were misread.
_RATES = 0.035, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5
_FAILED_MOVE = 0.1  # allowed for while the names are chosen, since a step may veer into a wall
_MISREAD_RATE = 0.002  # of steps that were misread, which stands in for no noise


class Numbering(NamedTuple):
    actions: tuple[str, ...]  # by number. One that has shown no effect keeps its declared name
    proven: frozenset[int]  # the numbers that have shown an effect
    noise: float = 0  # the probability that an action is replaced
    noise_action: str = ""  # what replaces it; by default any action, each as likely

    def slips(self) -> tuple[tuple[str, float], ...]:
        """The probability that each action runs in place of the one that was sent."""
        replacements = [self.noise_action] if self.noise_action else self.actions
        rate = max(self.noise, _MISREAD_RATE)
        return tuple(
            (name, rate * replacements.count(name) / len(replacements))
            for name in dict.fromkeys(replacements)
        )

    def with_guesses(self, attempt: int = 0) -> tuple[str, ...]:
        """The actions, with a guess for each number that is not proven, so that plans will try it.

        A name that no number is proven to have goes to one of those, and to another at each `attempt`. If
        there are too few, only the first names are guessed, in the order moves, toggle, pickup and drop.
        """
        known = {self.actions[number] for number in self.proven}
        unproven = [number for number in range(len(self.actions)) if number not in self.proven]
        moves = HEADING_NAMES if known & set(HEADING_NAMES) else ("left", "right", "forward")
        missing = [name for name in (*moves, "toggle", "pickup", "drop") if name not in known]
        del missing[len(unproven) :]
        guesses = {
            number: name for number in unproven if (name := self.actions[number]) in missing and not attempt
        }
        spare = [number for number in reversed(unproven) if number not in guesses]
        spare = spare[attempt % len(spare) :] + spare[: attempt % len(spare)] if spare else []
        guesses |= zip(spare, (name for name in missing if name not in guesses.values()), strict=False)
        return tuple(
            name if number in self.proven else guesses.get(number, "nothing")
            for number, name in enumerate(self.actions)
        )


def fit_numbering(
    counts: Iterable[ActionCount], declared: Sequence[str], is_declared_by_user: bool
) -> Numbering:
    """The names and the noise with the best score. A name other than the declared one costs an override."""
    by_number: list[list[ActionCount]] = [[] for _ in declared]
    for each in counts:
        if each.number < len(declared):
            by_number[each.number].append(each)
    fitted, cost = Numbering(tuple(declared), frozenset()), prior.OVERRIDE + prior.RULE * is_declared_by_user
    for _ in range(2):
        # Once one number has been renamed, the usual numbering says little about the others.
        is_renumbered = fitted.actions != tuple(declared) and not is_declared_by_user
        names = tuple(
            _best_name(each, name, fitted, 1 if is_renumbered else cost)
            for each, name in zip(by_number, declared, strict=True)
        )
        fitted = _with_noise(fitted._replace(actions=names), by_number)
    proven = {
        number for number, each in enumerate(by_number) if _has_shown(each, fitted.actions[number], fitted)
    }
    return fitted._replace(proven=frozenset(proven))


def _best_name(counts: list[ActionCount], declared: str, numbering: Numbering, cost: float) -> str:
    # Until the names are known, any action may stand in for another.
    unsure = Numbering(_NAMES, frozenset(), numbering.noise)
    return max(
        (declared, *_NAMES),
        key=lambda name: (
            _log_likelihood(counts, name, unsure, name == declared, _FAILED_MOVE) - cost * (name != declared)
        ),
    )


def _with_noise(numbering: Numbering, by_number: list[list[ActionCount]]) -> Numbering:
    def score(each: Numbering) -> float:
        cost = (prior.RULE + prior.OVERRIDE) * bool(each.noise) + prior.CONDITION * bool(each.noise_action)
        return sum(map(_log_likelihood, by_number, each.actions, [each] * len(by_number))) - cost

    names = ("", *sorted(set(numbering.actions), key=lambda name: (name not in ("nothing", "done"), name)))
    noisy = (numbering._replace(noise=rate, noise_action=name) for name in names for rate in _RATES)
    return max((numbering._replace(noise=0, noise_action=""), *noisy), key=score)


def _has_shown(counts: list[ActionCount], name: str, numbering: Numbering) -> bool:
    """Whether the number has had its name's effect more often than noise explains."""
    gain = _log_likelihood(counts, name, numbering) - _log_likelihood(counts, "nothing", numbering)
    return gain > prior.RULE + prior.LEAST_GAIN_TO_SAVE


def _log_likelihood(
    counts: list[ActionCount], name: str, numbering: Numbering, may_fail: bool = True, failed_move: float = 0
) -> float:
    """With `may_fail`, a pickup, drop or toggle that did nothing is put down to its tile.

    `failed_move` is the probability that a move does nothing.
    """
    slips, name = numbering.slips(), _as_counted(name)
    failure = failed_move if name in MOVES else float(may_fail and name in ("toggle", "pickup", "drop"))
    return sum(
        each.times
        * math.log(
            (1 - numbering.noise) * max(name in each.actions, failure * (not each.is_change))
            + sum(probability for action, probability in slips if _as_counted(action) in each.actions)
            + _MISREAD_RATE / len(_NAMES)
        )
        for each in counts
    )


def _as_counted(name: str) -> str:
    """An action of the world's own looks like a toggle."""
    return name if name in (*_NAMES, "done") else "toggle"
