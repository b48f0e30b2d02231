"""Privileged labels and baselines for a ranking query, from the true map. They are never model inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.true_grid import decoded
from fogplan_core.belief import NEVER, Belief, BeliefMap, Plan, Pose
from fogplan_core.ports import DISTANCE, HEADING, KIND, LOOK, Candidates
from fogplan_core.world.tiles import Tiles
from fogplan_lab.truth import Cell, cell_of
from fogplan_planner.reference import ReferenceProblem


def true_view(level: Any, belief: Belief) -> tuple[Belief, Tiles, Cell]:
    """The belief with the level's tiles in its palette, the level's grid, and the agent's place on that.

    An agent that is not told its direction calls its first one east, so the grid is turned to match.
    """
    (grid, belief), (x, y) = decoded(level.grid.encode(), belief), cell_of(level.agent_pos)
    for _ in range((level.agent_dir - belief.pose.heading) % 4):
        grid, x, y = np.rot90(grid, -1), y, len(grid) - 1 - x
    return belief, np.ascontiguousarray(grid), (x, y)


def with_full_sight(belief: Belief, grid: Tiles, position: tuple[int, int]) -> Belief:
    """The belief with the grid for its map. `position` is where the agent is on the grid."""
    left, top = belief.pose.x - position[0] - 1, belief.pose.y - position[1] - 1
    tiles = np.pad(grid, 1)
    seen_at = np.where(tiles, belief.step, NEVER).astype(np.int32)
    return belief._replace(chart=BeliefMap(tiles, seen_at, left, top, belief.chart.moved), plan=Plan())


class Hindsight:
    """The belief with the simulator's own grid, as of earlier in the episode, under its fog."""

    def __init__(self, belief: Belief, grid: Tiles, position: tuple[int, int]) -> None:
        chart, truth = belief.chart, with_full_sight(belief, grid, position)
        i, j = np.nonzero(chart.tiles)
        x, y = i + chart.left - truth.chart.left, j + chart.top - truth.chart.top
        inside = (x > 0) & (x <= grid.shape[0]) & (y > 0) & (y <= grid.shape[1])
        truth.chart.tiles[x[inside], y[inside]] = chart.tiles[i[inside], j[inside]]

        self._problem, self._chart = ReferenceProblem(truth), truth.chart

    def steps_to_target(self, pose: Pose | None = None) -> int | None:
        """The true distance to the target, by default from the agent's pose. None if there is no path."""
        return self._problem.relaxed_steps(pose) if pose is None or self._chart.at(pose.x, pose.y) else None

    def relevant(self, candidates: Candidates) -> NDArray[np.bool_]:
        """The candidates from which the target is reached within one step of the soonest."""
        totals = np.full(len(candidates), np.inf)
        for index, candidate in enumerate(candidates.tolist()):
            onward = self.steps_to_target(Pose(*candidate[: HEADING + 1]))
            if onward is not None:
                # A candidate's distance has the toggle in it, and so has the way on through that door.
                totals[index] = candidate[DISTANCE] - (candidate[KIND] != LOOK) + onward
        relevant: NDArray[np.bool_] = np.isfinite(totals) & (totals <= totals.min() + 1)
        return relevant
