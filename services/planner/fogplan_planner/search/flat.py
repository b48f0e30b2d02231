"""The reference search: uniform cost, over primitive actions, in plain Python. It judges the fast one."""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from fogplan_core.goal.progress import advance
from fogplan_core.kernel import entry
from fogplan_core.world.actions import PRIMITIVES
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import ANY, WINS
from fogplan_core.world.transition import ENDED
from fogplan_planner.search.legality import attempt
from fogplan_planner.search.records import FOUND, GAVE_UP, NO_PLAN, Problem


class SearchResult(NamedTuple):
    ending: int
    nodes: int
    actions: bytes = b""


class _Node(NamedTuple):
    cells: bytes
    state: bytes  # of a SimState
    progress: int


@entry
def _take(problem: Problem, state: SimState, progress: int, action: int) -> int:
    """The progress after an action, or -1 if a search may not use it."""
    if not attempt(problem, state, state.pose, action):
        return -1
    return advance(problem.task, problem.world, problem.grid, problem.transition, progress)


def flat_search(problem: Problem, progress: int, want: int, budget: int) -> SearchResult:
    """A cheapest plan for the clauses `want` of a loaded problem; of equals, the first found."""
    cells = np.frombuffer(problem.cells, np.int64)[: problem.grid.width * problem.grid.height]  # type: ignore[call-overload]
    actions = [action for action in range(PRIMITIVES) if problem.world.numbers[action] != ANY]
    start, order, transition = (
        _Node(cells.tobytes(), bytes(problem.start), progress),
        count(1),
        problem.transition,
    )
    queue, seen, result = [(0, 0, start, b"")], set[_Node](), SearchResult(NO_PLAN, 0)
    while queue and result.ending == NO_PLAN:
        cost, _, node, plan = heapq.heappop(queue)
        if not want & ~node.progress or len(seen) == budget:
            result = SearchResult(GAVE_UP, 0) if want & ~node.progress else SearchResult(FOUND, 0, plan)
        elif node not in seen:
            seen.add(node)
            state = SimState.from_buffer_copy(node.state)
            for action in actions:
                cells[:] = np.frombuffer(node.cells, np.int64)
                after = _take(problem, state, node.progress, action)
                if after >= 0 and not (transition.flags & (ENDED | WINS) and want & ~after):
                    child = _Node(
                        cells.tobytes() if transition.edit_count else node.cells,
                        bytes(transition.after),
                        after,
                    )
                    if child not in seen:
                        heapq.heappush(
                            queue, (cost + transition.cost, next(order), child, plan + bytes([action]))
                        )
    cells[:] = np.frombuffer(start.cells, np.int64)
    return result._replace(nodes=len(seen))
