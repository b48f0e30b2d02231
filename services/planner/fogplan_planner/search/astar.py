"""The upper level of the search: A* over interactions, with the moves between them priced by fields."""

from fogplan_core.goal.task import PUT
from fogplan_core.kernel import check_signals, count_ones, kernel
from fogplan_core.world.grid import front_of
from fogplan_planner.search.fields import clear_field, refill
from fogplan_planner.search.heap import pop, push
from fogplan_planner.search.nodes import ARRIVE, NODE_BITS, list_cell, load, priority, slot_of
from fogplan_planner.search.relevance import mark_relevant, unmark
from fogplan_planner.search.routes import add_action, move_between
from fogplan_planner.search.successors import expand
from fogplan_planner.search.workspace import (
    EXACT,
    FOUND,
    GAVE_UP,
    MAX_NODES,
    NO_PLAN,
    UNREACHED,
    Search,
    Workspace,
)

_CAPACITY = (1 << 10, 1 << 13, MAX_NODES, MAX_NODES)
# The estimate counts for more as expansions mount, which trades a few steps for a bounded effort.
_WEIGHT_FROM, _MOST_WEIGHT = (12, 48), 4
# From this many cells on, a budget pays for few expansions, so the estimate leads from the start.
_LARGE_MAP = 64 * 64
# Ctrl-C is looked for once in this many bits of nodes: milliseconds apart, and never in a usual search.
_SIGNAL_BITS = 17


@kernel
def search(w: Workspace, progress: int, want: int, breadth: int, budget: int) -> int:
    """Find a route that meets the clauses `want`, and return how that ended. It crosses no unknown cell."""
    s = w.search
    mark_relevant(w, want)
    _begin(w, progress, want, breadth, budget)
    ending = _best_first(w)
    if ending == FOUND and not _trace(w):
        ending = GAVE_UP
    load(w, 0)
    unmark(w)
    w.budget -= min(s.spent, budget)
    return ending


@kernel
def _best_first(w: Workspace) -> int:
    s, expansions = w.search, 0
    while s.heap_size and s.generated < s.capacity:
        if 0 < s.weight < _MOST_WEIGHT and expansions in _WEIGHT_FROM:
            _raise_weight(s)
        index = pop(s.heap, s.heap_size) & (1 << NODE_BITS) - 1
        node, s.heap_size, s.spent = s.nodes[index], s.heap_size - 1, s.spent + 1
        if s.best and (index == s.best or s.weight > 1):
            break
        if s.spent >= s.budget or w.stop[0]:
            return GAVE_UP
        if index and s.known[slot_of(s, node.key)] != index:
            continue
        expansions += 1
        if not _enter(w, index, s.nodes[s.best].cost - node.cost if s.best else UNREACHED):
            return GAVE_UP
        expand(w, index)
    return FOUND if s.best else GAVE_UP if s.generated == s.capacity or w.stop[0] else NO_PLAN


@kernel
def _begin(w: Workspace, progress: int, want: int, breadth: int, budget: int) -> None:
    s, count, root = w.search, w.grid.width * w.grid.height, w.search.nodes[0]
    s.want, s.breadth, s.budget, s.capacity = want, breadth, budget, _CAPACITY[breadth]
    s.weight = 0 if breadth == EXACT else 1 if count < _LARGE_MAP else _MOST_WEIGHT
    s.spent = s.best = s.loaded = s.edit_count = s.listed_count = s.source_count = s.heap[0] = 0
    s.generated = s.heap_size = 1
    root.state, root.hand, root.counter, root.progress = w.start, w.hand, w.counter, progress
    root.cost = root.heuristic = root.grid_hash = 0
    for slot in range(2 * s.capacity):
        s.known[slot] = 0
    for at in range(count):
        s.is_listed[at] = s.source_of[at] = 0
    for index in range(w.thing_count):
        list_cell(w, w.things[index])
    s.asked, s.drops_anywhere = 0, False
    for index in range(w.task.clause_count):
        clause = w.task.clauses[index]
        s.asked |= clause.actions * (count_ones(clause.actions) == 1)
        s.drops_anywhere |= clause.predicate_kind == PUT and not clause.target
    clear_field(w, w.exact)


@kernel
def _raise_weight(s: Search) -> None:
    s.weight *= 2
    for index in range(s.heap_size):
        push(s.heap, index, priority(s, s.heap[index] & (1 << NODE_BITS) - 1))


@kernel
def _enter(w: Workspace, index: int, reach: int) -> bool:
    """Load a node and fill its field. False if the budget runs out."""
    s, node = w.search, w.search.nodes[index]
    load(w, index)
    within = refill(w, node.state, node.hand, node.counter, reach, s.budget - s.spent)
    if (s.spent + w.exact.reached) >> _SIGNAL_BITS != s.spent >> _SIGNAL_BITS:
        check_signals()
    s.spent += w.exact.reached
    return within


@kernel
def _trace(w: Workspace) -> bool:
    """Write the route to the best node. Fields are not kept, so each leg is found again, last first."""
    s, route, index = w.search, w.route, w.search.best
    last = s.nodes[index]
    route.length, route.end, route.tile = 0, last.state, last.tile
    route.at = front_of(last.origin, w.grid.height)
    while index:
        node, parent = s.nodes[index], s.nodes[s.nodes[index].parent]
        if node.parent != s.loaded and not _enter(w, node.parent, node.cost - parent.cost):
            return False
        fits, state = node.action == ARRIVE or add_action(route, node.action), node.origin
        while fits and w.exact.predecessor[state] != state:
            action = move_between(w, w.exact.predecessor[state], state, parent.hand, parent.counter, False)
            fits, state = add_action(route, action), w.exact.predecessor[state]
        if not fits:
            return False
        index = node.parent
    return True
