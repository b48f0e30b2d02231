"""Reads the missions of `DictObservationSpaceWrapper`: word numbers from 1, padded with zeros."""

from functools import lru_cache
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput

_ADVICE = "pass mission= or observe=, or the observation from before that wrapper"


def read_word_numbers(field: str, given: Any) -> str:
    """The mission's text, by the wrapper's default dictionary."""
    try:
        numbers = np.asarray(given)
    except ValueError:
        numbers = np.empty(())
    is_list = numbers.ndim == 1 and numbers.size and numbers.dtype.kind in "iu"
    if not is_list or (text := _text_of(tuple(numbers.tolist()))) is None:
        raise InvalidInput(
            field, f"expected text, or the default word numbers of DictObservationSpaceWrapper; {_ADVICE}"
        )
    return text


@lru_cache(maxsize=4096)
def _text_of(numbers: tuple[int, ...]) -> str | None:
    # Imported here, so that only such missions load the simulator.
    from minigrid.wrappers import DictObservationSpaceWrapper

    words = {index + 1: word for word, index in DictObservationSpaceWrapper.get_minigrid_words().items()}
    used = numbers[: len(numbers) - numbers.count(0)]
    if not all(number in words for number in used):
        return None
    return " ".join(words[number] for number in used).replace(" ,", ",")
