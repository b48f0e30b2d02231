"""Stores the states of a graph, and finds the node of the state that an outcome leads to.

A pruned graph is a width-based search (Lipovetzky and Geffner, 2012), with the priority by reward of
Shleyfman, Tuisov and Domshlak (2016). Similar states share a bucket, and only the novel ones are kept: the
first of each bucket, and any that has gained more than the others.

| Width | States share a bucket if they differ only in |
|---|---|
| NARROW | where things lie, which prizes are gone, and the time; arriving a few steps later is novel |
| LONG | the same, but prizes count for longer |
| WIDE | where things lie, and which prizes are gone, apart from the cell that changed last |
| UNPRUNED | nothing |
"""

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign, copy, inside
from fogplan_core.record import Double, Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import CARRIED, HANDLED, TILE
from fogplan_core.world.state import hash_pair
from fogplan_core.world.tables import MOVES, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.mdp.hash_map import MISSING, clear, get, put
from fogplan_planner.mdp.records import MAX_PARTS, UNPRUNED, WIDE, FullState, MdpWorkspace

_HISTOGRAM_BITS = (1 << 62) - 1
_ROUNDING = 1e-9


@kernel
def without_entity(world: Tables, cell: Word) -> int:
    """A cell without the entity on it."""
    return cell & ~CARRIED | NOTHING if world.traits[cell & TILE] & MOVES else cell


@kernel
def cell_hash(at: int, cell: Word) -> int:
    return hash_pair(at, cell & (TILE | HANDLED))


@kernel
def begin_graph(mdp: MdpWorkspace, map_hash: Word, progress: int) -> int:
    """Make the problem's start, with the workspace's environment, the only node. Returns its key."""
    graph, root = mdp.graph, mdp.states[0]
    graph.node_count = graph.choice_count = graph.edge_count = mdp.expanded = mdp.solved_nodes = 0
    mdp.edit_count = mdp.entity_count = mdp.timer_count = 0
    graph.has_viewpoints = graph.has_losses = mdp.has_pruned = mdp.has_found_prize = False
    clear(graph.index)
    clear(mdp.buckets)
    assign(root.sim, mdp.problem.start)
    root.progress, root.map_hash, root.histogram_hash, root.gained = progress, map_hash, 0, 0
    root.first_edit = root.end_edit = root.last_edit = root.time = 0
    root.ignores_prizes = False
    partial_hash = _canonicalise(mdp, root)
    _add_node(mdp, _key_of(root, partial_hash), 0)
    put(mdp.buckets, _bucket_of(mdp, root, partial_hash), 0)
    return _key_of(root, partial_hash)


@kernel
def node_after(mdp: MdpWorkspace, parent: int, progress: int, reward: Double) -> int:
    """The node of the state that the problem's transition has led to.

    If that is left out, the result is MISSING, and `mdp.similar` is the node that it is similar to.
    """
    graph, before, state = mdp.graph, mdp.states[parent], mdp.states[mdp.graph.node_count]
    depth, mdp.similar = graph.nodes[parent].depth + 1, MISSING
    assign(state.sim, mdp.problem.transition.after)
    state.progress, state.gained = progress, before.gained + reward - max(mdp.objective.step_reward, 0)
    state.time, state.ignores_prizes = min(before.time + 1, mdp.forecast.steps), depth > mdp.prize_depth
    _hash_edits(mdp, before, state)
    partial_hash = _canonicalise(mdp, state)
    node = get(graph.index, _key_of(state, partial_hash))
    if node != MISSING:
        return node
    if is_full(mdp) or not (mdp.width == UNPRUNED or _enter_bucket(mdp, state, partial_hash, depth)):
        mdp.has_pruned = True
        return MISSING
    state.first_edit, state.end_edit = before.first_edit, before.end_edit
    if state.map_hash != before.map_hash:
        _store_edits(mdp, state)
    return _add_node(mdp, _key_of(state, partial_hash), depth)


