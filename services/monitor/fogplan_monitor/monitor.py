"""The monitor port, in process."""

from collections.abc import Sequence

import numpy as np

from fogplan_core.actions import FORWARD, TOGGLE
from fogplan_core.belief import Belief, Chart, Plan, Pose
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.goal import Goal
from fogplan_core.ledger import Ledger
from fogplan_core.observation import View
from fogplan_core.ports import CheckQuery, Verdict
from fogplan_core.tiles import NOTHING, WALL, tile_of
from fogplan_monitor.check import check


class LocalMonitor:
    def check(self, queries: Sequence[CheckQuery], deadline: Deadline = NO_DEADLINE) -> list[Verdict]:
        return [check(*query) for query in queries]

    def warm_up(self) -> None:
        """Compile or load the monitor's kernels, on a view that contradicts its chart."""
        tiles = np.pad(np.full((3, 3), NOTHING, np.uint8), 1)
        chart = Chart(tiles, np.where(tiles, 0, -1).astype(np.int32), -2, -2)
        belief = Belief(
            chart, Pose(0, 0, 0), NOTHING, (0, 0), 0, 0, 3, "", Goal(), 0, 0, 0, 0, 0, Plan(), Ledger(), None
        )
        view = View(np.full((3, 3), tile_of(WALL), np.uint8), 1, 2, 0, NOTHING)
        self.check([CheckQuery(belief, action, view) for action in (FORWARD, TOGGLE)])
