"""Tells which poses would show unseen cells, and how good a view each has."""

import math

from fogplan_core.belief.sight import fill_fog_mask
from fogplan_core.frontier import DECAY
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.world.grid import traits_of
from fogplan_core.world.tables import OPAQUE
from fogplan_core.world.visibility import gain
from fogplan_planner.mdp.records import MdpWorkspace
from fogplan_planner.slot import Slot

SHOWS_NOTHING = 254  # in place of a delay
_UNKNOWN = 255


@kernel
def clear_views(mdp: MdpWorkspace, slot: Slot) -> None:
    grid = mdp.problem.grid
    fill_fog_mask(mdp.mask, slot.setting.world, slot.now.grid, slot.now.state, 0, MAX_MAP_SIDE)
    for pose in range(4 * grid.width * grid.height):
        mdp.views[pose] = _UNKNOWN
    mdp.views[mdp.problem.start.pose] = SHOWS_NOTHING


@kernel
def view_delay(mdp: MdpWorkspace, pose: int) -> int:
    """The steps by which a viewpoint counts as further away, the fewer cells it shows; or SHOWS_NOTHING.

    It is 0 if half of the view is unseen. Cells are traded for steps as in the frontier score. Nothing is
    seen from an opaque tile.
    """
    if mdp.views[pose] == _UNKNOWN:
        mask, height = mdp.mask, mdp.problem.grid.height
        is_opaque = traits_of(mdp.problem.world, mdp.problem.cells[pose >> 2]) & OPAQUE
        cells = 0 if is_opaque else gain(mask, (pose >> 2) // height, (pose >> 2) % height, pose & 3, False)
        shortfall = max(mask.sight * mask.depth / (2 * max(cells, 1)), 1)
        mdp.views[pose] = int(math.log(shortfall) / DECAY + 0.5) if cells else SHOWS_NOTHING
    return mdp.views[pose]
