"""One step's input for each slot, as kernels read it. The images lie apart, end to end."""

import struct

from fogplan_core.record import Record

SKIP = -1  # in place of `ended`: leave the slot as it is


class Input(Record):
    offset: int  # of the image's first byte
    width: int
    height: int
    channels: int
    direction: int  # this and the next are -1 if absent
    executed: int
    ended: int  # the episode is over: this is its last observation, or the next one's first
    outcome: int


INPUT = struct.Struct("8i")
OFFSET, WIDTH, HEIGHT, CHANNELS, DIRECTION, EXECUTED, ENDED, OUTCOME = range(8)
