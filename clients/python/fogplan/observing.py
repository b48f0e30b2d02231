"""Converts an environment's own observations to ones that `observations.py` can read."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fogplan.functions import load_function
from fogplan_core.errors import InvalidInput

# Takes one observation, and returns an image, or a dict with "image" and any of "direction", "mission" and
# "counters". It may be called more than once on an observation.
ObserveFunction = Callable[[Any], Any]


class Observer:
    """Applies the user's `observe` function, if there is one."""

    def __init__(self, function: ObserveFunction | str | None) -> None:
        self._function = load_function("observe", function)

    def convert(self, obs: Any) -> Any:
        """The converted observation, which is `obs` itself if it needs no conversion."""
        if self._function is None:
            return obs
        seen = self._function(obs)
        if seen is None or (isinstance(seen, Mapping) and "image" not in seen):
            found = "None" if seen is None else f"a dict with the keys {list(seen)}"
            raise InvalidInput("observe", f"it returned {found}; expected an image, or a dict with 'image'")
        return dict(seen) if isinstance(seen, Mapping) else {"image": seen}

    def convert_batch(self, batch: Any, count: int) -> Any:
        """As `convert`, for a batch of `count`. A converted batch is a list of observations."""
        if self._function is None:
            return batch
        rows = split_rows(batch)
        if len(rows) != count:
            raise InvalidInput("observation", f"expected a batch of {count}, not of {len(rows)}")
        return list(map(self.convert, rows))


def split_rows(batch: Any) -> list[Any]:
    """The observations in a batch: a list or an array of them, or a dict or a tuple of such columns."""
    if isinstance(batch, Mapping):
        return [dict(zip(batch, row, strict=True)) for row in _zipped(batch.values())]
    if isinstance(batch, tuple) and batch and _is_tuple_of_columns(batch):
        return _zipped(batch)
    batch = np.asarray(batch) if hasattr(batch, "__array__") else batch
    if not isinstance(batch, list | tuple) and getattr(batch, "ndim", 0) == 0:
        raise InvalidInput("observation", f"expected a batch, not {type(batch).__name__}")
    return list(batch)


def _is_tuple_of_columns(batch: tuple[Any, ...]) -> bool:
    """Whether it is a batch of Gymnasium's `Tuple` space, and not a column such as that of the missions."""
    return any(getattr(each, "ndim", 0) > 0 for each in batch)


def _zipped(columns: Any) -> list[Any]:
    split = list(map(split_rows, columns))
    if len(lengths := sorted({*map(len, split)})) > 1:
        raise InvalidInput("observation", f"the batch's columns differ in length: {lengths}")
    return list(zip(*split, strict=True))
