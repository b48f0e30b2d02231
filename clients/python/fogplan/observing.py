"""Converts an environment's own observations to ones that `observations.py` can read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fogplan.entries import read_entries
from fogplan.functions import ObserveFunction, load_function
from fogplan.options import Task
from fogplan.presets import OBSERVE_FUNCTIONS
from fogplan.unwrapping import is_wrapped, unwrap
from fogplan_core.errors import InvalidInput
from fogplan_core.world.model import USUAL_WORLD


class Observer:
    """Applies the user's or the world's `observe`, and then `read_entries` or `unwrap`."""

    def __init__(self, function: ObserveFunction | str | None) -> None:
        self._function = load_function("observe", function)

    def convert(self, obs: Any, task: Task) -> Any:
        """The converted observation, which is `obs` itself if it needs no conversion."""
        if self._function:
            obs = _checked(self._function(obs))
        elif preset := task.options.world.declared.observe:
            obs = OBSERVE_FUNCTIONS[preset](obs)
        if _has_entries(task):
            obs = read_entries(obs, task.options.world.parts.encoding)
        return unwrap(obs, task.in_words) if _has_usual_encoding(task) else obs

    def convert_batch(self, batch: Any, tasks: Sequence[Task]) -> Any:
        """As `convert`, for a batch with a row for each task. A converted batch is a list of observations."""
        is_described = self._function or any(
            _has_entries(task) or task.options.world.declared.observe for task in set(tasks)
        )
        if not (is_described or (_has_usual_encoding(tasks[0]) and is_wrapped(_first_image(batch)))):
            return batch
        rows = split_rows(batch)
        if len(rows) != len(tasks):
            raise InvalidInput("observation", f"expected a batch of {len(tasks)}, not of {len(rows)}")
        return list(map(self.convert, rows, tasks))


def _checked(seen: Any) -> dict[str, Any]:
    """What the user's function has returned, as a new dict."""
    if seen is None or (isinstance(seen, Mapping) and "image" not in seen):
        found = "None" if seen is None else f"a dict with the keys {list(seen)}"
        raise InvalidInput("observe", f"it returned {found}; expected an image, or a dict with 'image'")
    return dict(seen) if isinstance(seen, Mapping) else {"image": seen}


def _has_entries(task: Task) -> bool:
    """Whether the encoding has a key that the client applies, with `read_entries`."""
    encoding = task.options.world.parts.encoding
    return bool(encoding.shape or encoding.counters)


def _has_usual_encoding(task: Task) -> bool:
    """Whether the encoding is MiniGrid's. Any other describes the raw image, which is not unwrapped."""
    world = task.options.world
    return (
        world.declared.base == USUAL_WORLD.declared.base
        and world.parts.encoding == USUAL_WORLD.parts.encoding
    )


def _first_image(batch: Any) -> Any:
    """The image of a batch's first row, or None if it has no rows."""
    column: Any = batch.get("image") if isinstance(batch, Mapping) else batch
    if not (isinstance(column, list | tuple) or getattr(column, "ndim", 0) > 0) or not len(column):
        return None
    return column[0].get("image") if isinstance(column[0], Mapping) else column[0]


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
