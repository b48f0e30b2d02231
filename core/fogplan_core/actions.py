"""MiniGrid's actions and headings, as plain integers so that kernels can use them."""

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)
ACTION_NAMES = ("left", "right", "forward", "pickup", "drop", "toggle", "done")

HEADING_NAMES = ("east", "south", "west", "north")
# One step ahead, by heading. With ahead (dx, dy), right is (-dy, dx).
AHEAD_X = (1, 0, -1, 0)
AHEAD_Y = (0, 1, 0, -1)
