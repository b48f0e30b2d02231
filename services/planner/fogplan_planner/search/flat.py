"""The reference search: breadth first over primitive actions, in plain Python. It judges the fast one."""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from fogplan_core.goal.progress import advance
from fogplan_core.kernel import entry
from fogplan_core.record import Word
from fogplan_core.world.actions import PRIMITIVES
from fogplan_core.world.apply import ENDED
from fogplan_core.world.tables import ANY, WINS
from fogplan_planner.search.legality import attempt
from fogplan_planner.search.records import FOUND, GAVE_UP, NO_PLAN
from fogplan_planner.workspace import Workspace


class SearchResult(NamedTuple):
    ending: int
    nodes: int
    actions: bytes = b""


class _Node(NamedTuple):
    cells: bytes
    state: int
    hand: int
    counter: int
    progress: int


@entry
def _take(w: Workspace, state: int, hand: Word, counter: int, progress: int, action: int) -> int:
    """The progress after an action, or -1 if a search may not use it."""
    problem = w.problem
    return (
        advance(problem.task, problem.world, problem.grid, problem.effect, progress)
        if attempt(problem, state, hand, counter, action)
        else -1
    )


def flat_search(w: Workspace, progress: int, want: int, budget: int) -> SearchResult:
    """A cheapest plan for the clauses `want` of a posed problem; of equals, the first found."""
    problem = w.problem
    cells = np.frombuffer(problem.cells, np.int64)[: problem.grid.width * problem.grid.height]  # type: ignore[call-overload]
    actions = [action for action in range(PRIMITIVES) if problem.world.numbers[action] != ANY]
    start, order, effect = (
        _Node(cells.tobytes(), problem.start, problem.hand, problem.counter, progress),
        count(1),
        problem.effect,
    )
    queue, seen, result = [(0, 0, start, b"")], set[_Node](), SearchResult(NO_PLAN, 0)
    while queue and result.ending == NO_PLAN:
        cost, _, node, plan = heapq.heappop(queue)
        if not want & ~node.progress or len(seen) == budget:
            result = SearchResult(GAVE_UP, 0) if want & ~node.progress else SearchResult(FOUND, 0, plan)
        elif node not in seen:
            seen.add(node)
            for action in actions:
                cells[:] = np.frombuffer(node.cells, np.int64)
                after = _take(w, node.state, node.hand, node.counter, node.progress, action)
                if after >= 0 and not (effect.flags & (ENDED | WINS) and want & ~after):
                    child = _Node(
                        cells.tobytes() if effect.edit_count else node.cells,
                        effect.state,
                        effect.hand,
                        effect.counter,
                        after,
                    )
                    if child not in seen:
                        heapq.heappush(
                            queue, (cost + effect.cost, next(order), child, plan + bytes([action]))
                        )
    cells[:] = np.frombuffer(start.cells, np.int64)
    return result._replace(nodes=len(seen))
