"""Clusters layouts into mixture components, splitting while the leave-one-out likelihood improves."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]
Numbers: TypeAlias = NDArray[np.float64]

_STRENGTHS = 4.0 ** np.arange(-3, 10)
_LEAST_GAIN = 0.3  # in nats a layout, for twice the components
_FEWEST_ON_A_PAGE = 12
_SWEEPS = 6


class Draws(NamedTuple):
    """Some categorical variables, whose values are numbered in one sequence."""

    values: Indices  # [layouts, variables]
    prior: Numbers  # by value
    own_part: float = 0  # of the prior on a layout's value, which came from that layout itself

    def counts(self, components: Indices) -> Numbers:
        size = len(self.prior)
        flat = np.bincount(
            (components[:, None] * size + self.values).ravel(), minlength=(components.max() + 1) * size
        )
        return flat.reshape(-1, size).astype(np.float64)

    def left_out(self, components: Indices) -> tuple[float, Numbers]:
        """The best strength of the prior, and with it each layout's leave-one-out log likelihood."""
        own, others = (
            self.counts(components)[components[:, None], self.values] - 1,
            np.bincount(components)[components, None] - 1,
        )
        prior, some = (
            np.maximum(self.prior[self.values] - self.own_part, 1e-12),
            slice(None, None, 1 + self.values.size // 50_000),
        )

        def logs(strength: float, rows: slice) -> Numbers:
            total: Numbers = np.log((own[rows] + strength * prior[rows]) / (others[rows] + strength)).sum(
                axis=1
            )
            return total

        strength = max(_STRENGTHS, key=lambda each: logs(each, some).sum())
        return strength, logs(strength, slice(None))

    def chances(self, components: Indices, strength: float | None = None) -> Numbers:
        """Each component's probabilities, [components, values], smoothed towards the prior."""
        strength = strength or self.left_out(components)[0]
        return (self.counts(components) + strength * self.prior) / (
            np.bincount(components)[:, None] + strength
        )

    def pooled(self) -> "Draws":
        """A copy whose prior is the distribution over all the layouts."""
        together = np.zeros(len(self.values), np.intp)
        strength = self.left_out(together)[0]
        return Draws(self.values, self.chances(together, strength)[0], 1 / (len(together) + strength))


def cluster_layouts(variables: Sequence[Draws], views: Sequence[Numbers], most: int) -> Indices:
    """Each layout's component. A split follows the principal axis of one of the `views`, [layouts, any]."""
    components = np.zeros(len(variables[0].values), np.intp)
    best, to_beat, failures = components, _score(_log_chances(variables, components)), 0
    # A split that gains little may still prepare one that gains much.
    while failures < 2 and 2 * (components.max() + 1) <= min(most, len(components) // _FEWEST_ON_A_PAGE):
        trials = [_settled(variables, _split(components, view)) for view in views if view.size]
        (score, components), to_beat, failures = (
            max(trials, key=lambda trial: trial[0]),
            to_beat + _LEAST_GAIN,
            failures + 1,
        )
        if score > to_beat:
            best, to_beat, failures = components, score, 0
    return best


def _split(components: Indices, view: Numbers) -> Indices:
    split = 2 * components
    for component in range(components.max() + 1):
        rows = view[components == component] - view[components == component].mean(axis=0)
        axis = np.linalg.eigh(rows.T @ rows)[1][:, -1]
        split[components == component] += rows @ axis > 1e-9
    return _renumbered(split)


def _renumbered(components: Indices) -> Indices:
    return np.unique(components, return_inverse=True)[1]


def _settled(variables: Sequence[Draws], components: Indices) -> tuple[float, Indices]:
    for _ in range(_SWEEPS):
        components = _renumbered(_log_chances(variables, components).argmax(axis=1))
    return _score(_log_chances(variables, components)), components


def _log_chances(variables: Sequence[Draws], components: Indices) -> Numbers:
    """Log likelihoods, [layouts, components], with each layout left out of its own component."""
    total = np.tile(np.log(np.bincount(components) / len(components)), (len(components), 1))
    for draws in variables:
        strength, own = draws.left_out(components)
        logs = np.stack(
            [
                component[draws.values].sum(axis=1)
                for component in np.log(draws.chances(components, strength) + 1e-30)
            ],
            1,
        )
        logs[np.arange(len(components)), components] = own
        total += logs
    return total


def _score(log_chances: Numbers) -> float:
    return float(np.logaddexp.reduce(log_chances, axis=1).mean())
