"""The frontier score: the ranker without a model, and the planner's fallback."""

from collections.abc import Sequence

import numpy as np

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.kernel import kernel
from fogplan_core.ports import DISTANCE, GAIN, Candidates, Ranking, RankQuery, Scores

DECAY = 0.2


@kernel
def frontier_score(candidates: Candidates, index: int) -> float:
    """The logarithm of cells revealed x exp(-DECAY x distance), which far candidates cannot underflow."""
    return float(np.log(candidates[index, GAIN]) - DECAY * candidates[index, DISTANCE])


@kernel
def frontier_scores(candidates: Candidates) -> Scores:
    scores = np.empty(len(candidates), np.float32)
    for i in range(len(candidates)):
        scores[i] = frontier_score(candidates, i)
    return scores


class FrontierRanker:
    version = "frontier"

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking([frontier_scores(query.candidates) for query in queries], self.version)
