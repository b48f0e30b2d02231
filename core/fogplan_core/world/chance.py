"""Chance without a random number generator: a step's outcomes are enumerated, each with its probability.

Every use of chance is a draw with two branches. A path says which branch each draw takes, so running a step
once for each path gives all its outcomes. Path 0 takes the likelier branch of every draw, and its outcome is
called nominal.
"""

from fogplan_core.kernel import kernel
from fogplan_core.record import Double, Record

NOMINAL = 0
# Past either limit a draw takes its likelier branch, which bounds the outcomes of one step.
_MAX_DRAWS, _NEGLIGIBLE = 16, 1e-7


class Draws(Record):
    path: int  # bit i is set if draw i takes its less likely branch
    count: int  # of the draws made so far
    probability: Double  # of the branches taken so far


@kernel
def happens(draws: Draws, chance: Double) -> bool:
    """Make a draw: whether an event with this probability happens on the current path."""
    is_likely, rarer = chance > 0.5, min(chance, 1 - chance)
    if rarer * draws.probability < _NEGLIGIBLE or draws.count == _MAX_DRAWS:
        return is_likely
    takes_rarer = draws.path >> draws.count & 1 != 0
    draws.count += 1
    draws.probability *= rarer if takes_rarer else 1 - rarer
    return is_likely != takes_rarer


@kernel
def next_path(draws: Draws) -> int:
    """The path that follows one which has been run, in depth-first order. NOMINAL follows the last."""
    for index in range(draws.count - 1, -1, -1):
        if not draws.path >> index & 1:
            return draws.path & (1 << index) - 1 | 1 << index
    return NOMINAL
