"""A node's successors: each interaction that its distance field leads to."""

from fogplan_core.goal.progress import advance
from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, DONE, DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.apply import ENDED, INTO_FOG, init_effect, undo
from fogplan_core.world.grid import front_of, traits_of
from fogplan_core.world.tables import ANY, DROP_ON, ENDS, IS_EMPTY, LIFT, THING, TOGGLE_IT, WINS
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.nodes import ARRIVE, LISTED, STAND_HERE, add_node
from fogplan_planner.search.pruning import PRUNED, begin_expansion, has_a_place, surcharge
from fogplan_planner.search.workspace import NARROW, Node, Workspace


@kernel
def expand(w: Workspace, index: int) -> None:
    """For the loaded node, whose exact field is filled."""
    s, node, field, height = w.search, w.search.nodes[index], w.exact, w.grid.height
    begin_expansion(w, node.hand)
    placing, broad = node.hand != NOTHING and has_a_place(w, node.hand), s.breadth != NARROW
    may_drop = node.hand != NOTHING and w.world.numbers[DROP] != ANY
    every_step = w.task.steps_count and not w.world.usual_moves
    for order in range(field.reached):
        state = field.order[order]
        if (
            s.generated == s.capacity
            or (s.best and node.cost + field.steps[state] >= s.nodes[s.best].cost)
            or w.stop[0]
        ):
            return
        front = front_of(state, height)
        of_note = (s.is_listed[front] | s.is_listed[state >> 2]) & (LISTED | STAND_HERE) != 0
        if (
            of_note
            or w.eventful[state]
            or every_step
            or (broad and traits_of(w.world, w.cells[front]) & THING)
        ):
            _interact(w, index, state)
        elif (
            may_drop
            and (s.drops > 0 or (placing and (s.drops_anywhere or s.is_listed[front])))
            and traits_of(w.world, w.cells[front]) & IS_EMPTY
            and not _has_ended(w, node, state)
        ):
            _try(w, index, state, DROP, node.progress, node.cost + field.steps[state])


@kernel
def _has_ended(w: Workspace, node: Node, state: int) -> bool:
    return traits_of(w.world, w.cells[state >> 2]) & ENDS != 0 and state >> 2 != node.state >> 2


@kernel
def _interact(w: Workspace, index: int, state: int) -> None:
    s, node, world = w.search, w.search.nodes[index], w.world
    ended = _has_ended(w, w.search.nodes[index], state)
    arrived, cost = node.progress, node.cost + w.exact.steps[state]
    if state != node.state:
        init_effect(w.grid, w.effect, state, node.hand, node.counter)
        arrived = advance(w.task, world, w.grid, w.effect, node.progress)
        if arrived != node.progress and not (ended and s.want & ~arrived):
            _consider(w, index, state, ARRIVE, arrived, cost)
        undo(w.grid, w.effect)
    if ended:
        return
    # A counted thing is marked by the arrival's own node, so what follows it starts from there.
    arrived, front = node.progress if w.task.counted else arrived, w.cells[front_of(state, w.grid.height)]
    # An action that no rule answers is taken only if a clause asks for just that one, or it is `done`.
    actions = (s.asked | 1 << DONE) * (tags_of(w.task, front) != 0 or state == node.state)
    events = traits_of(world, front)
    actions |= (events >> LIFT & 1) << PICKUP | (events >> TOGGLE_IT & 1) << TOGGLE
    actions |= (events >> DROP_ON & 1 != 0 and node.hand != NOTHING) << DROP
    for action in (PICKUP, DROP, TOGGLE, DONE):
        if actions >> action & 1 and world.numbers[action] != ANY:
            _try(w, index, state, action, arrived, cost)
    for move in range(world.move_count if w.eventful[state] or w.task.steps_count else 0):
        if world.moves[move] == FORWARD or world.moves[move] >= COMPASS:
            _try(w, index, state, world.moves[move], arrived, cost)


@kernel
def _try(w: Workspace, index: int, state: int, action: int, arrived: int, cost: int) -> None:
    node, effect = w.search.nodes[index], w.effect
    if not attempt(w, state, node.hand, node.counter, action):
        return
    eventful, extra = is_eventful(w), PRUNED
    progress = (
        advance(w.task, w.world, w.grid, effect, arrived)
        if eventful or (w.search.asked | 1 << DONE) >> effect.action & 1
        else arrived
    )
    if effect.flags & (ENDED | WINS | INTO_FOG) and w.search.want & ~progress:
        pass
    elif progress != arrived:
        extra = 0
    elif eventful:
        extra = surcharge(w)
    if extra != PRUNED:
        _consider(w, index, state, action, progress, cost + effect.cost + extra)
    undo(w.grid, effect)


@kernel
def _consider(w: Workspace, index: int, state: int, action: int, progress: int, cost: int) -> None:
    s = w.search
    if s.generated < s.capacity and (not s.best or cost < s.nodes[s.best].cost):
        add_node(w, index, state, action, progress, cost)
