"""Copies the forecast into a `Prediction`, which a caller can keep."""

import numpy as np

from fogplan_core.engine.slot import PortSlot
from fogplan_core.kernel import entry
from fogplan_core.prediction import FULL, Prediction
from fogplan_ranker.atlas.mixture import CHANCES_A_CELL, CompiledAtlas, Mixture
from fogplan_ranker.features.extraction import SCRATCH, Scratch, run_forecast


def prediction_of(atlas: CompiledAtlas, slot: PortSlot) -> Prediction | None:
    scratch = SCRATCH.take()
    prediction = _picture(scratch) if _run_forecast(scratch, atlas.mixture, slot) else None
    SCRATCH.give_back(scratch)
    return prediction


@entry
def _run_forecast(scratch: Scratch, mixture: Mixture, slot: PortSlot) -> bool:
    return run_forecast(scratch, mixture, slot)


def _picture(scratch: Scratch) -> Prediction:
    canvas = scratch.forecast.canvas
    count = canvas.width * canvas.height
    chances = np.ndarray((count, CHANCES_A_CELL), np.float32, canvas.cells)  # type: ignore[arg-type]
    plan_header = np.ndarray(count, np.float32, scratch.forecast.plan_header)  # type: ignore[arg-type]
    unseen = np.ndarray(count, np.uint8, canvas.tiles) == 0  # type: ignore[arg-type]
    (passable, door, _, inside), peak = chances.T[:4], float(plan_header.max())
    planes = np.column_stack([inside - passable - door, door, plan_header / (peak or 1)]) * unseen[:, None]
    cells = np.rint(FULL * planes.clip(0, 1)).astype(np.uint8).tobytes()
    return Prediction(canvas.left, canvas.top, canvas.height, cells, peak)
