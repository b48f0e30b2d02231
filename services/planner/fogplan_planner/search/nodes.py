"""The search's nodes.

Each state is stored once, and identified by a hash of how it differs from the start.
"""

from fogplan_core.goal.task import AROUND, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP
from fogplan_core.world.grid import IN_THE_WAY, RELEVANT, TILE, VIEWPOINTS, ahead
from fogplan_core.world.state import SimState, hash_pair, hash_state
from fogplan_core.world.tables import DROPS
from fogplan_planner.search.heap import push
from fogplan_planner.search.heuristic import estimate
from fogplan_planner.search.records import FULL, Node, Relaxation, Search

ARRIVE = -1  # in place of an action: being there is enough
NODE_BITS = 20
LISTED, STAND_HERE, BESIDE_LISTED = 1, 2, 4


@kernel
def add_node(search: Search, parent: int, origin: int, action: int, progress: int, cost: int) -> None:
    """Add the last attempted transition's outcome to the open list, unless it is known at no more cost."""
    transition = search.problem.transition
    # Only a pruned search treats a thing differently for being marked as relevant.
    grid_hash, ignored = search.nodes[parent].grid_hash, RELEVANT * (search.breadth >= FULL)
    for index in range(transition.edit_count):
        edit = transition.edits[index]
        grid_hash ^= hash_pair(edit.at, edit.was & ~ignored) ^ hash_pair(edit.at, edit.now & ~ignored)
    key = _key_of(grid_hash, transition.after, progress)
    if is_dominated(search, key):
        return
    slot = slot_of(search, key)
    if search.known[slot] and cost >= search.nodes[search.known[slot]].cost:
        return
    if search.edit_count + transition.edit_count > len(search.edits):
        search.generated = search.capacity
        return
    node, notable = search.nodes[search.generated], search.notable_count
    node.parent, node.origin, node.action = parent, origin, action
    assign(node.state, transition.after)
    node.progress, node.cost, node.heuristic = progress, cost, 0
    node.grid_hash, node.key = grid_hash, key
    node.tile = (
        transition.before.hand if action == DROP and transition.flags & DROPS else transition.faced
    ) & TILE
    node.first_edit, node.last_edit = search.edit_count, search.edit_count + transition.edit_count
    for index in range(transition.edit_count):
        edit = transition.edits[index]
        assign(search.edits[search.edit_count], edit)
        search.edit_count += 1
        if is_notable(search.relaxation, edit.now) and not is_notable(search.relaxation, edit.was):
            search.notable[search.notable_count] = edit.at
            search.notable_count += 1
    if not search.want & ~progress:
        search.best = search.generated
    elif search.weight:
        node.heuristic = estimate(search, node)
    search.known[slot], search.notable_count = search.generated, notable
    push(search.heap, search.heap_size, priority(search, search.generated))
    search.generated, search.heap_size = search.generated + 1, search.heap_size + 1


@kernel
def _key_of(grid_hash: Word, state: SimState, progress: int) -> int:
    return grid_hash ^ hash_pair(hash_state(state), progress)


@kernel
def mark_dominated(search: Search, node: Node, state: SimState) -> None:
    """Record a state that an expanded node reaches by moves alone. It has no successor that the node lacks.

    Once its weight is high, a complete search skips such states, though one may have a cheaper path.
    """
    if search.breadth == FULL:
        key = _key_of(node.grid_hash, state, node.progress)
        search.dominated[key % len(search.dominated)] = key


@kernel
def is_dominated(search: Search, key: Word) -> bool:
    skips = search.breadth == FULL and search.weight >= TUNING.max_weight
    return skips and search.dominated[key % len(search.dominated)] == key


@kernel
def priority(search: Search, index: int) -> int:
    """A node's key in the open list: its f value, then its heuristic, then its index."""
    node = search.nodes[index]
    return (
        (node.cost + search.weight * node.heuristic) << 16 | min(node.heuristic, 0xFFFF)
    ) << NODE_BITS | index


@kernel
def slot_of(search: Search, key: Word) -> int:
    """The index in the hash table at which the best node with this key is, or would be put."""
    slot = key & 2 * search.capacity - 1
    while search.known[slot] and search.nodes[search.known[slot]].key != key:
        slot = (slot + 1) & 2 * search.capacity - 1
    return slot


@kernel
def load(search: Search, index: int) -> None:
    """Make the problem's grid hold a node's cells, by undoing one node's edits and replaying another's."""
    depth = 0
    while search.loaded:
        node = search.nodes[search.loaded]
        for edit in range(node.last_edit - 1, node.first_edit - 1, -1):
            search.problem.cells[search.edits[edit].at] = search.edits[edit].was
        search.loaded = node.parent
    search.loaded = index
    while index:
        search.chain[depth], depth, index = index, depth + 1, search.nodes[index].parent
    for level in range(depth - 1, -1, -1):
        _replay(search, search.nodes[search.chain[level]])


@kernel
def _replay(search: Search, node: Node) -> None:
    for index in range(node.first_edit, node.last_edit):
        edit = search.edits[index]
        search.problem.cells[edit.at] = edit.now
        list_cell(search, edit.at)


@kernel
def is_notable(relaxation: Relaxation, cell: Word) -> bool:
    """Whether the goal or the relaxed plan has a use for a cell."""
    return (
        tags_of(relaxation.problem.task, cell) != 0
        or cell & (RELEVANT | IN_THE_WAY | VIEWPOINTS) != 0
        or relaxation.relevant_tiles[cell & TILE] != 0
    )


@kernel
def list_cell(search: Search, at: int) -> None:
    """List a cell if it is notable. Successors are looked for on and in front of listed cells."""
    problem = search.problem
    if search.is_listed[at] & LISTED or not is_notable(search.relaxation, problem.cells[at]):
        return
    search.listed[search.listed_count], search.listed_count, around = (
        at,
        search.listed_count + 1,
        BESIDE_LISTED,
    )
    for index in range(problem.task.clause_count):
        clause = problem.task.clauses[index]
        around |= STAND_HERE * (
            clause.predicate_kind == AROUND and tags_of(problem.task, problem.cells[at]) & clause.subject != 0
        )
    for heading in range(4):
        near = at + ahead(heading, problem.grid.height)
        search.is_listed[near] |= around
        search.is_listed[near + ahead((heading + 1) & 3, problem.grid.height)] |= BESIDE_LISTED
    search.is_listed[at] |= LISTED
