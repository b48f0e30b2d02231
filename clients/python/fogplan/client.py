"""What one agent and a vector of them share."""

from typing import Self

from fogplan.backend import Backend
from fogplan.options import Task
from fogplan_core.belief import Belief
from fogplan_core.goal import Goal


class Client:
    _backend: Backend
    _usual_task: Task

    def _next_task(
        self, last: Task, token: Belief | None, goal: Goal | None, mission: str | None, keep_rules: bool
    ) -> Task:
        rules = last.options.rules if keep_rules else ()
        if keep_rules and token is not None:
            rules = self._backend.opened(token).ledger.rules
        return self._usual_task.varied(goal, mission, rules)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
