"""Section 5: whether the ranker points the way while the goal is out of sight."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Pose
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.ports import Ranker, Ranking, RankQuery, Scores
from fogplan_lab.episode import run_episode
from fogplan_lab.paper.estimates import Estimate, ratio
from fogplan_lab.paper.parts.arms import Arm
from fogplan_lab.paper.rows import Better, Row
from fogplan_lab.paper.trials import GO_TO_OBJ, GO_TO_OBJ_MAZE, Setup
from fogplan_lab.shocks.base import Env
from fogplan_lab.training.hindsight import Hindsight
from fogplan_lab.true_map import true_tiles
from fogplan_lab.truth import cell_of
from fogplan_planner.reference import ReferenceProblem


def rows(setup: Setup) -> Iterator[Row]:
    for name, scenario, seeds in (("GoToObj", GO_TO_OBJ, 400), ("GoToObjMaze", GO_TO_OBJ_MAZE, 100)):
        spread, spearman, auc = probe(scenario.make(), setup.ranker(), setup.seeds(seeds))
        yield Row(5, f"probe, {name}: standard deviation of the scores", 0.072, spread)
        yield Row(
            5, f"probe, {name}: Spearman of score and nearness to the goal", 0.238, spearman, Better.HIGHER
        )
        yield Row(5, f"probe, {name}: path-relevance AUC", 0.654, auc, Better.HIGHER)


def probe(env: Env, ranker: Ranker, seeds: range) -> list[Estimate]:
    """Spread, Spearman and AUC. Each is taken within a state, and averaged over the states that define it."""
    totals, counts = [], []
    for seed in seeds:
        recorder = _Recorder(ranker, env.unwrapped)
        run_episode(env, Arm(recorder), seed)
        figures = np.array(recorder.figures, np.float64).reshape(-1, 3)
        totals.append(np.nansum(figures, axis=0))
        counts.append(np.isfinite(figures).sum(0))
    return [ratio(*columns) for columns in zip(np.transpose(totals), np.transpose(counts), strict=True)]


class _Recorder:
    def __init__(self, ranker: Ranker, world: Any) -> None:
        self._ranker, self._world = ranker, world
        self.figures: list[tuple[float, float, float]] = []

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        ranking = self._ranker.score(queries, deadline)
        for query, scores in zip(queries, ranking.scores, strict=True):
            if len(scores) > 1 and not ReferenceProblem(query.belief).named_cells():
                self.figures.append(self._judge(query, scores))
        return ranking

    def _judge(self, query: RankQuery, scores: Scores) -> tuple[float, float, float]:
        belief, candidates = query
        hindsight = Hindsight(belief, true_tiles(self._world), cell_of(self._world.agent_pos))
        distances = [hindsight.steps_to_target(Pose(*pose)) for pose in candidates[:, :3].tolist()]
        nearness = [-np.inf if steps is None else -steps for steps in distances]
        relevant = hindsight.relevant(candidates)
        pairs = np.sign(scores[relevant, None] - scores[~relevant])
        auc = (pairs.mean() + 1) / 2 if pairs.size else np.nan
        return float(scores.std()), spearman(scores, np.array(nearness)), auc


def spearman(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Ties share their mean rank. A column that is all one value tells nothing, which is 0."""
    a, b = ((each[:, None] > each).sum(1) - (each[:, None] < each).sum(1) for each in (first, second))
    return float(a @ b / np.sqrt((a @ a) * (b @ b))) if a.any() and b.any() else 0.0
