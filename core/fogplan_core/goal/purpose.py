"""What a plan is for."""

from enum import IntEnum


class Purpose(IntEnum):
    NONE = 0
    REACH = 1
    FACE = 2
    HOLD = 3
    OPEN = 4
    PLACE = 5
    EXPLORE = 6
    OPEN_TO_LOOK = 7  # a door or a box, for what is behind or in it
    TRY_KEY = 8
    LOOK_AGAIN = 9
    WAIT = 10
    CONFIRM = 11
    GIVE_UP = 12
    EXPERIMENT = 13
    CLOSE = 14
    USE = 15  # toggle a thing, or do to it what a rule says wins
    COLLECT = 16  # a reward


# As plain numbers, for kernels.
(
    NO_PURPOSE,
    TO_REACH,
    TO_FACE,
    TO_HOLD,
    TO_OPEN,
    TO_PLACE,
    TO_EXPLORE,
    TO_OPEN_AND_LOOK,
    TO_TRY_TOOL,
    TO_LOOK_AGAIN,
    TO_WAIT,
    TO_CONFIRM,
    TO_GIVE_UP,
    TO_EXPERIMENT,
    TO_CLOSE,
    TO_USE,
    TO_COLLECT,
) = map(int, Purpose)
# The purposes of a plan for the goal, as opposed to exploration, waiting or an experiment.
FOR_THE_GOAL = (TO_REACH, TO_FACE, TO_HOLD, TO_OPEN, TO_PLACE, TO_CLOSE, TO_USE, TO_CONFIRM, TO_COLLECT)
