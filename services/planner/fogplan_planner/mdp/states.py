"""Stores the states of a graph, and finds the node of the state that an outcome leads to.

A pruned graph is a width-based search (Lipovetzky and Geffner, 2012), with the priority by reward of
Shleyfman, Tuisov and Domshlak (2016). Similar states share a bucket, and only the novel ones are kept: the
first of each bucket, and any that has gained more than the others.

| Width | States share a bucket if they differ only in |
|---|---|
| NARROW | where things lie, which prizes are gone, and the time; a short wait is novel too |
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
from fogplan_planner.mdp.records import MAX_PARTS, UNPRUNED, WIDE, FullState, Model

_CENSUS_BITS = (1 << 62) - 1
_ROUNDING = 1e-9


@kernel
def ground_of(world: Tables, cell: Word) -> int:
    """A cell without the entity on it."""
    return cell & ~CARRIED | NOTHING if world.traits[cell & TILE] & MOVES else cell


@kernel
def cell_hash(at: int, cell: Word) -> int:
    return hash_pair(at, cell & (TILE | HANDLED))


@kernel
def begin_graph(model: Model, map_hash: Word, progress: int) -> int:
    """Make the problem's start, with the model's environment, the only node. Returns its key."""
    graph, root = model.graph, model.states[0]
    graph.node_count = graph.choice_count = graph.edge_count = model.expanded = model.solved_nodes = 0
    model.edit_count = model.entity_count = model.timer_count = 0
    graph.has_looks = graph.has_losses = model.has_pruned = model.has_found_prize = False
    clear(graph.index)
    clear(model.buckets)
    assign(root.sim, model.problem.start)
    root.progress, root.map_hash, root.census_hash, root.gained = progress, map_hash, 0, 0
    root.first_edit = root.end_edit = root.last_edit = root.time = 0
    root.ignores_prizes = False
    rest = _canonicalise(model, root)
    _add_node(model, _key_of(root, rest), 0)
    put(model.buckets, _bucket_of(model, root, rest), 0)
    return _key_of(root, rest)


@kernel
def node_after(model: Model, parent: int, progress: int, reward: Double) -> int:
    """The node of the state that the problem's transition has led to.

    If that is left out, the result is MISSING, and `model.rival` is the node that it is similar to.
    """
    graph, before, state = model.graph, model.states[parent], model.states[model.graph.node_count]
    depth, model.rival = graph.nodes[parent].depth + 1, MISSING
    assign(state.sim, model.problem.transition.after)
    state.progress, state.gained = progress, before.gained + reward - max(model.objective.step_reward, 0)
    state.time, state.ignores_prizes = min(before.time + 1, model.forecast.steps), depth > model.prize_depth
    _hash_edits(model, before, state)
    rest = _canonicalise(model, state)
    node = get(graph.index, _key_of(state, rest))
    if node != MISSING:
        return node
    if is_full(model) or not (model.width == UNPRUNED or _enter_bucket(model, state, rest, depth)):
        model.has_pruned = True
        return MISSING
    state.first_edit, state.end_edit = before.first_edit, before.end_edit
    if state.map_hash != before.map_hash:
        _store_edits(model, state)
    return _add_node(model, _key_of(state, rest), depth)


@kernel
def _hash_edits(model: Model, before: FullState, state: FullState) -> None:
    """Give a state the hashes of the map that the problem's transition has left."""
    transition, world = model.problem.transition, model.problem.world
    state.map_hash, state.census_hash, state.last_edit = before.map_hash, before.census_hash, before.last_edit
    for index in range(transition.edit_count):
        change = transition.edits[index]
        was, now = ground_of(world, change.was), ground_of(world, change.now)
        if was != now:
            state.map_hash ^= cell_hash(change.at, was) ^ cell_hash(change.at, now)
            state.last_edit = change.at
            if not (world.dynamics.maximises_return and world.dynamics.is_prize[was & TILE]):
                difference = (hash_pair(0, now & TILE) >> 2) - (hash_pair(0, was & TILE) >> 2)
                state.census_hash = (state.census_hash + difference) & _CENSUS_BITS


@kernel
def _key_of(state: FullState, rest: Word) -> int:
    """A state's identity. `rest` is the hash of all but its map and its time."""
    key = rest ^ (state.census_hash if state.ignores_prizes else state.map_hash)
    return hash_pair(key, state.time) if state.time else key


@kernel
def _bucket_of(model: Model, state: FullState, rest: Word) -> int:
    is_timed = model.width == WIDE or state.time == model.forecast.steps
    return hash_pair(
        rest ^ state.census_hash, state.last_edit * (model.width == WIDE) << 8 | state.time * is_timed
    )


