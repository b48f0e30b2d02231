"""Whether a step among moving balls could leave the agent unsure of where it is."""

from fogplan_core.kernel import kernel
from fogplan_core.tiles import BALL, NOTHING, UNSEEN, Tiles


@kernel
def step_is_in_doubt(view: Tiles, column: int, row: int) -> bool:
    """A ball may roll in front and block the step, and nothing fixed in view would show that it had."""
    threatened = False
    for i in range(column - 1, column + 2):
        for j in range(max(row - 2, 0), row + 1):
            threatened |= view[i, j] >> 3 == BALL
    if not threatened:
        return False
    for i in range(view.shape[0]):
        for j in range(1, view.shape[1]):
            near = NOTHING if view[i, j] >> 3 == BALL else view[i, j]
            far = NOTHING if view[i, j - 1] >> 3 == BALL else view[i, j - 1]
            if near != far and near != UNSEEN and far != UNSEEN:
                return False
    return True
