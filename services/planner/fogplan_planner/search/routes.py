"""Turns a path through a distance field into actions."""

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_PLAN_LENGTH
from fogplan_core.record import Bytes
from fogplan_core.world.actions import FORWARD, NO_ACTION, TOGGLE
from fogplan_core.world.grid import TILE, front_of
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import ANY, REVEALS, WINS
from fogplan_core.world.transition import ENDED, undo
from fogplan_planner.search.journal import log_edits, rewind
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.records import UNREACHED, Problem, Relaxation, Route, Search


@kernel
def add_action(route: Route, action: int) -> bool:
    """Append an action to a route. False if there is none, or no room."""
    if action == NO_ACTION or route.length == MAX_PLAN_LENGTH:
        return False
    route.actions[route.length] = action
    route.length += 1
    return True


@kernel
def move_between(problem: Problem, state: SimState, pose: int, target: int, eventful: bool) -> int:
    """The move from a pose to `target`, or NO_ACTION.

    With `eventful` it may edit the grid, and the edits stand.
    """
    world = problem.world
    for index in range(world.move_count):
        action = world.moves[index]
        is_turn, is_on_the_spot = action != FORWARD, pose >> 2 == target >> 2
        if world.usual_moves and world.single_steps and is_turn != is_on_the_spot:
            continue
        if attempt(problem, state, pose, action):
            if problem.transition.after.pose == target and (eventful or not is_eventful(problem)):
                return action
            undo(problem.grid, problem.transition)
    return NO_ACTION


@kernel
def pose_before(relaxation: Relaxation, turns: Bytes, pose: int) -> int:
    """The previous pose on the route to a pose, by the turn that reveals most if one was chosen."""
    turn = turns[pose >> 2] >> 2 * (pose & 3) & 3
    return pose & ~3 | (pose + turn) & 3 if turn else relaxation.field.predecessor[pose]


@kernel
def follow_field(search: Search, turns: Bytes, end: int, toggle: bool) -> bool:
    """Write the route along the relaxed field to `end`, and then a toggle if asked for.

    Returns False if the route is not really open. It may pass only what one toggle opens with the hand as it
    is.
    """
    problem = search.problem
    # `end` may be unreached, as when an agent with compass moves cannot face a tile without pushing it.
    if search.relaxation.field.steps[end] >= UNREACHED:
        return False
    route, poses, length = search.route, search.route.poses, 0
    poses[0] = end
    while search.relaxation.field.predecessor[poses[length]] != poses[length]:
        poses[length + 1], length = pose_before(search.relaxation, turns, poses[length]), length + 1
    route.length, route.end, route.at = 0, end, front_of(end, problem.grid.height)
    assign(route.state, problem.start)
    real = length > 0 or toggle
    while real and length:
        real, length = _advance(search, poses[length], poses[length - 1]), length - 1
    route.tile = problem.cells[route.at] & TILE
    real = real and (not toggle or _toggle(search, end))
    rewind(route.journal, problem.grid)
    for index in range(route.length // 2):
        other = route.length - 1 - index
        route.actions[index], route.actions[other] = route.actions[other], route.actions[index]
    return real


@kernel
def _advance(search: Search, pose: int, target: int) -> bool:
    """Add the move between two poses to the route, after a toggle if one is needed."""
    problem = search.problem
    state = search.route.state
    action = move_between(problem, state, pose, target, True)
    if action == NO_ACTION:
        if not _toggle(search, pose) or problem.transition.flags & REVEALS:
            return False
        action = move_between(problem, state, pose, target, True)
    return action != NO_ACTION and _keep(search, action) and not problem.transition.flags & (ENDED | WINS)


@kernel
def _toggle(search: Search, pose: int) -> bool:
    """Add a toggle to the route. False if it is not allowed, or changes nothing."""
    problem = search.problem
    allowed = problem.world.numbers[TOGGLE] != ANY and attempt(problem, search.route.state, pose, TOGGLE)
    return allowed and _keep(search, TOGGLE) and problem.transition.edit_count > 0


@kernel
def _keep(search: Search, action: int) -> bool:
    """Add the action that was last attempted to the route, and go on from its outcome."""
    assign(search.route.state, search.problem.transition.after)
    return log_edits(search.route.journal, search.problem.grid, search.problem.transition) and add_action(
        search.route, action
    )
