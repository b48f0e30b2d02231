"""Compiled checks of a record against the bounds that the belief's fields declare."""

from collections.abc import Iterable
from typing import Annotated

from fogplan_core.belief.layout import Number
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Bytes, Ints, Record, array_of
from fogplan_core.world.tables import Tables

_EXCLUDABLE = 256


class Check(Record):
    """A `layout.Number` as kernels read it: where the number is, and its `Bounds`."""

    word: int
    shift: int
    mask: int
    low: int
    high: int
    past_step: int
    is_step: bool  # `past_step` applies
    is_tile: bool
    excluded: Annotated[Bytes, _EXCLUDABLE]  # by value; 1 if it is not allowed


def checks_of(numbers: Iterable[Number]) -> Array[Check]:
    checks = []
    for number in numbers:
        bounds = number.bounds
        check = Check(
            word=number.word, shift=number.shift, mask=number.mask, low=bounds.low, high=bounds.high
        )
        check.past_step, check.is_step = bounds.past_step or 0, bounds.past_step is not None
        check.is_tile = bounds.is_tile
        for value in bounds.excluded:
            check.excluded[value] = 1
        checks.append(check)
    return array_of(Check, checks)


@kernel
def passes(checks: Array[Check], words: Ints, world: Tables, step: int) -> bool:
    """Whether each number in `words` is within its bounds, in a belief of this world and step."""
    for index in range(len(checks)):
        check = checks[index]
        value = words[check.word] >> check.shift & check.mask
        if not check.low <= value <= check.high or (check.is_step and value > step + check.past_step):
            return False
        if 0 <= value < _EXCLUDABLE and (
            check.excluded[value] or (check.is_tile and not world.traits[value])
        ):
            return False
    return True
