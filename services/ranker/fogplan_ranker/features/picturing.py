"""The forecast behind the features, as a value that a caller can keep."""

import numpy as np

from fogplan_core.belief.slot import Slot
from fogplan_core.kernel import entry
from fogplan_core.prediction import FULL, Prediction
from fogplan_ranker.atlas.sheets import CHANCES_A_CELL, Book, OpenAtlas
from fogplan_ranker.features.describing import SCRATCH, Scratch, look_ahead


def prediction_of(atlas: OpenAtlas, slot: Slot) -> Prediction | None:
    scratch = SCRATCH.take()
    prediction = _picture(scratch) if _look_ahead(scratch, atlas.book, slot) else None
    SCRATCH.give_back(scratch)
    return prediction


@entry
def _look_ahead(scratch: Scratch, book: Book, slot: Slot) -> bool:
    return look_ahead(scratch, book, slot)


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
