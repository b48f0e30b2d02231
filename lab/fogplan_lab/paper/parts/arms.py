"""The product's planner as an expert, and the gates, rules and search that ablate it."""

from functools import cache
from typing import Any

import numpy as np

from fogplan.observations import read_observation
from fogplan.true_grid import decoded
from fogplan_core.belief import Belief, Subgoal
from fogplan_core.errors import InvalidInput
from fogplan_core.frontier import FrontierRanker
from fogplan_core.goal import Goal
from fogplan_core.observation import View
from fogplan_core.options import Options
from fogplan_core.planning import Decision, ReplanCause, Request, Response
from fogplan_core.ports import Ranker
from fogplan_core.world.actions import FORWARD, LEFT
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.rows import Traits
from fogplan_core.world.tiles import COLOUR_COUNT, DOOR_STATES, LAVA, UNSEEN, WALKABLE, Tiles
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.planner import Planner
from fogplan_planner.reference import ReferenceProblem
from fogplan_planner.slow_path.call import Gate

# The paper's `door_blocks=False`.
LOCKS_DO_NOT_BLOCK = USUAL_WORLD.with_rows([Traits("locked door", walkable=True)])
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
        gate: Gate | None = None,
        world: World = USUAL_WORLD,
        goal: Goal | None = None,
        mission: str | None = None,
    ) -> None:
        self._planner = Planner(ranker, LocalMonitor() if monitor else None, gate=gate)
        self._options, self._mission, self._begun = Options(goal, world=world), mission, False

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
        _, nodes, actions = ReferenceProblem(self.belief).flat(PAPER_NODE_BUDGET)
        decision = guarded(view_of(observation), actions[0] if actions else None)
        self._last = LEFT if decision.action is None else decision.action
        return decision._replace(nodes=nodes)


def view_of(observation: Any) -> View:
    """Of a level that has MiniGrid's own tiles alone."""
    image, direction, *_ = read_observation(observation, "", False)
    tiles, column, row = _stock_tiles()[tuple(image.transpose(2, 0, 1))], len(image) // 2, len(image) - 1
    hand, tiles[column, row] = tiles.item(column, row), UNSEEN
    return View(tiles, column, row, direction, hand)


@cache
def _stock_tiles() -> Tiles:
    """By type, colour and state."""
    return decoded(np.moveaxis(np.indices((LAVA + 1, COLOUR_COUNT, len(DOOR_STATES)), np.uint8), 0, -1))[0]


def is_allowed(view: View, action: int) -> bool:
    """The guard, for a proposer that keeps no belief: no step onto what the view does not show to be safe."""
    return action != FORWARD or bool(WALKABLE >> (view.front >> 3) & 1)


def guarded(view: View, proposal: int | None) -> Decision:
    """The decision of a proposer other than the planner."""
    if proposal is None or not is_allowed(view, proposal):
        return Decision(None, "no action that the guard allows was proposed", (), Subgoal())
    return Decision(proposal, "proposed", (proposal,), Subgoal())


def ungated(belief: Belief, cause: ReplanCause | None) -> ReplanCause:
    return cause or ReplanCause.NO_PLAN


def stubborn_gate(belief: Belief, cause: ReplanCause | None) -> ReplanCause | None:
    """Sees each plan through, whatever the fog gives up: as few replans as a gate could ask for."""
    return None if cause in (ReplanCause.FOG, ReplanCause.BOUNDARY) else cause


def fog_gate(belief: Belief, cause: ReplanCause | None) -> ReplanCause | None:
    """The product's gate, and a replan as well wherever too few of the cells nearby are known."""
    chart, (x, y, _) = belief.chart, belief.pose
    i, j = x - chart.left, y - chart.top
    near = chart.tiles[max(i - _NEAR, 0) : i + _NEAR + 1, max(j - _NEAR, 0) : j + _NEAR + 1]
    confidence = np.count_nonzero(near) / (2 * _NEAR + 1) ** 2
    return cause or (ReplanCause.FOG if confidence < FOG_THRESHOLD else None)
