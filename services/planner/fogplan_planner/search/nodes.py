"""The search's nodes: each state is stored once, and known by a hash of how it differs from the start."""

from fogplan_core.goal.task import AROUND, tags_of
from fogplan_core.kernel import assign, kernel
from fogplan_core.record import Word
from fogplan_core.world.actions import DROP
from fogplan_core.world.grid import IN_THE_WAY, RELEVANT, TILE, VIEWPOINTS, ahead
from fogplan_core.world.tables import DROPS
from fogplan_planner.search.heap import push
from fogplan_planner.search.heuristic import estimate
from fogplan_planner.search.workspace import Node, Search, Workspace

ARRIVE = -1  # in place of an action: being there is enough
NODE_BITS = 20
LISTED, STAND_HERE, BESIDE_LISTED = 1, 2, 4


@kernel
def add_node(w: Workspace, parent: int, origin: int, action: int, progress: int, cost: int) -> None:
    """Queue the state that the workspace's effect has left, unless it is known at no more cost."""
    s, effect = w.search, w.effect
    grid_hash = s.nodes[parent].grid_hash
    for index in range(effect.edit_count):
        edit = effect.edits[index]
        grid_hash ^= _mix(edit.at, edit.was) ^ _mix(edit.at, edit.now)
    key = grid_hash ^ _mix(-1 - ((effect.state << 8 | effect.counter) << 28 | progress), effect.hand)
    slot = slot_of(s, key)
    if s.known[slot] and cost >= s.nodes[s.known[slot]].cost:
        return
    if s.edit_count + effect.edit_count > len(s.edits):
        s.generated = s.capacity
        return
    node, notable = s.nodes[s.generated], s.notable_count
    node.parent, node.origin, node.action = parent, origin, action
    node.state, node.counter = effect.state, effect.counter
    node.progress, node.cost, node.heuristic = progress, cost, 0
    node.hand, node.grid_hash, node.key = effect.hand, grid_hash, key
    node.tile = (effect.held if action == DROP and effect.flags & DROPS else effect.faced) & TILE
    node.first_edit, node.last_edit = s.edit_count, s.edit_count + effect.edit_count
    for index in range(effect.edit_count):
        edit = effect.edits[index]
        assign(s.edits[s.edit_count], edit)
        s.edit_count += 1
        if is_notable(w, edit.now) and not is_notable(w, edit.was):
            s.notable[s.notable_count] = edit.at
            s.notable_count += 1
    if not s.want & ~progress:
        s.best = s.generated
    elif s.weight:
        node.heuristic = estimate(w, node)
    s.known[slot], s.notable_count = s.generated, notable
    push(s.heap, s.heap_size, priority(s, s.generated))
    s.generated, s.heap_size = s.generated + 1, s.heap_size + 1


@kernel
def priority(s: Search, index: int) -> int:
    """Ties go to the lower estimate, then to the node made first."""
    node = s.nodes[index]
    return ((node.cost + s.weight * node.heuristic) << 16 | min(node.heuristic, 0xFFFF)) << NODE_BITS | index


@kernel
def slot_of(s: Search, key: Word) -> int:
    """Where the open-addressed table has, or would have, the best node with this key."""
    slot = key & 2 * s.capacity - 1
    while s.known[slot] and s.nodes[s.known[slot]].key != key:
        slot = (slot + 1) & 2 * s.capacity - 1
    return slot


@kernel
def _mix(place: Word, content: Word) -> int:
    """64 well-stirred bits, so that a state is known by the exclusive or of its parts."""
    bits = place * 0x2545F4914F6CDD1D ^ content
    for _ in range(3):
        bits = (bits ^ (bits >> 32 & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return bits ^ (bits >> 32 & 0xFFFFFFFF)


@kernel
def load(w: Workspace, index: int) -> None:
    """Turn the cells of the loaded node into those of another."""
    s, depth = w.search, 0
    while s.loaded:
        node = s.nodes[s.loaded]
        for edit in range(node.last_edit - 1, node.first_edit - 1, -1):
            w.cells[s.edits[edit].at] = s.edits[edit].was
        s.loaded = node.parent
    s.loaded = index
    while index:
        s.chain[depth], depth, index = index, depth + 1, s.nodes[index].parent
    for level in range(depth - 1, -1, -1):
        _replay(w, s.nodes[s.chain[level]])


@kernel
def _replay(w: Workspace, node: Node) -> None:
    for index in range(node.first_edit, node.last_edit):
        edit = w.search.edits[index]
        w.cells[edit.at] = edit.now
        list_cell(w, edit.at)


@kernel
def is_notable(w: Workspace, cell: Word) -> bool:
    return (
        tags_of(w.task, cell) != 0
        or cell & (RELEVANT | IN_THE_WAY | VIEWPOINTS) != 0
        or w.search.helps[cell & TILE] != 0
    )


@kernel
def list_cell(w: Workspace, at: int) -> None:
    """Successors are looked for on and in front of listed cells."""
    s = w.search
    if s.is_listed[at] & LISTED or not is_notable(w, w.cells[at]):
        return
    s.listed[s.listed_count], s.listed_count, around = at, s.listed_count + 1, BESIDE_LISTED
    for index in range(w.task.clause_count):
        clause = w.task.clauses[index]
        around |= STAND_HERE * (
            clause.predicate_kind == AROUND and tags_of(w.task, w.cells[at]) & clause.subject != 0
        )
    for heading in range(4):
        near = at + ahead(heading, w.grid.height)
        s.is_listed[near] |= around
        s.is_listed[near + ahead((heading + 1) & 3, w.grid.height)] |= BESIDE_LISTED
    s.is_listed[at] |= LISTED
