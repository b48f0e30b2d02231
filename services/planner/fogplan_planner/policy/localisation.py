"""Extra turns that keep the agent sure of its pose."""

from fogplan_core.belief import Belief, Plan, Pose, Purpose, Subgoal
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.purpose import TO_EXPLORE
from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_core.world.tables import DEADLY, STILL, UNKNOWN_MOVEMENT
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.slot import Slot


@kernel
def is_look_due(slot: Slot) -> bool:
    """Whether to turn round and check the pose, after many steps that left the view unchanged.

    In featureless ground a blocked step looks like any other, until another view shows the error.
    """
    state, run, plan_header = slot.now.state, slot.now.state.blind_run, slot.now.state.plan_header
    if not run.length or run.x != state.x or run.y != state.y or run.heading != state.heading:
        return False
    # Any other plan leads to a landmark, whose absence would show the error.
    if (
        plan_header.purpose != TO_EXPLORE
        or not plan_header.length
        or slot.now.plan[plan_header.length - 1] != FORWARD
    ):
        return False
    cells = TUNING.blind_cells_after_failure if slot.setting.steps_fail else TUNING.blind_cells
    return slot.setting.world.turns_freely and (
        min(run.length, run.unchecked) >= cells or run.unchecked >= 2 * cells
    )


def with_full_turn(belief: Belief) -> Belief:
    """The belief with a plan to turn full circle, stepping aside on the way to get past an invisible wall."""
    chart, ledger, pose = belief.chart, belief.ledger, belief.pose
    belief = belief._replace(
        ledger=ledger._replace(blind_run=ledger.blind_run and ledger.blind_run._replace(unchecked=0))
    )
    failing = {trial[:2] for trial in ledger.trials}

    def is_free(cell: tuple[int, int]) -> bool:
        return chart.at(*cell) == NOTHING and cell not in failing

    def from_the_middle(turn: int) -> int:
        """Twice the distance from the map's centre to where a step aside leads."""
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
    """The pose after three turns, a step and a fourth turn."""
    heading = (pose.heading + (1 if turn == LEFT else -1)) % 4
    return Pose(*pose._replace(heading=heading).front, pose.heading)


@kernel
def step_is_in_doubt(slot: Slot) -> bool:
    """Whether a moving thing could block the next step, with no landmark in view to show that it had."""
    seen, view, traits = slot.seen, slot.tiles, slot.setting.world.traits
    movers, threatened = mover_traits(slot.setting.task, slot.now.state.episode_flags), False
    for i in range(seen.column - 1, seen.column + 2):
        for j in range(max(seen.row - 2, 0), seen.row + 1):
            tile = view[i * seen.height + j]
            # An entity with a described way of moving does so after the agent.
            may_move_first = slot.setting.world.dynamics.movement[tile] in (STILL, UNKNOWN_MOVEMENT)
            threatened |= may_move_first and traits[tile] & movers != 0 and not traits[tile] & DEADLY
    if threatened:
        for at in range(seen.width * seen.height):
            if at % seen.height:
                near = NOTHING if traits[view[at]] & movers else view[at]
                far = NOTHING if traits[view[at - 1]] & movers else view[at - 1]
                if near != far and near != UNSEEN and far != UNSEEN:
                    return False
    return threatened
