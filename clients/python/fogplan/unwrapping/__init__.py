"""Recovers MiniGrid's symbolic observation from the output of its observation wrappers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fogplan.unwrapping.flat import split_flat
from fogplan.unwrapping.one_hot import is_one_hot, read_one_hot
from fogplan.unwrapping.pixels import is_channels_first, is_picture, read_picture
from fogplan.unwrapping.symbolic import is_symbolic, read_symbolic


def is_wrapped(image: Any) -> bool:
    """Whether the image is flat, one-hot, a picture, or `SymbolicObsWrapper`'s."""
    if (array := _numbers(image)) is None:
        return False
    tests = is_channels_first, is_one_hot, is_picture, is_symbolic
    return array.ndim == 1 or any(test(array) for test in tests)


def unwrap(obs: Any, task_of: Callable[[Any], str]) -> Any:
    """The observation with a symbolic image. It is `obs` itself if no wrapper has changed that.

    `task_of` maps the observation's mission to the agent's task in words, which may name a colour that
    `SymbolicObsWrapper` has dropped.
    """
    fields = dict(obs) if isinstance(obs, Mapping) else {"image": obs}
    if (image := _numbers(fields.get("image"))) is None:
        return obs
    given = image
    if image.ndim == 1:
        image, mission = split_flat(image)
        fields["mission"] = mission or fields.get("mission")
    if is_channels_first(image):
        image = read_picture(image.transpose(1, 2, 0))
    elif is_one_hot(image):
        image = read_one_hot(image)
    elif is_picture(image):
        image = read_picture(image)
    elif is_symbolic(image):
        image = read_symbolic(image, fields.get("direction"), task_of(fields.get("mission")))
    return obs if image is given else fields | {"image": image}


def _numbers(image: Any) -> Any:
    """The image as an array of numbers with one axis or three, or None."""
    try:
        array = np.asarray(image)
    except ValueError:
        return None
    return array if array.size and array.ndim in (1, 3) and array.dtype.kind in "iuf" else None
