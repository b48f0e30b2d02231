"""Tells which poses would show unseen cells, and how good a view each has."""

import math

from fogplan_core.frontier import DECAY
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.world.visibility import gain
from fogplan_planner.explore.candidates import fill_fog_mask
from fogplan_planner.mdp.records import Model
from fogplan_planner.slot import Slot

BLIND = 254  # in place of a delay
_UNKNOWN = 255


@kernel
def clear_views(model: Model, slot: Slot) -> None:
    grid = model.problem.grid
    fill_fog_mask(model.mask, slot.setting.world, slot.now.grid, slot.now.state, 0, MAX_MAP_SIDE)
    for pose in range(4 * grid.width * grid.height):
        model.views[pose] = _UNKNOWN
    model.views[model.problem.start.pose] = BLIND


@kernel
def view_delay(model: Model, pose: int) -> int:
    """The steps that the frontier score would trade for half a view of fog, in place of this pose's."""
    if model.views[pose] == _UNKNOWN:
        mask, height = model.mask, model.problem.grid.height
        cells = gain(mask, (pose >> 2) // height, (pose >> 2) % height, pose & 3, False)
        shortfall = max(mask.sight * mask.sight / (2 * max(cells, 1)), 1)
        model.views[pose] = int(math.log(shortfall) / DECAY + 0.5) if cells else BLIND
    return model.views[pose]
