"""Chains back from the clauses through the relaxation, and marks what a plan for them is likely to need."""

from fogplan_core.goal.task import ACTED_ON, CHANGED, FLAGGED, PUT, TAKEN, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.world.grid import IN_THE_WAY, NOWHERE, RELEVANT, TILE, front_of, traits_of
from fogplan_core.world.tables import TRANSIENT, WINS
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.legality import is_passable
from fogplan_planner.search.relaxation import REMOTE_EFFECT, allowed_events, cheapest_way, site_of, tool_of
from fogplan_planner.search.waypoints import openings, waypoints
from fogplan_planner.search.workspace import ABSENT, UNREACHED, Workspace

# Needs wait on a stack: a state to get to as itself, and a tile to have as its complement.
_MOST_NEEDS = 1 << 16


@kernel
def mark_relevant(w: Workspace, want: int) -> None:
    """Mark the clauses' things, what stands on the relaxed routes to them, and what clears that."""
    for tile in range(TILE_COUNT):
        w.search.helps[tile] = False
    w.queue_size = 0
    for index in range(w.task.clause_count):
        if want >> index & 1:
            _mark_clause(w, index)
    while w.queue_size:
        w.queue_size -= 1
        if w.queue[w.queue_size] >= 0:
            _mark_route(w, w.queue[w.queue_size])
        else:
            _mark_tile(w, ~w.queue[w.queue_size])


@kernel
def unmark(w: Workspace) -> None:
    for index in range(w.thing_count):
        w.cells[w.things[index]] &= ~(RELEVANT | IN_THE_WAY)
    w.hand &= ~RELEVANT


@kernel
def way_past(w: Workspace, at: int) -> int:
    """The way that clears a cell or, failing that, the one that opens it."""
    r, cell = w.relaxation, w.cells[at]
    events = r.clears[cell & TILE] & allowed_events(cell)
    return cheapest_way(
        w, cell & TILE, events or r.alters[cell & TILE] & allowed_events(cell) & openings(w, cell)
    )


@kernel
def is_roundabout(w: Workspace, way: int) -> bool:
    """Whether a way takes more than an action on the spot."""
    rule = w.world.rules[w.relaxation.operators[w.relaxation.ways[way].operator].rule]
    return (
        way & 7 == REMOTE_EFFECT
        or tool_of(rule) > NOTHING
        or rule.count > 0
        or w.relaxation.ways[way].then != ABSENT
    )


@kernel
def _need(w: Workspace, need: int) -> None:
    w.queue[w.queue_size] = need
    w.queue_size += w.queue_size < _MOST_NEEDS


@kernel
def _mark_clause(w: Workspace, index: int) -> None:
    clause, (first, last) = w.task.clauses[index], waypoints(w, index)
    if last == NOWHERE:
        return
    _need(w, first)
    _need(w, last)
    for which in range(2):
        if w.search.made_tiles[2 * index + which] != ABSENT:
            _need(w, ~w.search.made_tiles[2 * index + which])
    if clause.predicate_kind == FLAGGED and clause.gains == WINS:
        _need_operator(w, w.relaxation.winner, True)
    used = clause.carried | (clause.target if clause.predicate_kind in (CHANGED, ACTED_ON) else 0)
    for thing in range(w.thing_count if used else 0):
        if tags_of(w.task, w.cells[w.things[thing]]) & used:
            w.cells[w.things[thing]] |= RELEVANT
    if tags_of(w.task, w.hand) & (used | clause.subject):
        w.hand |= RELEVANT
    faced = front_of(last, w.grid.height)
    if (
        clause.predicate_kind == PUT
        and w.cells[faced] & TILE != NOTHING
        and traits_of(w.world, w.cells[faced]) & TRANSIENT
    ):
        w.cells[faced] |= RELEVANT
    elif clause.predicate_kind in (CHANGED, TAKEN) and tags_of(w.task, w.cells[faced]) & clause.subject:
        way = way_past(w, faced)
        if way != ABSENT and is_roundabout(w, way):
            _mark_obstacle(w, faced)


@kernel
def _mark_route(w: Workspace, state: int) -> None:
    while state >> 2 != w.start >> 2 and w.relaxed.steps[state] < UNREACHED:
        if not is_passable(w, w.cells[state >> 2] & TILE):
            _mark_obstacle(w, state >> 2)
        state = w.relaxed.predecessor[state]


@kernel
def _mark_obstacle(w: Workspace, at: int) -> None:
    way = ABSENT if w.cells[at] & IN_THE_WAY else way_past(w, at)
    w.cells[at] |= RELEVANT | IN_THE_WAY
    while way != ABSENT:
        _need_operator(w, w.relaxation.ways[way].operator, way & 7 == REMOTE_EFFECT)
        way = w.relaxation.ways[way].then
        if way != ABSENT:
            w.search.helps[way >> 3] = True


@kernel
def _need_operator(w: Workspace, index: int, site_too: bool) -> None:
    rule = w.world.rules[w.relaxation.operators[index].rule]
    for tile in (tool_of(rule), site_of(rule) if site_too else NOTHING):
        if tile > NOTHING:
            _need(w, ~tile)
    for tile in range(w.world.tile_count if rule.count > w.counter else 0):
        if w.world.worth[tile]:
            _need(w, ~tile)


@kernel
def _mark_tile(w: Workspace, tile: int) -> None:
    r = w.relaxation
    if w.search.helps[tile] or r.on_map[tile].state == ABSENT:
        return
    w.search.helps[tile] = True
    if r.achiever[tile] != ABSENT:
        _need_operator(w, r.achiever[tile], True)
    _need(w, r.held[tile].state if r.held[tile].state != ABSENT else r.on_map[tile].state)
