import pytest

from fogplan_lab.episode import Outcome
from fogplan_lab.evaluation.achievements import achievement_figures


def test_the_score_is_crafters_geometric_mean_of_the_rates():
    figures = achievement_figures(
        [Outcome(seed, achievements={"easy": True, "hard": seed < 24, "never": False}) for seed in range(100)]
    )
    assert figures["rates"] == {"easy": 1, "hard": 0.24, "never": 0}
    assert figures["score"] == pytest.approx((101 * 25 * 1) ** (1 / 3) - 1)
    # The rate of "hard" has a 95% interval of about 16% to 33%.
    assert figures["score_low"] == pytest.approx((101 * 17) ** (1 / 3) - 1, abs=0.3)
    assert figures["score_high"] == pytest.approx((101 * 34) ** (1 / 3) - 1, abs=0.3)