@kernel
def _hash_edits(mdp: MdpWorkspace, before: FullState, state: FullState) -> None:
    """Give a state the hashes of the map that the problem's transition has left."""
    transition, world = mdp.problem.transition, mdp.problem.world
    state.map_hash, state.histogram_hash, state.last_edit = (
        before.map_hash,
        before.histogram_hash,
        before.last_edit,
    )
    for index in range(transition.edit_count):
        change = transition.edits[index]
        was, now = without_entity(world, change.was), without_entity(world, change.now)
        if was != now:
            state.map_hash ^= cell_hash(change.at, was) ^ cell_hash(change.at, now)
            state.last_edit = change.at
            if not (world.dynamics.maximises_return and world.dynamics.is_prize[was & TILE]):
                difference = (hash_pair(0, now & TILE) >> 2) - (hash_pair(0, was & TILE) >> 2)
                state.histogram_hash = (state.histogram_hash + difference) & _HISTOGRAM_BITS


@kernel
def _key_of(state: FullState, partial_hash: Word) -> int:
    """A state's identity. `partial_hash` is the hash of all but its map and its time."""
    key = partial_hash ^ (state.histogram_hash if state.ignores_prizes else state.map_hash)
    return hash_pair(key, state.time) if state.time else key


@kernel
def _bucket_of(mdp: MdpWorkspace, state: FullState, partial_hash: Word) -> int:
    is_timed = mdp.width == WIDE or state.time == mdp.forecast.steps
    return hash_pair(
        partial_hash ^ state.histogram_hash,
        state.last_edit * (mdp.width == WIDE) << 8 | state.time * is_timed,
    )


@kernel
def _enter_bucket(mdp: MdpWorkspace, state: FullState, partial_hash: Word, depth: int) -> bool:
    """Whether the next node's state is novel. If it is its bucket's best, it takes that place."""
    if state.ignores_prizes:
        return True  # its key is as coarse as a bucket
    graph, bucket = mdp.graph, _bucket_of(mdp, state, partial_hash)
    mdp.similar = get(mdp.buckets, bucket)
    if mdp.similar == MISSING:
        put(mdp.buckets, bucket, graph.node_count)
        return True
    similar, node = mdp.states[mdp.similar], graph.nodes[mdp.similar]
    if state.gained > similar.gained + _ROUNDING:
        put(mdp.buckets, bucket, graph.node_count)
        return True
    slack = TUNING.forecast_steps if mdp.forecast.is_uncertain else TUNING.waiting_slack
    is_wait = mdp.width < WIDE and state.time != similar.time and state.map_hash == similar.map_hash
    return is_wait and depth <= node.depth + slack


@kernel
def is_full(mdp: MdpWorkspace) -> bool:
    parts = max(mdp.edit_count, mdp.entity_count, mdp.timer_count)
    return mdp.graph.node_count >= mdp.most_states or parts >= MAX_PARTS


@kernel
def _canonicalise(mdp: MdpWorkspace, state: FullState) -> int:
    """Remove what cannot affect the future, and order the entities. Returns a hash of all but the map."""
    environment, sim, dynamics = mdp.environment, state.sim, mdp.problem.world.dynamics
    sim.pose &= ~3 if mdp.ignores_heading else -1
    state.clock = environment.clock
    key = hash_pair(sim.pose << 32 | state.progress, sim.paid << 32 | sim.hand & (TILE | HANDLED))
    key = hash_pair(key, state.clock) if state.clock else key
    for index in range(dynamics.counter_count):
        sim.counters[index] = min(sim.counters[index], dynamics.counter_ceiling[index])
        key = hash_pair(key, index << 16 | sim.counters[index]) if sim.counters[index] else key
    entities, spare = environment.entities, mdp.entities[mdp.entity_count]
    for index in range(1, environment.entity_count):
        place = index
        while place and entities[place - 1].at > entities[place].at:
            assign(spare, entities[place])
            assign(entities[place], entities[place - 1])
            assign(entities[place - 1], spare)
            place -= 1
    for index in range(environment.entity_count):
        key ^= hash_pair(-entities[index].at, entities[index].tile << 4 | entities[index].headings)
    for index in range(environment.timers.count):
        timer = environment.timers.pending[index]
        key = hash_pair(
            key, ((timer.steps << 17 | timer.at) << 11 | timer.rule) << 10 | timer.tile << 2 | timer.side
        )
    return key


