"""Statistics of the rewards of ordinary steps, against which an episode's last reward is compared."""

import math
from dataclasses import dataclass

import numpy as np

# The rewards are steady if the majority value leads all others by this share of the steps: four in five.
_STEADY_LEAD = 0.6
# Where they vary, a reward stands out only if it lies this share of their range beyond that range.
_MARGIN = 0.5
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(slots=True)
class RewardHistory:
    """A summary, in constant space, of the rewards of ordinary steps: those that end no episode."""

    steps: int = 0
    usual: float = math.nan  # the majority value if there is one, by the Boyer-Moore vote
    lead: int = 0  # that vote's counter
    lowest: float = math.inf
    highest: float = -math.inf
    best_bonus: float = 0  # the largest `bonus` that a win has paid
    lowest_ending: float = math.inf  # the range of the last rewards of terminated episodes
    highest_ending: float = -math.inf
    presumed_loss: float | None = None  # the highest last reward of the endings that are presumed lost

    def add(self, reward: float) -> None:
        """Record one step's reward. NaN is ignored."""
        if reward == self.usual:
            self.lead += 1
        elif math.isnan(reward):
            return
        else:
            self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
            if not self.lead:
                self.usual = reward
            self.lead += 1 if _equal(reward, self.usual) else -1
        self.steps += 1

    def add_ending(self, reward: float) -> None:
        """Record the last reward of a terminated episode."""
        self.lowest_ending, self.highest_ending = (
            min(self.lowest_ending, reward),
            max(self.highest_ending, reward),
        )

    def ends_always_pay(self, reward: float) -> bool:
        """Whether there have been terminated episodes, and this was the last reward of them all."""
        return _equal(reward, self.lowest_ending) and _equal(reward, self.highest_ending)

    def bonus(self, reward: float) -> float:
        """How much more (or, if negative, less) than an ordinary step this pays; 0 unless it stands out."""
        if reward == self.usual or not self.steps or math.isnan(reward):
            return 0
        margin = _MARGIN * (self.highest - self.lowest)
        ceiling, threshold = (self.usual,) * 2 if self._is_steady() else (self.highest, self.highest + margin)
        if _exceeds(reward, threshold):
            return reward - ceiling
        return reward - self.lowest if _exceeds(self.lowest - margin, reward) else 0

    def is_usual(self, reward: float) -> bool:
        """Whether nearly every step pays exactly this."""
        return self._is_steady() and _equal(reward, self.usual)

    def is_matched(self, reward: float) -> bool:
        """Whether this reward is no bonus, and no higher than the highest of an ordinary step."""
        return bool(self.steps) and not _exceeds(reward, self.highest) and self.bonus(reward) <= 0

    def _is_steady(self) -> bool:
        return self.lead >= _STEADY_LEAD * self.steps > 0


def _exceeds(first: float, second: float) -> bool:
    return first > second and not _equal(first, second)


def _equal(first: float, second: float) -> bool:
    """Equal but for rounding, which includes a fraction that was stored once as float32."""
    return math.isclose(first, second, rel_tol=1e-12) or any(
        abs(exact) < _LARGEST_FLOAT32 and rounded % 1 != 0 and float(np.float32(exact)) == rounded
        for exact, rounded in ((first, second), (second, first))
        if math.isclose(exact, rounded, rel_tol=1e-7)
    )
