"""What full sight says of a ranking query. It makes labels and baselines, never the model's inputs."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import NEVER, Belief, Chart
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.ports import DISTANCE, HEADING, KIND, LOOK, Candidates
from fogplan_core.rules import rule_table
from fogplan_planner.caution import EVERYTHING, restricted
from fogplan_planner.clauses import agenda_for
from fogplan_planner.fields import FAR, spread_relaxed
from fogplan_planner.relevance import relaxed_steps
from fogplan_planner.scene import scene_of


class Hindsight:
    """The belief with the simulator's own grid under its fog."""

    def __init__(self, belief: Belief, grid: NDArray[np.uint8], position: tuple[int, int]) -> None:
        """`grid` is `true_tiles` from earlier in the episode, and `position` where the agent is on it now."""
        left, top = belief.pose.x - position[0] - 1, belief.pose.y - position[1] - 1
        tiles, chart = np.pad(grid, 1), belief.chart
        i, j = np.nonzero(chart.tiles)
        x, y = i + chart.left - left, j + chart.top - top
        inside = (x > 0) & (x <= grid.shape[0]) & (y > 0) & (y <= grid.shape[1])
        tiles[x[inside], y[inside]] = chart.tiles[i[inside], j[inside]]
        seen_at = np.full(tiles.shape, NEVER, np.int32)
        truth = belief._replace(chart=Chart(tiles, seen_at, left, top, chart.moved))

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