@kernel
def _store_edits(mdp: MdpWorkspace, state: FullState) -> None:
    """Give a state a list of edits of its own: its parent's, brought up to date with the transition's."""
    transition, world, cells = mdp.problem.transition, mdp.problem.world, mdp.problem.cells
    first, count = mdp.edit_count, state.end_edit - state.first_edit
    copy(inside(mdp.edits, first, mdp.edits), inside(mdp.edits, state.first_edit, mdp.edits), 0, count)
    for index in range(transition.edit_count):
        change, place = transition.edits[index], first
        if without_entity(world, change.was) != without_entity(world, change.now):
            while place < first + count and mdp.edits[place].at != change.at:
                place += 1
            if place == first + count:
                mdp.edits[place].at, mdp.edits[place].was = change.at, without_entity(world, change.was)
                count += 1
            mdp.edits[place].now = without_entity(world, cells[change.at])
    state.first_edit, state.end_edit, mdp.edit_count = first, first + count, first + count


@kernel
def _add_node(mdp: MdpWorkspace, key: Word, depth: int) -> int:
    """Make the next state a node, with the workspace's environment."""
    graph, environment, index = mdp.graph, mdp.environment, mdp.graph.node_count
    state, node, graph.node_count = mdp.states[index], graph.nodes[index], index + 1
    node.first_choice, node.end_choice, node.depth = 0, 0, depth
    state.first_entity, state.first_timer = mdp.entity_count, mdp.timer_count
    state.end_entity = mdp.entity_count = state.first_entity + environment.entity_count
    state.end_timer = mdp.timer_count = state.first_timer + environment.timers.count
    copy(
        inside(mdp.entities, state.first_entity, mdp.entities),
        environment.entities,
        0,
        environment.entity_count,
    )
    copy(
        inside(mdp.timers, state.first_timer, mdp.timers),
        environment.timers.pending,
        0,
        environment.timers.count,
    )
    put(graph.index, key, index)
    return index


@kernel
def place_state(mdp: MdpWorkspace, state: FullState) -> None:
    """Turn the problem's grid from the root's ground into the state's map, with its entities."""
    cells = mdp.problem.cells
    for index in range(state.first_edit, state.end_edit):
        cells[mdp.edits[index].at] = mdp.edits[index].now
    for index in range(state.first_entity, state.end_entity):
        entity = mdp.entities[index]
        cells[entity.at] = cells[entity.at] & ~CARRIED | entity.tile


@kernel
def remove_state(mdp: MdpWorkspace, state: FullState) -> None:
    """The inverse of `place_state`."""
    cells = mdp.problem.cells
    for index in range(state.first_entity, state.end_entity):
        cells[mdp.entities[index].at] = without_entity(mdp.problem.world, cells[mdp.entities[index].at])
    for index in range(state.first_edit, state.end_edit):
        cells[mdp.edits[index].at] = mdp.edits[index].was


@kernel
def restore_environment(mdp: MdpWorkspace, state: FullState) -> None:
    environment, timers = mdp.environment, mdp.environment.timers
    environment.clock, environment.entity_count = state.clock, state.end_entity - state.first_entity
    timers.count = state.end_timer - state.first_timer
    copy(
        environment.entities,
        inside(mdp.entities, state.first_entity, mdp.entities),
        0,
        environment.entity_count,
    )
    copy(timers.pending, inside(mdp.timers, state.first_timer, mdp.timers), 0, timers.count)
