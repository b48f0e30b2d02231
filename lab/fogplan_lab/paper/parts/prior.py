"""The port for an optional prior over exploration. The planner has none unless its ranker is wrapped here."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.ports import Ranker, Ranking, RankQuery


class Prior(Protocol):
    def cuts(self, query: RankQuery) -> NDArray[np.bool_]:
        """For each candidate, whether the branch that leads to it is cut."""


class WithPrior:
    """A ranker whose cut candidates come last. Where all are cut, its own order stands."""

    def __init__(self, ranker: Ranker, prior: Prior) -> None:
        self._ranker, self._prior = ranker, prior

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        scores, version = self._ranker.score(queries, deadline)
        lowered = [
            (each - self._prior.cuts(query) * (np.ptp(each) + 1)).astype(np.float32)
            for query, each in zip(queries, scores, strict=True)
        ]
        return Ranking(lowered, f"{version}+prior")
