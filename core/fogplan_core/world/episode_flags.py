"""Bits of `Belief.episode_flags`: what the episode has shown, and what has been tried."""

SAW_OCCLUSION = 1  # a view had a cell that was hidden behind something
SAW_DOORWAY = 2
SAW_LOCK_OR_OBJECT = 4
SAW_AT_REST = 8  # a thing that may move has twice been found where it was last seen
SURVIVED_LIFT = 16  # the agent picked up something that the goal does not ask for, and the episode went on
SURVIVED_TOGGLE = 32  # the same, for toggling a door
LOOKED_AGAIN = 64  # the agent has begun to look at the whole map once more, before it gives up
OWES_DONE = 128  # a clause was just met, in a level that wants `done` after each
SAW_AGAIN = 256  # a thing that may move has once been found where it was last seen, which may be chance
LOOKED_AT_WALLS = 512  # the last look before giving up includes the walls
EXPLORED = 1024  # at some point there was nothing left to explore
KNOWS_HAND = 2048  # the view hides the hand, but a pickup or a drop has shown what it holds
MOVED_BLIND = 4096  # a declared move ended in unseen cells, so the pose on the map may be wrong
SAW_CUE = 8192  # a `see` rule has fired
TOO_MANY_STATES = 16384  # an exact solution has been tried, and did not fit in the budget
ALL_EPISODE_FLAGS = 32767

# By the names that risks use.
FLAGS_BY_NAME = {
    "occlusion": SAW_OCCLUSION,
    "door": SAW_DOORWAY,
    "lock or object": SAW_LOCK_OR_OBJECT,
    "survived lift": SURVIVED_LIFT,
    "survived toggle": SURVIVED_TOGGLE,
}
