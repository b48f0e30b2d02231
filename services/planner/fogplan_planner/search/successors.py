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
from fogplan_planner.search.records import NARROW, Node, Problem, Search


@kernel
def expand(search: Search, index: int) -> None:
    """For the loaded node, whose exact field is filled."""
    problem = search.problem
    node, field, height = search.nodes[index], search.field, problem.grid.height
    begin_expansion(search, node.hand)
    placing, broad = (
        node.hand != NOTHING and has_a_place(search.relaxation, node.hand),
        search.breadth != NARROW,
    )
    may_drop = node.hand != NOTHING and problem.world.numbers[DROP] != ANY
    every_step = problem.task.steps_count and not problem.world.usual_moves
    for order in range(field.reached):
        state = field.order[order]
        if (
            search.generated == search.capacity
            or (search.best and node.cost + field.steps[state] >= search.nodes[search.best].cost)
            or problem.stop[0]
        ):
            return
        front = front_of(state, height)
        of_note = (search.is_listed[front] | search.is_listed[state >> 2]) & (LISTED | STAND_HERE) != 0
        if (
            of_note
            or search.field.eventful[state]
            or every_step
            or (broad and traits_of(problem.world, problem.cells[front]) & THING)
        ):
            _interact(search, index, state)
        elif (
            may_drop
            and (search.drops > 0 or (placing and (search.drops_anywhere or search.is_listed[front])))
            and traits_of(problem.world, problem.cells[front]) & IS_EMPTY
            and not _has_ended(problem, node, state)
        ):
            _try(search, index, state, DROP, node.progress, node.cost + field.steps[state])


@kernel
def _has_ended(problem: Problem, node: Node, state: int) -> bool:
    return traits_of(problem.world, problem.cells[state >> 2]) & ENDS != 0 and state >> 2 != node.state >> 2


@kernel
def _interact(search: Search, index: int, state: int) -> None:
    problem = search.problem
    node, world = search.nodes[index], problem.world
    ended = _has_ended(problem, search.nodes[index], state)
    arrived, cost = node.progress, node.cost + search.field.steps[state]
    if state != node.state:
        init_effect(problem.grid, problem.effect, state, node.hand, node.counter)
        arrived = advance(problem.task, world, problem.grid, problem.effect, node.progress)
        if arrived != node.progress and not (ended and search.want & ~arrived):
            _consider(search, index, state, ARRIVE, arrived, cost)
        undo(problem.grid, problem.effect)
    if ended:
        return
    # A counted thing is marked by the arrival's own node, so what follows it starts from there.
    arrived, front = (
        node.progress if problem.task.counted else arrived,
        problem.cells[front_of(state, problem.grid.height)],
    )
    # An action that no rule answers is taken only if a clause asks for just that one, or it is `done`.
    actions = (search.asked | 1 << DONE) * (tags_of(problem.task, front) != 0 or state == node.state)
    events = traits_of(world, front)
    actions |= (events >> LIFT & 1) << PICKUP | (events >> TOGGLE_IT & 1) << TOGGLE
    actions |= (events >> DROP_ON & 1 != 0 and node.hand != NOTHING) << DROP
    for action in (PICKUP, DROP, TOGGLE, DONE):
        if actions >> action & 1 and world.numbers[action] != ANY:
            _try(search, index, state, action, arrived, cost)
    for move in range(world.move_count if search.field.eventful[state] or problem.task.steps_count else 0):
        if world.moves[move] == FORWARD or world.moves[move] >= COMPASS:
            _try(search, index, state, world.moves[move], arrived, cost)


@kernel
def _try(search: Search, index: int, state: int, action: int, arrived: int, cost: int) -> None:
    problem = search.problem
    node, effect = search.nodes[index], problem.effect
    if not attempt(problem, state, node.hand, node.counter, action):
        return
    eventful, extra = is_eventful(problem), PRUNED
    progress = (
        advance(problem.task, problem.world, problem.grid, effect, arrived)
        if eventful or (search.asked | 1 << DONE) >> effect.action & 1
        else arrived
    )
    if effect.flags & (ENDED | WINS | INTO_FOG) and search.want & ~progress:
        pass
    elif progress != arrived:
        extra = 0
    elif eventful:
        extra = surcharge(search)
    if extra != PRUNED:
        _consider(search, index, state, action, progress, cost + effect.cost + extra)
    undo(problem.grid, effect)


@kernel
def _consider(search: Search, index: int, state: int, action: int, progress: int, cost: int) -> None:
    if search.generated < search.capacity and (not search.best or cost < search.nodes[search.best].cost):
        add_node(search, index, state, action, progress, cost)
