"""The state of the simulated world, apart from its grid."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTERS
from fogplan_core.record import Record, Shorts, Word

TALLY = 0  # the index of the unnamed counter, which is the only one that the classical search follows


class SimState(Record):
    """What an action can change beside the grid's cells. It is copied whole, with `assign`."""

    pose: int  # `cell * 4 + heading`
    paid: int  # a bit for each rule with `once` that has paid
    hand: Word  # a tile with its marks, or NOTHING
    counters: Annotated[Shorts, MAX_COUNTERS + 1]


@kernel
def differs_beyond_pose(one: SimState, other: SimState) -> bool:
    return one.hand != other.hand or one.counters[TALLY] != other.counters[TALLY]


@kernel
def hash_state(state: SimState) -> int:
    return hash_pair(hash_pair(-1 - state.pose, state.counters[TALLY]), state.hand)


@kernel
def hash_pair(key: Word, value: Word) -> int:
    """63 well-mixed bits, so that the exclusive or of several such hashes identifies their set.

    The last mask makes Python's unbounded integers give the same value as compiled code.
    """
    bits = key * 0x2545F4914F6CDD1D ^ value
    for _ in range(3):
        bits = (bits ^ (bits >> 32 & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return (bits ^ (bits >> 32 & 0xFFFFFFFF)) & 0x7FFFFFFFFFFFFFFF
