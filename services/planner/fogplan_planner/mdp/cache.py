"""Keeps exact solutions, so that later steps and episodes on the same map only look their state up."""

import ctypes
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from fogplan_planner.mdp.records import Graph

_CAPACITY = 256 << 20  # bytes


class Solution:
    """A copy of a solved graph, with arrays just large enough."""

    def __init__(self, solved: Graph) -> None:
        self.graph = graph = Graph.from_buffer_copy(solved)
        used = (
            (graph, "nodes", graph.node_count),
            (graph, "choices", graph.choice_count),
            (graph, "edges", graph.edge_count),
            (graph, "policy", graph.node_count * min(graph.sweeps, graph.kept_sweeps)),
            (graph.index, "items", graph.index.count),
            (graph.index, "slots", graph.index.slot_count),
        )
        self._arrays: list[Any] = []
        for owner, field, count in used:
            source = getattr(owner, field)
            self._arrays.append((source._type_ * count).from_buffer_copy(source))
            setattr(owner, field, self._arrays[-1])
        self.size = sum(map(ctypes.sizeof, self._arrays))


class SolutionCache:
    """Drops the least recently used solutions when it is full. Threads may share it."""

    def __init__(self) -> None:
        self._solutions, self._size, self._lock = OrderedDict[Hashable, Solution](), 0, threading.Lock()

    def get(self, key: Hashable) -> Solution | None:
        with self._lock:
            if key in self._solutions:
                self._solutions.move_to_end(key)
            return self._solutions.get(key)

    def put(self, key: Hashable, solution: Solution) -> None:
        with self._lock:
            if replaced := self._solutions.pop(key, None):
                self._size -= replaced.size
            self._solutions[key], self._size = solution, self._size + solution.size
            while self._size > _CAPACITY and len(self._solutions) > 1:
                self._size -= self._solutions.popitem(last=False)[1].size
