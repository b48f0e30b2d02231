"""Measured figures with their 95% intervals."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fogplan_lab.evaluation.summary import wilson_interval

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    seeds: int


def rate(passes: Iterable[object]) -> Estimate:
    """The share of seeds that passed, with Wilson's interval."""
    passed = [bool(each) for each in passes]
    return Estimate(sum(passed) / len(passed), *wilson_interval(sum(passed), len(passed)), len(passed))


def resampled(statistic: Callable[..., Any], *columns: ArrayLike) -> Estimate:
    """A percentile bootstrap. Each column has a value for each seed, and they are drawn together.

    `statistic` gets the columns with the seeds along the last axis, which it must reduce.
    """
    table = np.array(columns, np.float64)
    seeds = table.shape[1]
    drawn = table[:, np.random.default_rng(0).integers(seeds, size=(_RESAMPLES, seeds))]
    with np.errstate(invalid="ignore"):
        low, high = np.nanquantile(statistic(*drawn), (0.025, 0.975))
    return Estimate(float(statistic(*table)), float(low), float(high), seeds)


def mean(values: ArrayLike) -> Estimate:
    return resampled(lambda each: each.mean(-1), values)


def gain(ours: Sequence[bool], baseline: Sequence[bool]) -> Estimate:
    """The difference of two success rates on the same seeds, from the seeds that only one of them won.

    A bootstrap would claim certainty when there are none.
    """
    ahead, behind = rate(np.greater(ours, baseline)), rate(np.less(ours, baseline))
    return Estimate(ahead.value - behind.value, ahead.low - behind.high, ahead.high - behind.low, ahead.seeds)


def ratio(above: ArrayLike, below: ArrayLike) -> Estimate:
    """Of the two totals."""
    return resampled(_ratio, above, below)


def _ratio(above: NDArray[np.float64], below: NDArray[np.float64]) -> Any:
    return above.sum(-1) / below.sum(-1)
