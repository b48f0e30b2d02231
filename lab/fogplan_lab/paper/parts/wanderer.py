"""Omega-bel's reactive policy: no memory and no search, only a read of the cell in front."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fogplan_core.observation import View
from fogplan_core.planning import Decision
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_core.world.tiles import GOAL
from fogplan_lab.paper.parts.arms import guarded, view_of

_WHIM = 0.25


class Wanderer:
    """Heads for a goal square in view, and otherwise goes on or turns at random."""

    def __init__(self, can_step: Callable[[View], bool]) -> None:
        self._can_step, self._random = can_step, np.random.default_rng(0)
        self.violations: list[int] = []  # for each episode, the proposals that the guard refused

    def reset(self) -> None:
        self.violations.append(0)

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        view = view_of(observation)
        decision = guarded(view, self._propose(view))
        self.violations[-1] += decision.action is None
        return decision

    def _propose(self, view: View) -> int:
        goals = np.argwhere(view.tiles >> 3 == GOAL)
        if len(goals) and goals[0, 1] == view.row:
            return LEFT if goals[0, 0] < view.column else RIGHT
        if self._can_step(view) and (len(goals) or self._random.random() > _WHIM):
            return FORWARD
        return LEFT if self._random.random() < 0.5 else RIGHT
