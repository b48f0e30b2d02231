"""One belief as a search problem, for tests, labels and ablations that call a search by itself."""

from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.map_simulator import MapSimulator, Outcome
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.goal.task import due_of, tags_of
from fogplan_core.kernel import entry
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.options import Options
from fogplan_core.record import Bytes
from fogplan_core.world.grid import NOWHERE
from fogplan_core.world.tables import (
    MAY_BE_IRREVERSIBLE,
    MAY_RISK_DEATH,
    MAY_USE_UP_GOAL_OBJECTS,
    RISK_PERMITS,
)
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.astar import find_route
from fogplan_planner.search.fields import relax
from fogplan_planner.search.flat import SearchResult, flat_search
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.records import ABSENT, FOUND, UNREACHED
from fogplan_planner.search.waypoints import is_relaxable, waypoints
from fogplan_planner.slot import PlannerBatch, Slot
from fogplan_planner.workspace import WORKSPACES, Workspace


class ReferenceProblem:
    """A belief with every permit. `want` is the clauses to meet, by default those that are due."""

    def __init__(self, belief: Belief, want: int | None = None) -> None:
        self._batch, self._progress = PlannerBatch(1), belief.progress
        self._batch.put(0, belief, Options(world=belief.world))
        self._slot, self._w = self._batch.slots[0], WORKSPACES.take()
        self._want = due_of(self._slot.setting.task, belief.progress) if want is None else want

    def __del__(self) -> None:
        WORKSPACES.give_back(self._w)

    def relaxed_steps(self, pose: Pose | None = None, exhaustive: bool = False) -> int | None:
        """The relaxed distance to the nearest clause, or None if the relaxed test rules out every clause."""
        grid = self._slot.now.grid
        start = (
            ABSENT
            if pose is None
            else ((pose.x - grid.left) * grid.height + pose.y - grid.top) * 4 + pose.heading
        )
        steps = _relaxed_steps(self._w, self._slot, start, self._want, exhaustive)
        return None if steps == UNREACHED else steps

    def named_cells(self) -> list[tuple[int, int]]:
        """Where the things are that fit any of the goal's descriptions."""
        self.relaxed_steps()
        problem, grid = self._w.problem, self._slot.now.grid
        things = (problem.things[index] for index in range(problem.thing_count))
        places = (divmod(at, grid.height) for at in things if tags_of(problem.task, problem.cells[at]))
        return [(i + grid.left, j + grid.top) for i, j in places]

    def flat(self, budget: int = MAX_NODE_BUDGET) -> SearchResult:
        """The result of the reference search."""
        self.relaxed_steps()
        return flat_search(self._w.problem, self._progress, self._want, budget)

    def cost_of(self, actions: bytes) -> int:
        """The steps that a plan takes, with the costs of its tiles and rules."""
        belief, cost = self._batch.belief(0), 0
        outcome = Outcome(belief.pose, belief.hand, {}, counters=(belief.counter, *belief.counter_values))
        simulator = MapSimulator(compiled_world_of(belief), belief.chart, outcome)
        for action in actions:
            outcome = simulator.predict(action, outcome, keep=True)
            cost += outcome.cost
        return cost

    def fast(self, breadth: int, budget: int = MAX_NODE_BUDGET, stop: bool = False) -> SearchResult:
        """The result of the planner's search at a breadth."""
        self.relaxed_steps(exhaustive=True)
        w = self._w
        ending = _search(w, bytearray([stop]), self._progress, self._want, breadth, budget)
        actions = bytes(w.search.route.actions)[: w.search.route.length][::-1] if ending == FOUND else b""
        return SearchResult(ending, min(w.search.spent, budget), actions)


@entry
def _relaxed_steps(w: Workspace, slot: Slot, start: int, want: int, exhaustive: bool) -> int:
    problem, relaxation = w.problem, w.relaxation
    load_problem(problem, slot)
    restrict(
        problem, slot, RISK_PERMITS | MAY_RISK_DEATH | MAY_USE_UP_GOAL_OBJECTS | MAY_BE_IRREVERSIBLE, False
    )
    problem.start.pose, problem.exhaustive, problem.budget, nearest = (
        problem.start.pose if start == ABSENT else start,
        exhaustive,
        MAX_NODE_BUDGET,
        UNREACHED,
    )
    relax(relaxation, ABSENT)
    for index in range(problem.task.clause_count):
        first, last = waypoints(relaxation, index)
        if want >> index & 1 and exhaustive and not is_relaxable(problem.world, problem.task.clauses[index]):
            nearest = 0
        elif want >> index & 1 and last != NOWHERE:
            nearest = min(nearest, max(relaxation.field.steps[first], relaxation.field.steps[last]))
    return nearest


@entry
def _search(w: Workspace, stop: Bytes, progress: int, want: int, breadth: int, budget: int) -> int:
    w.problem.stop = stop
    return find_route(w.search, progress, want, breadth, budget)
