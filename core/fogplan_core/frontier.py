"""The frontier score: the ranker without a model, and the planner's fallback."""

import math
from collections.abc import Sequence

import numpy as np

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.slot import Candidate
from fogplan_core.kernel import entry, kernel
from fogplan_core.ports import Candidates, Ranking, RankQuery, Scores
from fogplan_core.record import Array, Floats

DECAY = 0.2


@kernel
def frontier_score(candidate: Candidate) -> float:
    """log(cells revealed * exp(-DECAY * distance)). The logarithm keeps far candidates from underflowing."""
    return math.log(candidate.gain) - DECAY * candidate.distance


@entry
def _score_all(candidates: Array[Candidate], scores: Floats) -> None:
    for index in range(len(scores)):
        scores[index] = frontier_score(candidates[index])


def frontier_scores(candidates: Candidates) -> Scores:
    scores = np.empty(len(candidates), np.float32)
    _score_all(np.ascontiguousarray(candidates, np.int32), scores)
    return scores


class FrontierRanker:
    """Prefers the candidates that reveal many cells and are near."""

    version = "frontier"

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking([frontier_scores(query.candidates) for query in queries], self.version)
