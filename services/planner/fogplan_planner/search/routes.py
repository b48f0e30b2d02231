"""From a field's states to actions."""

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_PLAN_LENGTH
from fogplan_core.record import Bytes, Word
from fogplan_core.world.actions import FORWARD, LEFT, NO_ACTION, RIGHT, TOGGLE
from fogplan_core.world.apply import ENDED, undo
from fogplan_core.world.grid import TILE, front_of
from fogplan_core.world.tables import ANY, REVEALS, WINS
from fogplan_planner.search.journal import log_edits, rewind
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.records import Problem, Relaxation, Route, Search


@kernel
def add_action(route: Route, action: int) -> bool:
    if action == NO_ACTION or route.length == MAX_PLAN_LENGTH:
        return False
    route.actions[route.length] = action
    route.length += 1
    return True


@kernel
def move_between(problem: Problem, state: int, target: int, hand: Word, counter: int, eventful: bool) -> int:
    """The move that leads to a state, or NO_ACTION. If `eventful` ones will do, the edits stand."""
    world = problem.world
    for index in range(world.move_count):
        action = world.moves[index]
        if (action in (LEFT, RIGHT) and state >> 2 != target >> 2) or (
            action == FORWARD and (state ^ target) & 3
        ):
            continue
        if attempt(problem, state, hand, counter, action):
            if problem.effect.state == target and (eventful or not is_eventful(problem)):
                return action
            undo(problem.grid, problem.effect)
    return NO_ACTION


@kernel
def state_before(relaxation: Relaxation, turns: Bytes, state: int) -> int:
    turn = turns[state >> 2] >> 2 * (state & 3) & 3
    return state & ~3 | (state + turn) & 3 if turn else relaxation.field.predecessor[state]


@kernel
def follow_field(search: Search, turns: Bytes, end: int, toggle: bool) -> bool:
    """Write the route along the relaxed field to `end`, and then a toggle if asked for.

    False unless the route is real: nothing is on it but what a toggle opens for the hand as it is.
    """
    problem = search.problem
    route, states, length = search.route, search.route.states, 0
    states[0] = end
    while search.relaxation.field.predecessor[states[length]] != states[length]:
        states[length + 1], length = state_before(search.relaxation, turns, states[length]), length + 1
    route.length, route.end, route.at = 0, end, front_of(end, problem.grid.height)
    problem.effect.hand, problem.effect.counter, real = problem.hand, problem.counter, length > 0 or toggle
    while real and length:
        real, length = _advance(search, states[length], states[length - 1]), length - 1
    route.tile = problem.cells[route.at] & TILE
    real = real and (not toggle or _toggle(search, end, problem.effect.hand, problem.effect.counter))
    rewind(route.journal, problem.grid)
    for index in range(route.length // 2):
        other = route.length - 1 - index
        route.actions[index], route.actions[other] = route.actions[other], route.actions[index]
    return real


@kernel
def _advance(search: Search, state: int, target: int) -> bool:
    problem = search.problem
    hand, counter = problem.effect.hand, problem.effect.counter
    action = move_between(problem, state, target, hand, counter, True)
    if action == NO_ACTION:
        if not _toggle(search, state, hand, counter) or problem.effect.flags & REVEALS:
            return False
        action = move_between(problem, state, target, problem.effect.hand, problem.effect.counter, True)
    return action != NO_ACTION and _keep(search, action) and not problem.effect.flags & (ENDED | WINS)


@kernel
def _toggle(search: Search, state: int, hand: Word, counter: int) -> bool:
    problem = search.problem
    allowed = problem.world.numbers[TOGGLE] != ANY and attempt(problem, state, hand, counter, TOGGLE)
    return allowed and _keep(search, TOGGLE) and problem.effect.edit_count > 0


@kernel
def _keep(search: Search, action: int) -> bool:
    return log_edits(search.route.journal, search.problem.grid, search.problem.effect) and add_action(
        search.route, action
    )