@kernel
def _enter_bucket(model: Model, state: FullState, rest: Word, depth: int) -> bool:
    """Whether the next node's state is novel. If it is its bucket's best, it takes that place."""
    if state.ignores_prizes:
        return True  # its key is as coarse as a bucket
    graph, bucket = model.graph, _bucket_of(model, state, rest)
    model.rival = get(model.buckets, bucket)
    if model.rival == MISSING:
        put(model.buckets, bucket, graph.node_count)
        return True
    rival, node = model.states[model.rival], graph.nodes[model.rival]
    if state.gained > rival.gained + _ROUNDING:
        put(model.buckets, bucket, graph.node_count)
        return True
    slack = TUNING.forecast_steps if model.forecast.is_uncertain else TUNING.waiting_slack
    is_wait = model.width < WIDE and state.time != rival.time and state.map_hash == rival.map_hash
    return is_wait and depth <= node.depth + slack


@kernel
def is_full(model: Model) -> bool:
    parts = max(model.edit_count, model.entity_count, model.timer_count)
    return model.graph.node_count >= model.most_states or parts >= MAX_PARTS


@kernel
def _canonicalise(model: Model, state: FullState) -> int:
    """Remove what cannot affect the future, and order the entities. Returns a hash of all but the map."""
    environment, sim, dynamics = model.environment, state.sim, model.problem.world.dynamics
    sim.pose &= ~3 if model.ignores_heading else -1
    state.clock = environment.clock
    key = hash_pair(sim.pose << 32 | state.progress, sim.paid << 32 | sim.hand & (TILE | HANDLED))
    key = hash_pair(key, state.clock) if state.clock else key
    for index in range(dynamics.counter_count):
        sim.counters[index] = min(sim.counters[index], dynamics.counter_ceiling[index])
        key = hash_pair(key, index << 16 | sim.counters[index]) if sim.counters[index] else key
    entities, spare = environment.entities, model.entities[model.entity_count]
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
def _store_edits(model: Model, state: FullState) -> None:
    """Give a state a list of edits of its own: its parent's, brought up to date with the transition's."""
    transition, world, cells = model.problem.transition, model.problem.world, model.problem.cells
    first, count = model.edit_count, state.end_edit - state.first_edit
    copy(
        inside(model.edits, first, model.edits), inside(model.edits, state.first_edit, model.edits), 0, count
    )
    for index in range(transition.edit_count):
        change, place = transition.edits[index], first
        if ground_of(world, change.was) != ground_of(world, change.now):
            while place < first + count and model.edits[place].at != change.at:
                place += 1
            if place == first + count:
                model.edits[place].at, model.edits[place].was = change.at, ground_of(world, change.was)
                count += 1
            model.edits[place].now = ground_of(world, cells[change.at])
    state.first_edit, state.end_edit, model.edit_count = first, first + count, first + count


@kernel
def _add_node(model: Model, key: Word, depth: int) -> int:
    """Make the next state a node, with the model's environment."""
    graph, environment, index = model.graph, model.environment, model.graph.node_count
    state, node, graph.node_count = model.states[index], graph.nodes[index], index + 1
    node.first_choice, node.end_choice, node.depth = 0, 0, depth
    state.first_entity, state.first_timer = model.entity_count, model.timer_count
    state.end_entity = model.entity_count = state.first_entity + environment.entity_count
    state.end_timer = model.timer_count = state.first_timer + environment.timers.count
    copy(
        inside(model.entities, state.first_entity, model.entities),
        environment.entities,
        0,
        environment.entity_count,
    )
    copy(
        inside(model.timers, state.first_timer, model.timers),
        environment.timers.pending,
        0,
        environment.timers.count,
    )
    put(graph.index, key, index)
    return index


@kernel
def draw_state(model: Model, state: FullState) -> None:
    """Turn the problem's grid from the root's ground into the state's map, with its entities."""
    cells = model.problem.cells
    for index in range(state.first_edit, state.end_edit):
        cells[model.edits[index].at] = model.edits[index].now
    for index in range(state.first_entity, state.end_entity):
        entity = model.entities[index]
        cells[entity.at] = cells[entity.at] & ~CARRIED | entity.tile


@kernel
def erase_state(model: Model, state: FullState) -> None:
    """The inverse of `draw_state`."""
    cells = model.problem.cells
    for index in range(state.first_entity, state.end_entity):
        cells[model.entities[index].at] = ground_of(model.problem.world, cells[model.entities[index].at])
    for index in range(state.first_edit, state.end_edit):
        cells[model.edits[index].at] = model.edits[index].was


@kernel
def restore_environment(model: Model, state: FullState) -> None:
    environment, timers = model.environment, model.environment.timers
    environment.clock, environment.entity_count = state.clock, state.end_entity - state.first_entity
    timers.count = state.end_timer - state.first_timer
    copy(
        environment.entities,
        inside(model.entities, state.first_entity, model.entities),
        0,
        environment.entity_count,
    )
    copy(timers.pending, inside(model.timers, state.first_timer, model.timers), 0, timers.count)
