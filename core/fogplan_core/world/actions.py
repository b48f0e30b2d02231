"""The primitive actions, in MiniGrid's numbering, and the headings."""

from fogplan_core.limits import MAX_ACTIONS

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)
ACTION_NAMES = ("left", "right", "forward", "pickup", "drop", "toggle", "done")

HEADING_NAMES = ("east", "south", "west", "north")
# One step ahead, by heading. With ahead (dx, dy), right is (-dy, dx).
AHEAD_X = (1, 0, -1, 0)
AHEAD_Y = (0, 1, 0, -1)

# A compass move, COMPASS + heading, turns that way and then steps.
COMPASS = DONE + 1
PRIMITIVE_NAMES = (*ACTION_NAMES, *HEADING_NAMES)
PRIMITIVES = len(PRIMITIVE_NAMES)
# The environment's action number n is the primitive OWN + n, if it is "nothing" or one of the world's own.
OWN = PRIMITIVES
ALL_PRIMITIVES = OWN + MAX_ACTIONS
NO_ACTION = -1
