import numpy as np
import pytest

from fogplan_lab.paper.estimates import Estimate, gain, mean, rate, ratio
from fogplan_lab.paper.rows import Better, Row


@pytest.mark.parametrize(
    ("paper", "better", "verdict"),
    [
        (0.5, Better.HIGHER, "reproduced"),
        (0.4, Better.NEITHER, "reproduced"),
        (0.3, Better.HIGHER, "better"),
        (0.3, Better.LOWER, "not reproduced"),
        (0.3, Better.NEITHER, "not reproduced"),
        (0.7, Better.HIGHER, "not reproduced"),
        (0.7, Better.LOWER, "better"),
        (0.7, Better.NEITHER, "not reproduced"),
    ],
)
def test_a_verdict_follows_from_the_interval(paper, better, verdict):
    assert Row(5, "claim", paper, Estimate(0.5, 0.4, 0.6, 100), better).verdict == verdict


@pytest.mark.parametrize("always", [True, False])
def test_one_exception_refutes_always_and_never(always):
    assert Row(3, "claim", int(always), rate([always] * 710)).verdict == "reproduced"
    assert Row(3, "claim", int(always), rate([always] * 709 + [not always])).verdict == "not reproduced"


def test_the_papers_rounding_decides_nothing():
    assert Row(8, "claim", 0.667, mean([2 / 3] * 5)).verdict == "reproduced"


def test_nothing_measured_is_not_a_reproduction():
    assert Row(5, "claim", 0.5, Estimate(np.nan, np.nan, np.nan, 2)).verdict == "not reproduced"


def test_intervals_cover_the_truth_about_95_times_in_100():
    samples = np.random.default_rng(0).exponential(size=(200, 100))
    assert 0.88 < np.mean([low < 1 < high for _, low, high, _ in map(mean, samples)]) < 0.99


def test_seeds_are_resampled_in_pairs():
    assert ratio([2, 20, 200], [1, 10, 100]) == (2, 2, 2, 3)


def test_a_gain_is_uncertain_even_when_no_seed_differs():
    same = gain([True] * 50, [True] * 50)
    assert same.low < same.value == 0 < same.high
    assert gain([True] * 50, [True, False] * 25).low > 0.25
