"""One claim of the paper beside our measurement, and the rule that judges it."""

from enum import IntEnum
from typing import Any, NamedTuple

from fogplan_lab.paper.estimates import Estimate

FORMAT_VERSION = 1
# The paper gives three decimals at most, and rounding must not decide a verdict.
_PAPER_PRECISION = 0.0005


class Better(IntEnum):
    """Which way a figure improves. Baselines, controls and descriptions have no such way."""

    LOWER = -1
    NEITHER = 0
    HIGHER = 1


class Row(NamedTuple):
    section: int
    claim: str
    paper: float
    ours: Estimate
    better: Better = Better.NEITHER

    @property
    def verdict(self) -> str:
        # A claim of "always" or "never" is exact, so one exception refutes it.
        slack = 1e-9 if self.paper in (0, 1) else _PAPER_PRECISION
        if self.ours.low - slack <= self.paper <= self.ours.high + slack:
            return "reproduced"
        return "better" if (self.ours.low - self.paper) * self.better > 0 else "not reproduced"

    def as_json(self) -> dict[str, Any]:
        value, low, high, seeds = self.ours
        return {
            "section": self.section,
            "claim": self.claim,
            "paper": self.paper,
            "ours": value,
            "low": low,
            "high": high,
            "seeds": seeds,
            "better_if": self.better.name.lower(),
            "verdict": self.verdict,
            "format": FORMAT_VERSION,
        }

    def as_text(self) -> dict[str, Any]:
        value, low, high, seeds = self.ours
        digits = 1 if self.paper > 10 else 3
        return {
            "section": self.section,
            "claim": self.claim,
            "paper": f"{self.paper:.{digits}f}",
            "ours": f"{value:.{digits}f}",
            "95% interval": f"{low:.{digits}f} to {high:.{digits}f}",
            "seeds": seeds,
            "verdict": self.verdict,
        }
