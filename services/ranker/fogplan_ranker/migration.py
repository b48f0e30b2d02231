"""Brings the arrays of an older checkpoint up to today's feature version, with the same scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_ranker.atlas.mixture import NO_ATLAS
from fogplan_ranker.features import FEATURE_COUNT

Arrays = dict[str, NDArray[Any]]
_FIRST_FEATURES = 48


def _with_a_forecast(arrays: Arrays) -> Arrays:
    """Version 2 adds features after the first 48, and an atlas.

    Give them zero weights, and an empty atlas.
    """
    widened = {
        name: np.pad(array, ((0, 0), (0, FEATURE_COUNT - _FIRST_FEATURES)))
        for name, array in arrays.items()
        if name in ("direct.weight", "embed.weight") and array.shape[1:] == (_FIRST_FEATURES,)
    }
    return arrays | widened | {f"atlas.{name}": part for name, part in NO_ATLAS._asdict().items()}


# By the feature version that a step takes.
STEPS = {1: _with_a_forecast}
