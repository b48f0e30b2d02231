"""Training data for the atlas, from a belief that holds the whole level."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.engine.slot import PortSlot
from fogplan_core.kernel import entry
from fogplan_core.record import Bytes, Pool
from fogplan_ranker.atlas.canvas import cell_at, paint
from fogplan_ranker.atlas.evidence import gather, wants_of
from fogplan_ranker.atlas.forecast import Forecast
from fogplan_ranker.atlas.mixture import FACTS, NO_ATLAS, CompiledAtlas, Mixture
from fogplan_ranker.atlas.rooms import find_rooms

_FORECASTS, _NO_ATLAS = Pool(Forecast), CompiledAtlas(NO_ATLAS)


class Truth(NamedTuple):
    """One level's cell labels and facts. The first three are [width, height], without the map's border."""

    classes: NDArray[np.uint8]
    contexts: NDArray[np.uint8]
    wants: NDArray[np.uint8]  # the bit of the kind of wanted thing that the cell's tile would be
    facts: NDArray[np.intp]


def truth_of(slot: PortSlot) -> Truth:
    grid, forecast = slot.now.grid, _FORECASTS.take()
    planes = np.zeros((grid.width, grid.height, 3), np.uint8)
    _read(forecast, _NO_ATLAS.mixture, slot, planes)
    facts = np.array([forecast.evidence.facts[index] for index in range(FACTS)])
    _FORECASTS.give_back(forecast)
    classes, contexts, wants = np.moveaxis(planes[1:-1, 1:-1], 2, 0)
    return Truth(classes, contexts, wants, facts)


@entry
def _read(forecast: Forecast, mixture: Mixture, slot: PortSlot, planes: Bytes) -> None:
    evidence, canvas, rooms, forecast.match.count = forecast.evidence, forecast.canvas, forecast.rooms, 0
    if gather(evidence, slot) and paint(canvas, mixture, forecast.match, evidence, slot.now.grid):
        find_rooms(rooms, canvas, slot)
        for index in range(evidence.count):
            seen = evidence.cells[index]
            at = cell_at(canvas, seen.x, seen.y)
            planes[3 * at], planes[3 * at + 1] = seen.kind, rooms.rows[rooms.labels[at]].context
            planes[3 * at + 2] = wants_of(1 << (slot.setting.world.stock[seen.tile] >> 3))
