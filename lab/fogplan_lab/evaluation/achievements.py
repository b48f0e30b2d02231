"""Crafter's score, for any environment whose `info` has `achievements`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_lab.episode import Outcome

_RESAMPLES = 2000


def score(rates: NDArray[np.float64]) -> Any:
    """The geometric mean of the achievements' rates along the last axis, in percent and offset by 1."""
    return np.expm1(np.log1p(100 * rates).mean(axis=-1))


def achievement_figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The score with its 95% bootstrap interval, and the share of the episodes that unlock each."""
    names = sorted({name for outcome in outcomes for name in outcome.achievements})
    unlocked = np.array([[each.achievements.get(name, False) for name in names] for each in outcomes], float)
    random, count = np.random.default_rng(0), len(outcomes)
    resampled = [score(unlocked[random.integers(count, size=count)].mean(axis=0)) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    rates = unlocked.mean(axis=0)
    return {
        "score": float(score(rates)),
        "score_low": low,
        "score_high": high,
        "rates": dict(zip(names, rates.tolist(), strict=True)),
    }
