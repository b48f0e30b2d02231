"""Generates a node's successors: each interaction at each pose that its distance field reaches."""

from fogplan_core.goal.progress import advance
from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DONE, DROP, PICKUP, TOGGLE
from fogplan_core.world.grid import front_of, traits_of
from fogplan_core.world.tables import ANY, DROP_ON, ENDS, IS_EMPTY, LIFT, THING, TOGGLE_IT, WINS
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import ENDED, INTO_FOG, begin_transition, undo
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.nodes import ARRIVE, LISTED, STAND_HERE, add_node, mark_dominated
from fogplan_planner.search.pruning import PRUNED, begin_expansion, has_a_place, surcharge
from fogplan_planner.search.records import NARROW, Node, Problem, Search


@kernel
def expand(search: Search, index: int) -> None:
    """Generate the successors of the loaded node, whose distance field is filled."""
    problem = search.problem
    node, field, height = search.nodes[index], search.field, problem.grid.height
    begin_expansion(search, node.state.hand)
    placing, broad = (
        node.state.hand != NOTHING and has_a_place(search.relaxation, node.state.hand),
        search.breadth != NARROW,
    )
    may_drop = node.state.hand != NOTHING and problem.world.numbers[DROP] != ANY
    every_step = problem.task.steps_count and not problem.world.usual_moves
    for order in range(field.reached):
        pose = field.order[order]
        if (
            search.generated == search.capacity
            or (search.best and node.cost + field.steps[pose] >= search.nodes[search.best].cost)
            or problem.stop[0]
        ):
            return
        front = front_of(pose, height)
        of_note = (search.is_listed[front] | search.is_listed[pose >> 2]) & (LISTED | STAND_HERE) != 0
        if (
            of_note
            or search.field.eventful[pose]
            or every_step
            or (broad and traits_of(problem.world, problem.cells[front]) & THING)
        ):
            _interact(search, index, pose)
        elif (
            may_drop
            and (search.drops > 0 or (placing and (search.drops_anywhere or search.is_listed[front])))
            and traits_of(problem.world, problem.cells[front]) & IS_EMPTY
            and not _has_ended(problem, node, pose)
        ):
            _try(search, index, pose, DROP, node.progress, node.cost + field.steps[pose])


@kernel
def _has_ended(problem: Problem, node: Node, pose: int) -> bool:
    """Whether the episode would have ended on the way to a pose."""
    return (
        traits_of(problem.world, problem.cells[pose >> 2]) & ENDS != 0 and pose >> 2 != node.state.pose >> 2
    )


@kernel
def _interact(search: Search, index: int, pose: int) -> None:
    """Generate the successors at one pose: arriving there, and each action that may have an effect."""
    problem = search.problem
    node, world = search.nodes[index], problem.world
    ended = _has_ended(problem, search.nodes[index], pose)
    arrived, cost = node.progress, node.cost + search.field.steps[pose]
    if pose != node.state.pose:
        begin_transition(problem.grid, problem.transition, node.state, pose)
        mark_dominated(search, node, problem.transition.before)
        arrived = advance(problem.task, world, problem.grid, problem.transition, node.progress)
        if arrived != node.progress and not (ended and search.want & ~arrived):
            _consider(search, index, pose, ARRIVE, arrived, cost)
        undo(problem.grid, problem.transition)
    if ended:
        return
    # A counted thing is marked by the arrival's own node, so what follows it starts from there.
    arrived, front = (
        node.progress if problem.task.counted else arrived,
        problem.cells[front_of(pose, problem.grid.height)],
    )
    # An action that no rule answers is taken only if a clause asks for just that one, or it is `done`.
    actions = (search.asked | 1 << DONE) * (tags_of(problem.task, front) != 0 or pose == node.state.pose)
    events = traits_of(world, front)
    actions |= (events >> LIFT & 1) << PICKUP | (events >> TOGGLE_IT & 1) << TOGGLE
    actions |= (events >> DROP_ON & 1 != 0 and node.state.hand != NOTHING) << DROP
    for action in (PICKUP, DROP, TOGGLE, DONE):
        if actions >> action & 1 and world.numbers[action] != ANY:
            _try(search, index, pose, action, arrived, cost)
    if search.field.eventful[pose] or problem.task.steps_count:
        for move in range(world.move_count):
            if not PICKUP <= world.moves[move] <= TOGGLE:
                _try(search, index, pose, world.moves[move], arrived, cost)


@kernel
def _try(search: Search, index: int, pose: int, action: int, arrived: int, cost: int) -> None:
    """Generate the successor of one action, unless it is illegal or pruned.

    `arrived` is the progress before it.
    """
    problem = search.problem
    node, transition = search.nodes[index], problem.transition
    if not attempt(problem, node.state, pose, action):
        return
    eventful, extra = is_eventful(problem), PRUNED
    progress = (
        advance(problem.task, problem.world, problem.grid, transition, arrived)
        if eventful or (search.asked | 1 << DONE) >> transition.action & 1
        else arrived
    )
    if transition.flags & (ENDED | WINS | INTO_FOG) and search.want & ~progress:
        pass
    elif progress != arrived:
        extra = 0
    elif eventful:
        extra = surcharge(search)
    if extra != PRUNED:
        _consider(search, index, pose, action, progress, cost + transition.cost + extra)
    undo(problem.grid, transition)


@kernel
def _consider(search: Search, index: int, pose: int, action: int, progress: int, cost: int) -> None:
    """Add a node, if there is room and it could beat the best solution so far."""
    if search.generated < search.capacity and (not search.best or cost < search.nodes[search.best].cost):
        add_node(search, index, pose, action, progress, cost)
