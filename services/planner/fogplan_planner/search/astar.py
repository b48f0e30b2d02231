"""The upper level of the search: A* over interactions, with distance fields for the moves between them.

An interaction is an action that changes more than the pose.
"""

from fogplan_core.goal.task import PUT
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign, check_signals, count_ones
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import front_of
from fogplan_planner.search.deliveries import prepare_deliveries
from fogplan_planner.search.fields import clear_field, refill
from fogplan_planner.search.heap import pop, push
from fogplan_planner.search.nodes import (
    ARRIVE,
    NODE_BITS,
    is_dominated,
    list_cell,
    load,
    mark_dominated,
    priority,
    slot_of,
)
from fogplan_planner.search.records import EXACT, FOUND, FULL, GAVE_UP, MAX_NODES, NO_PLAN, UNREACHED, Search
from fogplan_planner.search.relevance import mark_relevant, unmark
from fogplan_planner.search.routes import add_action, move_between
from fogplan_planner.search.successors import expand

# The most search nodes that are stored, for each breadth.
_CAPACITY = (1 << 10, 1 << 13, MAX_NODES, MAX_NODES)
# Ctrl-C is looked for once in this many bits of nodes: milliseconds apart, and never in a usual search.
_SIGNAL_BITS = 17


@kernel
def find_route(search: Search, progress: int, want: int, breadth: int, budget: int) -> int:
    """Search for a route that meets the clauses `want`. Returns FOUND, NO_PLAN or GAVE_UP."""
    mark_relevant(search.relaxation, want)
    prepare_deliveries(search)
    _begin(search, progress, want, breadth, budget)
    ending = _best_first(search)
    if ending == FOUND and not _trace(search):
        ending = GAVE_UP
    load(search, 0)
    unmark(search.problem)
    search.problem.budget -= min(search.spent, budget)
    return ending


@kernel
def _best_first(search: Search) -> int:
    """The main loop: expand the cheapest open node until the best solution is taken off the heap."""
    expansions = 0
    while search.heap_size and search.generated < search.capacity:
        if _is_reweighting_due(search, expansions):
            _raise_weight(search)
        index = pop(search.heap, search.heap_size) & (1 << NODE_BITS) - 1
        node, search.heap_size, search.spent = search.nodes[index], search.heap_size - 1, search.spent + 1
        if search.best and (index == search.best or search.weight > 1):
            break
        if search.spent >= search.budget or search.problem.stop[0]:
            return GAVE_UP
        if index and (search.known[slot_of(search, node.key)] != index or is_dominated(search, node.key)):
            continue
        mark_dominated(search, node, node.state)
        expansions += 1
        if not _load_with_field(
            search, index, search.nodes[search.best].cost - node.cost if search.best else UNREACHED
        ):
            return GAVE_UP
        expand(search, index)
    return (
        FOUND
        if search.best
        else GAVE_UP
        if search.generated == search.capacity or search.problem.stop[0]
        else NO_PLAN
    )


@kernel
def _begin(search: Search, progress: int, want: int, breadth: int, budget: int) -> None:
    """Reset the search to its root node."""
    problem = search.problem
    count, root = problem.grid.width * problem.grid.height, search.nodes[0]
    search.want, search.breadth, search.budget, search.capacity = want, breadth, budget, _CAPACITY[breadth]
    search.weight = 0 if breadth == EXACT else 1 if count < TUNING.large_map_cells else TUNING.max_weight
    search.spent = search.best = search.loaded = search.edit_count = search.listed_count = (
        search.source_count
    ) = search.heap[0] = 0
    search.generated = search.heap_size = 1
    assign(root.state, problem.start)
    root.progress = progress
    root.cost = root.heuristic = root.grid_hash = 0
    for slot in range(2 * search.capacity):
        search.known[slot] = 0
    for slot in range(len(search.dominated) if breadth == FULL else 0):
        search.dominated[slot] = 0
    for at in range(count):
        search.is_listed[at] = search.source_of[at] = 0
    for index in range(problem.thing_count):
        list_cell(search, problem.things[index])
    search.asked, search.drops_anywhere = 0, False
    for index in range(problem.task.clause_count):
        clause = problem.task.clauses[index]
        search.asked |= clause.actions * (count_ones(clause.actions) == 1)
        search.drops_anywhere |= clause.predicate_kind == PUT and not clause.target
    clear_field(problem, search.field)


@kernel
def _is_reweighting_due(search: Search, expansions: int) -> bool:
    if search.weight < TUNING.max_weight:
        return search.weight > 0 and expansions in (TUNING.first_reweighting, TUNING.second_reweighting)
    return (
        search.breadth == FULL
        and search.weight < TUNING.max_complete_weight
        and expansions >= TUNING.expansions_per_weight * search.weight
    )


@kernel
def _raise_weight(search: Search) -> None:
    """Double the heuristic's weight, and reorder the open list."""
    search.weight *= 2
    for index in range(search.heap_size):
        push(search.heap, index, priority(search, search.heap[index] & (1 << NODE_BITS) - 1))


@kernel
def _load_with_field(search: Search, index: int, reach: int) -> bool:
    """Load a node and fill its distance field up to `reach` steps. False if the budget runs out."""
    node = search.nodes[index]
    load(search, index)
    within = refill(search, node.state, reach, search.budget - search.spent)
    if (search.spent + search.field.reached) >> _SIGNAL_BITS != search.spent >> _SIGNAL_BITS:
        check_signals()
    search.spent += search.field.reached
    return within


@kernel
def _trace(search: Search) -> bool:
    """Write the route to the best node. Fields are not kept, so each leg is found again, last first."""
    route, index = search.route, search.best
    last = search.nodes[index]
    route.length, route.end, route.tile = 0, last.state.pose, last.tile
    route.at = front_of(last.origin, search.problem.grid.height)
    while index:
        node, parent = search.nodes[index], search.nodes[search.nodes[index].parent]
        if node.parent != search.loaded and not _load_with_field(
            search, node.parent, node.cost - parent.cost
        ):
            return False
        fits, pose = node.action == ARRIVE or add_action(route, node.action), node.origin
        while fits and search.field.predecessor[pose] != pose:
            action = move_between(search.problem, parent.state, search.field.predecessor[pose], pose, False)
            fits, pose = add_action(route, action), search.field.predecessor[pose]
        if not fits:
            return False
        index = node.parent
    return True
