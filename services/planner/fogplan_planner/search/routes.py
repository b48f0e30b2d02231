"""From a field's states to actions."""

from fogplan_core.kernel import assign, kernel
from fogplan_core.limits import MAX_PLAN_LENGTH
from fogplan_core.record import Bytes, Word
from fogplan_core.world.actions import FORWARD, LEFT, NO_ACTION, RIGHT, TOGGLE
from fogplan_core.world.apply import ENDED, undo
from fogplan_core.world.grid import TILE, Grid, front_of
from fogplan_core.world.tables import ANY, REVEALS, WINS
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.workspace import Route, Workspace


@kernel
def add_action(route: Route, action: int) -> bool:
    if action == NO_ACTION or route.length == MAX_PLAN_LENGTH:
        return False
    route.actions[route.length] = action
    route.length += 1
    return True


@kernel
def move_between(w: Workspace, state: int, target: int, hand: Word, counter: int, eventful: bool) -> int:
    """The move that leads to a state, or NO_ACTION. If `eventful` ones will do, the edits stand."""
    world = w.world
    for index in range(world.move_count):
        action = world.moves[index]
        if (action in (LEFT, RIGHT) and state >> 2 != target >> 2) or (
            action == FORWARD and (state ^ target) & 3
        ):
            continue
        if attempt(w, state, hand, counter, action):
            if w.effect.state == target and (eventful or not is_eventful(w)):
                return action
            undo(w.grid, w.effect)
    return NO_ACTION


@kernel
def state_before(w: Workspace, turns: Bytes, state: int) -> int:
    turn = turns[state >> 2] >> 2 * (state & 3) & 3
    return state & ~3 | (state + turn) & 3 if turn else w.relaxed.predecessor[state]


@kernel
def follow_field(w: Workspace, turns: Bytes, end: int, toggle: bool) -> bool:
    """Write the route along the relaxed field to `end`, and then a toggle if asked for.

    False unless the route is real: nothing is on it but what a toggle opens for the hand as it is.
    """
    s, route, states, length = w.search, w.route, w.queue, 0
    states[0] = end
    while w.relaxed.predecessor[states[length]] != states[length]:
        states[length + 1], length = state_before(w, turns, states[length]), length + 1
    route.length, route.end, route.at, s.edit_count = 0, end, front_of(end, w.grid.height), 0
    w.effect.hand, w.effect.counter, real = w.hand, w.counter, length > 0 or toggle
    while real and length:
        real, length = _advance(w, states[length], states[length - 1]), length - 1
    route.tile = w.cells[route.at] & TILE
    real = real and (not toggle or _toggle(w, end, w.effect.hand, w.effect.counter))
    rewind(w, w.grid)
    for index in range(route.length // 2):
        other = route.length - 1 - index
        route.actions[index], route.actions[other] = route.actions[other], route.actions[index]
    return real


@kernel
def _advance(w: Workspace, state: int, target: int) -> bool:
    hand, counter = w.effect.hand, w.effect.counter
    action = move_between(w, state, target, hand, counter, True)
    if action == NO_ACTION:
        if not _toggle(w, state, hand, counter) or w.effect.flags & REVEALS:
            return False
        action = move_between(w, state, target, w.effect.hand, w.effect.counter, True)
    return action != NO_ACTION and _keep(w, action) and not w.effect.flags & (ENDED | WINS)


@kernel
def _toggle(w: Workspace, state: int, hand: Word, counter: int) -> bool:
    allowed = w.world.numbers[TOGGLE] != ANY and attempt(w, state, hand, counter, TOGGLE)
    return allowed and _keep(w, TOGGLE) and w.effect.edit_count > 0


@kernel
def _keep(w: Workspace, action: int) -> bool:
    return journal(w, w.grid) and add_action(w.route, action)


@kernel
def journal(w: Workspace, grid: Grid) -> bool:
    """Keep the effect's edits for `rewind`, or undo them if there is no room for that."""
    s = w.search
    if s.edit_count + w.effect.edit_count > len(s.edits):
        undo(grid, w.effect)
        return False
    for index in range(w.effect.edit_count):
        assign(s.edits[s.edit_count], w.effect.edits[index])
        s.edit_count += 1
    return True


@kernel
def rewind(w: Workspace, grid: Grid) -> None:
    for index in range(w.search.edit_count - 1, -1, -1):
        grid.cells[w.search.edits[index].at] = w.search.edits[index].was
