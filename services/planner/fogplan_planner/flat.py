"""The reference search: breadth first over primitive actions. It judges the two-level search."""

from collections import deque
from typing import NamedTuple

import numpy as np

from fogplan_core.actions import DONE, FORWARD, LEFT, RIGHT
from fogplan_core.rules import RuleTable, interact, turn_on
from fogplan_core.tiles import GOAL
from fogplan_planner.clauses import ClauseTable, advance
from fogplan_planner.fields import forward_from
from fogplan_planner.scene import Scene, front_of
from fogplan_planner.search import Ending


class FlatResult(NamedTuple):
    ending: Ending
    nodes: int
    actions: bytes = b""


class Node(NamedTuple):
    cells: bytes
    state: int
    hand: int
    progress: int


def flat_search(
    rules: RuleTable, scene: Scene, table: ClauseTable, progress: int, want: int, budget: int
) -> FlatResult:
    """A shortest plan for the clauses `want`; of equals, the one with the lowest action numbers."""
    start = Node(scene.cells.tobytes(), scene.state, scene.hand, progress)
    queue, seen, nodes = deque([(start, b"")]), {start}, 0
    while queue:
        if nodes == budget:
            return FlatResult(Ending.GAVE_UP, nodes)
        node, actions = queue.popleft()
        nodes += 1
        for action in range(DONE + 1):
            child, ended = successor(rules, table, scene.height, node, action)
            if not want & ~child.progress:
                return FlatResult(Ending.FOUND, nodes, actions + bytes([action]))
            if not ended and child not in seen:
                seen.add(child)
                queue.append((child, actions + bytes([action])))
    return FlatResult(Ending.NO_PLAN, nodes)


def successor(
    rules: RuleTable, table: ClauseTable, height: int, node: Node, action: int
) -> tuple[Node, bool]:
    """The next node, and whether a goal square has ended the episode."""
    cells, state = np.frombuffer(node.cells, np.int64).copy(), node.state
    if action == FORWARD:
        state = forward_from(rules, cells, height, state)
    elif action in (LEFT, RIGHT):
        state = (
            state & ~3 | (state + (1 if turn_on(rules, cells.item(state >> 2), action) == RIGHT else -1)) & 3
        )
    at = front_of(state, height)
    before = cells.item(at)
    after, hand = interact(rules, action, before, node.hand)
    cells[at] = after
    progress = advance(table, node.progress, cells, height, state, at, action, before, max(hand, node.hand))
    ended = state >> 2 != node.state >> 2 and (cells.item(state >> 2) & 0xFF) >> 3 == GOAL
    return Node(node.cells if after == before else cells.tobytes(), state, hand, progress), ended
