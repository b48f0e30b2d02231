"""Pauses that keep the agent sure of where it is."""

from fogplan_core.actions import FORWARD, LEFT, RIGHT
from fogplan_core.belief import Belief, Plan, Pose, Purpose, Subgoal
from fogplan_core.kernel import kernel
from fogplan_core.tiles import BALL, NOTHING, UNSEEN, Tiles

# Cells walked with no change in the view before looking back; fewer once a step has been known to fail.
_BLIND_CELLS = 20
_BLIND_CELLS_AFTER_FAILURE = 4


def wait(belief: Belief) -> Plan:
    """MiniGrid has no action that does nothing everywhere, so waiting is turning."""
    return Plan(bytes([LEFT]), Subgoal(Purpose.WAIT), belief.pose)


def is_look_due(belief: Belief) -> bool:
    """In featureless ground a blocked step looks like any other, until another view gives it away."""
    run, ledger = belief.ledger.blind_run, belief.ledger
    if run is None or run[:3] != belief.pose or belief.plan.subgoal.purpose != Purpose.EXPLORE:
        return False  # any other plan leads to a landmark, which gives it away by not showing up
    failed = any(trial.action == FORWARD and trial.failures > 1 for trial in ledger.trials)
    cells = _BLIND_CELLS_AFTER_FAILURE if failed else _BLIND_CELLS
    return belief.advised == FORWARD and (
        min(run.length, run.unchecked) >= cells or run.unchecked >= 2 * cells
    )


def look_round(belief: Belief) -> tuple[Belief, Plan]:
    """A full turn, with a step aside in it: if no view shows what is in the way, that gets past it."""
    chart, ledger, pose = belief.chart, belief.ledger, belief.pose
    belief = belief._replace(
        ledger=ledger._replace(blind_run=ledger.blind_run and ledger.blind_run._replace(unchecked=0))
    )
    failing = {trial[:2] for trial in ledger.trials}

    def is_free(cell: tuple[int, int]) -> bool:
        return chart.at(*cell) == NOTHING and cell not in failing

    def from_the_middle(turn: int) -> int:
        x, y = _aside(pose, turn)[:2]
        width, height = map(int, chart.tiles.shape)
        return abs(2 * (x - chart.left) - width) + abs(2 * (y - chart.top) - height)

    # An agent that is stuck in a corner believes itself to be moving away from the middle of its map.
    for turn in sorted((LEFT, RIGHT), key=from_the_middle):
        end, actions = _aside(pose, turn), [turn, turn, turn, FORWARD, turn]
        if is_free(end[:2]):
            if is_free(end.front):
                end, actions = Pose(*end.front, end.heading), [*actions, FORWARD]
            return belief, Plan(bytes(actions), Subgoal(Purpose.LOOK_AGAIN, x=end.x, y=end.y), end)
    return belief, Plan(bytes([LEFT] * 4), Subgoal(Purpose.LOOK_AGAIN, x=pose.x, y=pose.y), pose)


def _aside(pose: Pose, turn: int) -> Pose:
    """Where three turns, a step and a fourth turn lead."""
    heading = (pose.heading + (1 if turn == LEFT else -1)) % 4
    return Pose(*pose._replace(heading=heading).front, pose.heading)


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
