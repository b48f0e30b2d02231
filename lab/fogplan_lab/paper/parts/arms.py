"""The product's planner as an expert, and the gates, rules and search that ablate it."""

from typing import Any

import numpy as np

from fogplan.observations import read_observation
from fogplan_core.world.actions import LEFT
from fogplan_core.belief import Belief, Subgoal
from fogplan_core.errors import InvalidInput
from fogplan_core.frontier import FrontierRanker
from fogplan_core.goal import Goal
from fogplan_core.observation import View
from fogplan_core.planning import Decision, Options, ReplanCause, Request, Response
from fogplan_core.ports import Ranker
from fogplan_core.rules import ENTERABLE, USUAL_RULES, rule_table
from fogplan_core.world.tiles import LOCKED_DOOR
from fogplan_core.view import read_view
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.clauses import agenda_for
from fogplan_planner.flat import flat_search
from fogplan_planner.gate import Change, Gate, why_replan
from fogplan_planner.guard import refusal
from fogplan_planner.planner import Planner
from fogplan_planner.scene import scene_of

# The paper's `door_blocks=False`.
LOCKS_DO_NOT_BLOCK = tuple(
    rule | 1 << LOCKED_DOOR if row == ENTERABLE else rule for row, rule in enumerate(USUAL_RULES)
)
FOG_THRESHOLD = 0.85
PAPER_NODE_BUDGET = 100_000
_NEAR = 2


class Arm:
    """`Agent`, with the planner's ablations open to the caller."""

    belief: Belief

    def __init__(
        self,
        ranker: Ranker,
        *,
        monitor: bool = True,
        gate: Gate = why_replan,
        base_rules: tuple[int, ...] = USUAL_RULES,
        goal: Goal | None = None,
        mission: str | None = None,
    ) -> None:
        self._planner = Planner(ranker, LocalMonitor() if monitor else None, gate=gate, base_rules=base_rules)
        self._options, self._mission, self._begun = Options(goal), mission, False

    def reset(self) -> None:
        self._begun = False

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        decision, self.belief = self.ask(observation, self.belief if self._begun else None, executed_action)
        self._begun = True
        return decision

    def ask(self, observation: Any, belief: Belief | None, executed_action: int | None) -> Response:
        """One step from any belief, which leaves the episode as it is."""
        seen = read_observation(observation, self._mission, belief is None)
        (answer,) = self._planner.plan([Request(seen, belief, executed_action, self._options)])
        if isinstance(answer, InvalidInput):
            raise answer
        return answer


class PlainBfs(Arm):
    """The flat search for the goal on every step, with no exploration. The planner only keeps the belief."""

    def __init__(self) -> None:
        super().__init__(FrontierRanker())
        self._last = LEFT

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        super().act(observation, self._last if executed_action is None else executed_action)
        agenda, progress = agenda_for(self.belief.goal), self.belief.progress
        scene, due = scene_of(self.belief, agenda.table), agenda.due(progress)
        _, nodes, actions = flat_search(rule_table(), scene, agenda.table, progress, due, PAPER_NODE_BUDGET)
        decision = guarded(view_of(observation), actions[0] if actions else None)
        self._last = LEFT if decision.action is None else decision.action
        return decision._replace(nodes=nodes)


def view_of(observation: Any) -> View:
    return read_view(read_observation(observation, None, False))


def guarded(view: View, proposal: int | None) -> Decision:
    """The decision of a proposer other than the planner, behind the planner's guard."""
    if proposal is None or refusal(view, proposal):
        return Decision(None, "no action that the guard allows was proposed", (), Subgoal())
    return Decision(proposal, "proposed", (proposal,), Subgoal())


def ungated(belief: Belief, change: Change) -> ReplanCause:
    return why_replan(belief, change) or ReplanCause.NO_PLAN


def stubborn_gate(belief: Belief, change: Change) -> ReplanCause | None:
    """Sees each plan through, whatever the fog gives up: as few replans as a gate could ask for."""
    cause = why_replan(belief, change)
    return None if cause in (ReplanCause.FOG, ReplanCause.BOUNDARY) else cause


def fog_gate(belief: Belief, change: Change) -> ReplanCause | None:
    """The product's gate, and a replan as well wherever too few of the cells nearby are known."""
    chart, (x, y, _) = belief.chart, belief.pose
    i, j = x - chart.left, y - chart.top
    near = chart.tiles[max(i - _NEAR, 0) : i + _NEAR + 1, max(j - _NEAR, 0) : j + _NEAR + 1]
    confidence = np.count_nonzero(near) / (2 * _NEAR + 1) ** 2
    return why_replan(belief, change) or (ReplanCause.FOG if confidence < FOG_THRESHOLD else None)
