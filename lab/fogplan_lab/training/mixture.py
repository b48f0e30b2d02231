"""Sorts layouts into pages, by splitting for as long as that predicts each layout better from the others."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]
Numbers: TypeAlias = NDArray[np.float64]

_STRENGTHS = 4.0 ** np.arange(-3, 10)
_LEAST_GAIN = 0.3  # in nats a layout, for twice the pages
_FEWEST_ON_A_PAGE = 12
_SWEEPS = 6


class Draws(NamedTuple):
    """Some categorical variables, whose values are numbered in one sequence."""

    values: Indices  # [layouts, variables]
    prior: Numbers  # by value
    own_part: float = 0  # of the prior on a layout's value, which came from that layout itself

    def counts(self, pages: Indices) -> Numbers:
        size = len(self.prior)
        flat = np.bincount((pages[:, None] * size + self.values).ravel(), minlength=(pages.max() + 1) * size)
        return flat.reshape(-1, size).astype(np.float64)

    def left_out(self, pages: Indices) -> tuple[float, Numbers]:
        """The best strength of the prior, and with it each layout's log chance by the rest of its page."""
        own, others = self.counts(pages)[pages[:, None], self.values] - 1, np.bincount(pages)[pages, None] - 1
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

    def chances(self, pages: Indices, strength: float | None = None) -> Numbers:
        """[pages, values], drawn towards the prior."""
        strength = strength or self.left_out(pages)[0]
        return (self.counts(pages) + strength * self.prior) / (np.bincount(pages)[:, None] + strength)

    def pooled(self) -> "Draws":
        """With what all the layouts say as the prior."""
        together = np.zeros(len(self.values), np.intp)
        strength = self.left_out(together)[0]
        return Draws(self.values, self.chances(together, strength)[0], 1 / (len(together) + strength))


def sort_into_pages(variables: Sequence[Draws], views: Sequence[Numbers], most: int) -> Indices:
    """A page for each layout. A split follows the main axis of one of the `views`, [layouts, any]."""
    pages = np.zeros(len(variables[0].values), np.intp)
    best, to_beat, failures = pages, _score(_log_chances(variables, pages)), 0
    # A split that gains little may still prepare one that gains much.
    while failures < 2 and 2 * (pages.max() + 1) <= min(most, len(pages) // _FEWEST_ON_A_PAGE):
        trials = [_settled(variables, _split(pages, view)) for view in views if view.size]
        (score, pages), to_beat, failures = (
            max(trials, key=lambda trial: trial[0]),
            to_beat + _LEAST_GAIN,
            failures + 1,
        )
        if score > to_beat:
            best, to_beat, failures = pages, score, 0
    return best


def _split(pages: Indices, view: Numbers) -> Indices:
    split = 2 * pages
    for page in range(pages.max() + 1):
        rows = view[pages == page] - view[pages == page].mean(axis=0)
        axis = np.linalg.eigh(rows.T @ rows)[1][:, -1]
        split[pages == page] += rows @ axis > 1e-9
    return _renumbered(split)


def _renumbered(pages: Indices) -> Indices:
    return np.unique(pages, return_inverse=True)[1]


def _settled(variables: Sequence[Draws], pages: Indices) -> tuple[float, Indices]:
    for _ in range(_SWEEPS):
        pages = _renumbered(_log_chances(variables, pages).argmax(axis=1))
    return _score(_log_chances(variables, pages)), pages


def _log_chances(variables: Sequence[Draws], pages: Indices) -> Numbers:
    """[layouts, pages]. A layout has no say in its own page's chances."""
    total = np.tile(np.log(np.bincount(pages) / len(pages)), (len(pages), 1))
    for draws in variables:
        strength, own = draws.left_out(pages)
        logs = np.stack(
            [page[draws.values].sum(axis=1) for page in np.log(draws.chances(pages, strength) + 1e-30)], 1
        )
        logs[np.arange(len(pages)), pages] = own
        total += logs
    return total


def _score(log_chances: Numbers) -> float:
    return float(np.logaddexp.reduce(log_chances, axis=1).mean())
