"""The frozen map D: Omega-TD's table, read on views that are rendered from the belief."""

from collections import deque
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.belief.view import cell_in_view
from fogplan_core.ports import RankQuery
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_core.world.tiles import OPAQUE, UNSEEN, Tiles
from fogplan_lab.paper.parts.reactive import MOVES, UNTRIED, Table, raw

PRUNE_BOUND = 0.7325


class FrozenMap:
    """Cuts a candidate if a shortest way to it has a move valued at or under the bound.

    With an empty table it is the uniform prior.
    """

    def __init__(self, table: Table) -> None:
        self.table = table

    def cuts(self, query: RankQuery) -> NDArray[np.bool_]:
        return np.array([min(way, default=UNTRIED) <= PRUNE_BOUND for way in self.reads(query)])

    def reads(self, query: RankQuery) -> list[list[float]]:
        """For each candidate, the values of the moves that lead to it; none if moves alone do not."""
        belief, ways = query.belief, _shortest_ways(query.belief)

        @cache
        def values_at(pose: Pose) -> list[float]:
            return self.values(render(belief, pose))

        return [
            [values_at(pose)[move] for pose, move in ways.get(Pose(*candidate[:3]), ())]
            for candidate in query.candidates.tolist()
        ]

    def values(self, view: Tiles) -> list[float]:
        return self.table.get(raw(view), [UNTRIED] * len(MOVES))

    def shuffled(self) -> "FrozenMap":
        """The same values, dealt at random to the views and moves."""
        values = np.random.default_rng(0).permutation(np.ravel(list(self.table.values())))
        return FrozenMap(dict(zip(self.table, values.reshape(-1, len(MOVES)).tolist(), strict=True)))


def _shortest_ways(belief: Belief) -> dict[Pose, tuple[tuple[Pose, int], ...]]:
    ways: dict[Pose, tuple[tuple[Pose, int], ...]] = {belief.pose: ()}
    queue, simulator = deque([belief.pose]), BeliefSimulator(belief)
    while queue:
        pose = queue.popleft()
        for move in (FORWARD, LEFT, RIGHT):
            reached = simulator.predict(move, Outcome(pose, belief.hand, {})).pose
            if reached not in ways and belief.chart.at(reached.x, reached.y) != UNSEEN:
                ways[reached] = (*ways[pose], (pose, move))
                queue.append(reached)
    return ways


def render(belief: Belief, pose: Pose) -> Tiles:
    """The tiles of the view from a pose, as far as the belief knows them."""
    side, (x, y, heading) = belief.sight, pose
    view, lit = np.zeros((side, side), np.uint8), {side // 2}
    for ahead in range(side):
        row = [
            belief.chart.at(*cell_in_view(x, y, heading, ahead, right))
            for right in range(-(side // 2), side // 2 + 1)
        ]
        onward: set[int] = set()
        for i in (*range(side), *reversed(range(side))):
            if i in lit and not OPAQUE >> (row[i] >> 3) & 1:
                onward |= {max(i - 1, 0), i, min(i + 1, side - 1)}
                lit |= onward
        view[:, side - 1 - ahead] = [tile if i in lit else UNSEEN for i, tile in enumerate(row)]
        lit = onward
    view[side // 2, side - 1] = UNSEEN
    return view
