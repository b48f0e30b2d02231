"""The state of the simulated world, apart from its grid."""

from fogplan_core.kernel import kernel
from fogplan_core.record import Record, Word


class SimState(Record):
    """What an action can change beside the grid's cells. It is copied whole, with `assign`."""

    pose: int  # `cell * 4 + heading`
    counter: int
    hand: Word  # a tile with its marks, or NOTHING


@kernel
def differs_beyond_pose(one: SimState, other: SimState) -> bool:
    return one.hand != other.hand or one.counter != other.counter


@kernel
def hash_state(state: SimState) -> int:
    return hash_pair(hash_pair(-1 - state.pose, state.counter), state.hand)


@kernel
def hash_pair(key: Word, value: Word) -> int:
    """63 well-mixed bits, so that the exclusive or of several such hashes identifies their set.

    The last mask makes Python's unbounded integers give the same value as compiled code.
    """
    bits = key * 0x2545F4914F6CDD1D ^ value
    for _ in range(3):
        bits = (bits ^ (bits >> 32 & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return (bits ^ (bits >> 32 & 0xFFFFFFFF)) & 0x7FFFFFFFFFFFFFFF
