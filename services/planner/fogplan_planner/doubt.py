"""Pauses that keep the agent sure of where it is."""

from fogplan_core.actions import FORWARD, LEFT
from fogplan_core.belief import Belief, Plan, Purpose, Subgoal
from fogplan_core.kernel import kernel
from fogplan_core.tiles import BALL, NOTHING, UNSEEN, Tiles

# Cells walked with no change in the view before looking back; fewer once a step has been known to fail.
_BLIND_CELLS = 20
_BLIND_CELLS_AFTER_FAILURE = 4


def wait(belief: Belief) -> Plan:
    """MiniGrid has no action that does nothing everywhere, so waiting is turning."""
    return Plan(bytes([LEFT]), Subgoal(Purpose.WAIT), belief.pose)


def look_back(belief: Belief) -> Plan | None:
    """In featureless ground a blocked step looks like any other, until the view behind gives it away."""
    run, pose = belief.ledger.blind_run, belief.pose
    if run is None or run[:3] != pose or belief.advised != FORWARD:
        return None
    failed = any(trial.action == FORWARD and trial.failures > 1 for trial in belief.ledger.trials)
    cells = _BLIND_CELLS_AFTER_FAILURE if failed else _BLIND_CELLS
    zigzag = run.length == 1 and belief.step - run.first_step > 2 * cells
    if run.length % cells and not zigzag:
        return None
    behind = pose._replace(heading=pose.heading ^ 2)
    return Plan(bytes([LEFT, LEFT]), Subgoal(Purpose.LOOK_AGAIN, x=pose.x, y=pose.y), behind)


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
