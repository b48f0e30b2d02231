"""What full sight says of a ranking query. It makes labels and baselines, never the model's inputs."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import NEVER, Belief, Chart
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.ports import DISTANCE, HEADING, KIND, LOOK, Candidates
from fogplan_core.rules import rule_table
from fogplan_core.world.tiles import Tiles
from fogplan_planner.caution import EVERYTHING, restricted
from fogplan_planner.clauses import agenda_for
from fogplan_planner.fields import FAR, spread_relaxed
from fogplan_planner.relevance import relaxed_steps
from fogplan_planner.scene import scene_of


def with_full_sight(belief: Belief, grid: Tiles, position: tuple[int, int]) -> Belief:
    """The belief with the grid for its map. `position` is where the agent is on the grid."""
    left, top = belief.pose.x - position[0] - 1, belief.pose.y - position[1] - 1
    tiles = np.pad(grid, 1)
    return belief._replace(
        chart=Chart(tiles, np.full(tiles.shape, NEVER, np.int32), left, top, belief.chart.moved)
    )


class Hindsight:
    """The belief with the simulator's own grid, as of earlier in the episode, under its fog."""

    def __init__(self, belief: Belief, grid: Tiles, position: tuple[int, int]) -> None:
        chart, truth = belief.chart, with_full_sight(belief, grid, position)
        i, j = np.nonzero(chart.tiles)
        x, y = i + chart.left - truth.chart.left, j + chart.top - truth.chart.top
        inside = (x > 0) & (x <= grid.shape[0]) & (y > 0) & (y <= grid.shape[1])
        truth.chart.tiles[x[inside], y[inside]] = chart.tiles[i[inside], j[inside]]

        agenda = agenda_for(belief.goal)
        self._table, self._due = agenda.table, agenda.due(belief.progress)
        self._scene = restricted(
            scene_of(truth, agenda.table), truth, agenda.table, self._due, EVERYTHING, False
        )
        self.unseen = grid.size - int(inside.sum())

    def steps_to_target(self, state: int | None = None) -> int | None:
        """From a state, by default the agent's own. None where even full sight shows no way."""
        rules, (cells, height, start, hand, _, _) = rule_table(), self._scene
        start = start if state is None else state
        field, _ = spread_relaxed(rules, cells, height, start, hand, MAX_NODE_BUDGET)
        steps = relaxed_steps(rules, cells, height, hand, field, self._table, self._due, start)
        return None if steps == FAR else steps

    def relevant(self, candidates: Candidates) -> NDArray[np.bool_]:
        """The candidates from which the target is reached within one step of the soonest."""
        totals = np.full(len(candidates), np.inf)
        for index, candidate in enumerate(candidates.tolist()):
            onward = self.steps_to_target(self._scene.cell(*candidate[:2]) * 4 + candidate[HEADING])
            if onward is not None:
                # A candidate's distance has the toggle in it, and so has the way on through that door.
                totals[index] = candidate[DISTANCE] - (candidate[KIND] != LOOK) + onward
        relevant: NDArray[np.bool_] = np.isfinite(totals) & (totals <= totals.min() + 1)
        return relevant
