"""One step's input for each slot, as kernels read it. The images are in a separate buffer, end to end."""

import math
import struct

from fogplan_core.record import Record

SKIP = -1  # in place of `Input.ended`: leave the slot as it is
NOT_SHOWN = -1  # in place of a counter's value
COUNTER_BYTES = 4
PREVIEW = 2  # in place of `Input.ended`: as 1, but the caller will undo the step, so no metric counts it

# What the last action did to the episode, as far as the caller knows. These are the proto's `Outcome`.
(
    GOES_ON,
    WON,
    LOST,
    CUT_SHORT,  # it was truncated, or its result is unknown
    REWARDED,  # it goes on, and the action was rewarded
    MAYBE_ENDED,  # it ended without success, which may be a failure or a truncation
) = range(6)
LAST = (WON, LOST, CUT_SHORT)  # the outcomes that come with an episode's last observation


class Input(Record):
    offset: int  # of the image's first byte
    width: int
    height: int
    channels: int
    direction: int  # the observation's, or -1
    executed: int  # the action that the caller took in place of the advice, or -1
    ended: int  # 1 if the episode is over, so that this is its last observation or the next one's first
    outcome: int
    counters: int  # how many 32-bit values follow the image: the world's named counters, or NOT_SHOWN
    reward: float  # what the last action paid, or NaN


# For Python code that writes many inputs at once: their packed form, and each field's column.
INPUT = struct.Struct(f"{len(Input.layouts) - 1}if")
OFFSET, WIDTH, HEIGHT, CHANNELS, DIRECTION, EXECUTED, ENDED, OUTCOME, COUNTERS, REWARD = (
    Input.offset_of(name) // struct.calcsize("i") for name in Input.layouts
)


def pack_input(
    *,
    offset: int = 0,
    width: int = 0,
    height: int = 0,
    channels: int = 0,
    direction: int = -1,
    executed: int = -1,
    ended: int = 0,
    outcome: int = GOES_ON,
    counters: int = 0,
    reward: float = math.nan,
) -> bytes:
    """One `Input` as bytes. It costs a fraction of building the record."""
    return INPUT.pack(offset, width, height, channels, direction, executed, ended, outcome, counters, reward)
