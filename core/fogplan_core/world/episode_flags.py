"""Bits of `Belief.episode_flags`: what the episode has shown, and what has been tried."""

SAW_OCCLUSION = 1  # a frame held a hidden cell
SAW_DOORWAY = 2
SAW_LOCK_OR_OBJECT = 4
SAW_AT_REST = 8  # a thing that may move has twice been where it was last seen
SURVIVED_LIFT = 16  # lifted something that the goal does not ask for
SURVIVED_TOGGLE = 32  # toggled a door that the goal does not ask for
LOOKED_AGAIN = 64  # the last look round before giving up has begun
OWES_DONE = 128  # a clause was just met, in a level that wants `done` after each
SAW_AGAIN = 256  # once, which may be chance
LOOKED_AT_WALLS = 512  # that look round takes in the walls too
EXPLORED = 1024  # there was nothing left to look at, at least once
KNOWS_HAND = 2048  # a hand that the view hides has been seen to work
MOVED_BLIND = 4096  # a move of the declared world ended in fog, so the pose on the map may be wrong
ALL_EPISODE_FLAGS = 8191

# By the names that risks use.
FLAGS_BY_NAME = {
    "occlusion": SAW_OCCLUSION,
    "door": SAW_DOORWAY,
    "lock or object": SAW_LOCK_OR_OBJECT,
    "survived lift": SURVIVED_LIFT,
    "survived toggle": SURVIVED_TOGGLE,
}
