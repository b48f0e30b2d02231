"""Omega-bel's exact oracle: what a belief proves, what it refutes, and what it leaves undecided."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Belief, Pose
from fogplan_core.world.tiles import DOORS, PORTABLE, UNSEEN, WALKABLE

Grids: TypeAlias = NDArray[np.uint8]

# UNDECIDED is the paper's class R1.
PROVED, REFUTED, UNDECIDED = range(3)
# What an undecided cell waits for: something known to be opened or lifted, or a look into the fog.
INTERACTION, LOOK = range(2)

_CLEARABLE = WALKABLE | DOORS | PORTABLE


class Maps(NamedTuple):
    """Beliefs on canvases of one size."""

    kinds: Grids  # [beliefs, width, height]
    poses: NDArray[np.int64]  # [beliefs, 3]: i, j, heading
    asked: NDArray[np.bool_]  # like `kinds`: the cells inside the chart's ring

    @classmethod
    def of(cls, beliefs: list[Belief]) -> "Maps":
        shape = np.max([belief.chart.tiles.shape for belief in beliefs], axis=0)
        kinds = np.zeros((len(beliefs), *shape), np.uint8)
        asked = np.zeros(kinds.shape, np.bool_)
        for index, belief in enumerate(beliefs):
            width, height = belief.chart.tiles.shape
            kinds[index, :width, :height] = belief.chart.tiles >> 3
            asked[index, 1 : width - 1, 1 : height - 1] = True
        poses = [(b.pose.x - b.chart.left, b.pose.y - b.chart.top, b.pose.heading) for b in beliefs]
        return cls(kinds, np.array(poses), asked)

    def take(self, which: NDArray[np.int64] | NDArray[np.bool_]) -> "Maps":
        return Maps(self.kinds[which], self.poses[which], self.asked[which])

    @property
    def ahead(self) -> Grids:
        """The kind in front of each agent."""
        i, j = np.transpose([Pose(*pose).front for pose in self.poses.tolist()])
        kinds: Grids = self.kinds[np.arange(len(i)), i, j]
        return kinds


class Labels(NamedTuple):
    step: NDArray[np.int64]  # [beliefs]: whether a step forward moves
    reach: NDArray[np.int64]  # for each cell: whether the agent can stand on it
    witness: NDArray[np.int64]  # for each cell; it has a meaning where `reach` is UNDECIDED


def label(maps: Maps) -> Labels:
    def reached(passable: int) -> NDArray[np.bool_]:
        return widest_paths((passable >> maps.kinds.astype(np.int64) & 1).astype(np.uint8), maps.poses) > 0

    ahead = maps.ahead.astype(np.int64)
    return Labels(
        np.select([ahead == UNSEEN, WALKABLE >> ahead & 1 == 1], [UNDECIDED, PROVED], REFUTED),
        np.select([reached(WALKABLE), reached(_CLEARABLE | 1 << UNSEEN)], [PROVED, UNDECIDED], REFUTED),
        np.where(reached(_CLEARABLE), INTERACTION, LOOK),
    )


def widest_paths(widths: Grids, poses: NDArray[np.int64]) -> Grids:
    """For each cell of [beliefs, width, height, ...], the narrowest cell on the best path from the agent."""
    own = np.arange(len(poses)), poses[:, 0], poses[:, 1]
    best = np.zeros_like(widths)
    best[own] = widths[own]
    while True:
        near = best.copy()
        for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
            np.maximum(near[:, here], best[:, there], out=near[:, here])
            np.maximum(near[:, :, here], best[:, :, there], out=near[:, :, here])
        np.minimum(near, widths, out=near)
        if np.array_equal(near, best):
            return best
        best = near
