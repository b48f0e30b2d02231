"""The planning step, over a batch: check, merge, gate, search, explore, guard."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import InvalidInput, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.planning import Request, Response
from fogplan_core.ports import CheckQuery, Monitor, Ranker, Ranking, RankQuery
from fogplan_core.rules import USUAL_RULES
from fogplan_planner.gate import Gate, why_replan
from fogplan_planner.step import Step
from fogplan_planner.warm_up import exercise


class Planner:
    """Keeps no episode state, so one planner serves any number of episodes and threads.

    Without a monitor the pose is dead-reckoned and nothing is learned. `gate` and `base_rules` are
    there for ablations.
    """

    def __init__(
        self,
        ranker: Ranker,
        monitor: Monitor | None,
        *,
        gate: Gate = why_replan,
        base_rules: tuple[int, ...] = USUAL_RULES,
    ) -> None:
        self._ranker, self._monitor, self._gate, self._base_rules = ranker, monitor, gate, base_rules

    def warm_up(self) -> None:
        """Compile or load the planner's kernels, without a call to either port."""
        exercise(Planner(FrontierRanker(), None))

    def plan(
        self, requests: Sequence[Request], deadline: Deadline = NO_DEADLINE
    ) -> list[Response | InvalidInput]:
        answers: list[Any] = [None] * len(requests)
        steps, checks = [], []
        for index, request in enumerate(requests):
            try:
                step = Step(index, request, self._base_rules)
            except InvalidInput as error:
                answers[index] = error
                continue
            steps.append(step)
            if request.belief is not None:
                checks.append(CheckQuery(request.belief, step.sent, step.view))

        monitor = self._monitor
        verdicts = iter(monitor.check(checks, deadline)) if monitor and checks else None
        exploring = []
        for step in steps:
            try:
                step.observe(next(verdicts) if verdicts and step.continues else None)
            except InvalidInput as error:
                answers[step.index] = error
                continue
            if query := step.decide(self._gate, deadline):
                exploring.append((step, query))

        while exploring:
            ranking, fell_back = self._rank([query for _, query in exploring], deadline)
            exploring = [
                (step, again)
                for (step, query), scores in zip(exploring, ranking.scores, strict=True)
                if (again := step.resume(query, scores, ranking.version, fell_back))
            ]

        for step in steps:
            if answers[step.index] is None:
                answers[step.index] = step.respond()
        return answers

    def _rank(self, queries: list[RankQuery], deadline: Deadline) -> tuple[Ranking, bool]:
        """Scores that can be trusted to have an order, and whether the frontier score stood in."""
        try:
            scores, version = self._ranker.score(queries, deadline)
        except RankerUnavailable:
            deadline.check()
        else:
            if [len(row) for row in scores] == [len(query.candidates) for query in queries]:
                return Ranking([np.fmax(row, -np.inf) for row in scores], version), False
        return FrontierRanker().score(queries), True
