"""A ranker's prediction as colours."""

import numpy as np

from fogplan_core.prediction import Prediction
from fogplan_lab.rendering.colours import FOG, Rgb
from fogplan_lab.truth import Cell

HOT = 255, 70, 40
_WALL, _DOOR = (70, 80, 120), (60, 170, 170)
# A cell this likely to hold what is wanted glows fully. With many cells alike, all glow faintly.
_SURE = 0.08


def heat_map(prediction: Prediction) -> dict[Cell, Rgb]:
    """For the cells of which it expects anything, in the belief's coordinates."""
    glow = np.sqrt(prediction.wanted / max(prediction.peak, _SURE))
    layers = (prediction.walls, _WALL), (np.sqrt(prediction.doors), _DOOR), (glow, HOT)
    colours = np.full((*glow.shape, 3), FOG, np.float64)
    for share, colour in layers:
        colours += share[..., None] * (colour - colours)
    return {
        (i + prediction.left, j + prediction.top): tuple(colours[i, j].astype(int).tolist())
        for i, j in np.argwhere(np.any([share for share, _ in layers], axis=0)).tolist()
    }
