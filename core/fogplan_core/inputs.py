"""One step's input for each slot, as kernels read it. The images are in a separate buffer, end to end."""

import struct

from fogplan_core.record import Record

SKIP = -1  # in place of `Input.ended`: leave the slot as it is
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


# For Python code that writes many inputs at once: their packed form, and each field's column.
INPUT = struct.Struct(f"{len(Input.layouts)}i")
OFFSET, WIDTH, HEIGHT, CHANNELS, DIRECTION, EXECUTED, ENDED, OUTCOME = (
    Input.offset_of(name) // struct.calcsize("i")
    for name in ("offset", "width", "height", "channels", "direction", "executed", "ended", "outcome")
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
) -> bytes:
    """One `Input` as bytes. It costs a fraction of building the record."""
    return INPUT.pack(offset, width, height, channels, direction, executed, ended, outcome)
