"""Pauses that keep the agent sure of where it is."""

from fogplan_core.belief import Belief, Plan, Pose, Purpose, Subgoal
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.purpose import TO_EXPLORE
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.slot import Slot

# Cells walked with no change in the view before looking back; fewer once a step has been known to fail.
_BLIND_CELLS = 20
_BLIND_CELLS_AFTER_FAILURE = 4


@kernel
def is_look_due(slot: Slot) -> bool:
    """In featureless ground a blocked step looks like any other, until another view gives it away."""
    state, run, plan_header = slot.now.state, slot.now.state.blind_run, slot.now.state.plan_header
    if not run.length or run.x != state.x or run.y != state.y or run.heading != state.heading:
        return False
    # Any other plan leads to a landmark, which gives it away by not showing up.
    if (
        plan_header.purpose != TO_EXPLORE
        or not plan_header.length
        or slot.now.plan[plan_header.length - 1] != FORWARD
    ):
        return False
    cells = _BLIND_CELLS_AFTER_FAILURE if slot.setting.steps_fail else _BLIND_CELLS
    return slot.setting.world.turns_freely and (
        min(run.length, run.unchecked) >= cells or run.unchecked >= 2 * cells
    )


def with_full_turn(belief: Belief) -> Belief:
    """A full turn, with a step aside in it: if no view shows what is in the way, that gets past it."""
    chart, ledger, pose = belief.chart, belief.ledger, belief.pose
    belief = belief._replace(
        ledger=ledger._replace(blind_run=ledger.blind_run and ledger.blind_run._replace(unchecked=0))
    )
    failing = {trial[:2] for trial in ledger.trials}

    def is_free(cell: tuple[int, int]) -> bool:
        return chart.at(*cell) == NOTHING and cell not in failing

    def from_the_middle(turn: int) -> int:
        (x, y, _), (width, height) = _aside(pose, turn), map(int, chart.tiles.shape)
        return abs(2 * (x - chart.left) - width) + abs(2 * (y - chart.top) - height)

    end, actions = pose, [LEFT] * 4
    # An agent that is stuck in a corner believes itself to be moving away from the middle of its map.
    for turn in sorted((LEFT, RIGHT), key=from_the_middle):
        if is_free(_aside(pose, turn)[:2]):
            end, actions = _aside(pose, turn), [turn, turn, turn, FORWARD, turn]
            if is_free(end.front):
                end, actions = Pose(*end.front, end.heading), [*actions, FORWARD]
            break
    return belief._replace(plan=Plan(bytes(actions), Subgoal(Purpose.LOOK_AGAIN, x=end.x, y=end.y), end))


def _aside(pose: Pose, turn: int) -> Pose:
    """Where three turns, a step and a fourth turn lead."""
    heading = (pose.heading + (1 if turn == LEFT else -1)) % 4
    return Pose(*pose._replace(heading=heading).front, pose.heading)


@kernel
def step_is_in_doubt(slot: Slot) -> bool:
    """Something may move in front and block the step, and nothing fixed in view would show that it had."""
    seen, view, traits = slot.seen, slot.tiles, slot.setting.world.traits
    movers, threatened = mover_traits(slot.setting.task, slot.now.state.episode_flags), False
    for i in range(seen.column - 1, seen.column + 2):
        for j in range(max(seen.row - 2, 0), seen.row + 1):
            threatened |= traits[view[i * seen.height + j]] & movers != 0
    for at in range(seen.width * seen.height if threatened else 0):
        if at % seen.height:
            near = NOTHING if traits[view[at]] & movers else view[at]
            far = NOTHING if traits[view[at - 1]] & movers else view[at - 1]
            if near != far and near != UNSEEN and far != UNSEEN:
                return False
    return threatened
