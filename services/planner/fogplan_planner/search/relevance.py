"""Extracts a relaxed plan by backward chaining, and marks the things and tiles that it uses."""

from fogplan_core.goal.task import ACTED_ON, CHANGED, FLAGGED, PUT, TAKEN, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.world.grid import IN_THE_WAY, NOWHERE, RELEVANT, TILE, front_of, traits_of
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import TRANSIENT, WINS
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.legality import is_passable
from fogplan_planner.search.records import ABSENT, MAX_NEEDS, UNREACHED, Problem, Relaxation
from fogplan_planner.search.relaxation import REMOTE_EFFECT, allowed_events, cheapest_way, site_of, tool_of
from fogplan_planner.search.waypoints import openings, waypoints


@kernel
def mark_relevant(relaxation: Relaxation, want: int) -> None:
    """Mark the clauses' things, the obstacles on the relaxed routes to them, and whatever clears those."""
    for tile in range(TILE_COUNT):
        relaxation.relevant_tiles[tile] = False
    relaxation.need_count = 0
    for index in range(relaxation.problem.task.clause_count):
        if want >> index & 1:
            _mark_clause(relaxation, index)
    while relaxation.need_count:
        relaxation.need_count -= 1
        if relaxation.needs[relaxation.need_count] >= 0:
            _mark_route(relaxation, relaxation.needs[relaxation.need_count])
        else:
            _mark_tile(relaxation, ~relaxation.needs[relaxation.need_count])


@kernel
def unmark(problem: Problem) -> None:
    """Remove the marks of `mark_relevant`."""
    for index in range(problem.thing_count):
        problem.cells[problem.things[index]] &= ~(RELEVANT | IN_THE_WAY)
    problem.start.hand &= ~RELEVANT


@kernel
def way_past(relaxation: Relaxation, at: int) -> int:
    """The way that clears a cell or, failing that, opens it; or ABSENT."""
    cell = relaxation.problem.cells[at]
    events = relaxation.clears[cell & TILE] & allowed_events(cell)
    return cheapest_way(
        relaxation,
        cell & TILE,
        events
        or relaxation.alters[cell & TILE] & allowed_events(cell) & openings(relaxation.problem.world, cell),
    )


@kernel
def is_roundabout(relaxation: Relaxation, way: int) -> bool:
    """Whether a way needs more than one action at the cell: a tool, a count, or a rule elsewhere."""
    rule = relaxation.problem.world.rules[relaxation.operators[relaxation.ways[way].operator].rule]
    return (
        way & 7 == REMOTE_EFFECT
        or tool_of(rule) > NOTHING
        or rule.count > 0
        or relaxation.ways[way].then != ABSENT
    )


@kernel
def _need(relaxation: Relaxation, need: int) -> None:
    """Push a pose to reach, or a complemented tile to obtain."""
    relaxation.needs[relaxation.need_count] = need
    relaxation.need_count += relaxation.need_count < MAX_NEEDS


@kernel
def _mark_clause(relaxation: Relaxation, index: int) -> None:
    problem = relaxation.problem
    clause, (first, last) = problem.task.clauses[index], waypoints(relaxation, index)
    if last == NOWHERE:
        return
    _need(relaxation, first)
    _need(relaxation, last)
    for which in range(2):
        if relaxation.made_tiles[2 * index + which] != ABSENT:
            _need(relaxation, ~relaxation.made_tiles[2 * index + which])
    if clause.predicate_kind == FLAGGED and clause.gains == WINS:
        _need_operator(relaxation, relaxation.winner, True)
    used = clause.carried | (clause.target if clause.predicate_kind in (CHANGED, ACTED_ON) else 0)
    if used:
        for thing in range(problem.thing_count):
            if tags_of(problem.task, problem.cells[problem.things[thing]]) & used:
                problem.cells[problem.things[thing]] |= RELEVANT
    if tags_of(problem.task, problem.start.hand) & (used | clause.subject):
        problem.start.hand |= RELEVANT
    faced = front_of(last, problem.grid.height)
    if (
        clause.predicate_kind == PUT
        and problem.cells[faced] & TILE != NOTHING
        and traits_of(problem.world, problem.cells[faced]) & TRANSIENT
    ):
        problem.cells[faced] |= RELEVANT
    elif (
        clause.predicate_kind in (CHANGED, TAKEN)
        and tags_of(problem.task, problem.cells[faced]) & clause.subject
    ):
        way = way_past(relaxation, faced)
        if way != ABSENT and is_roundabout(relaxation, way):
            _mark_obstacle(relaxation, faced)


@kernel
def _mark_route(relaxation: Relaxation, pose: int) -> None:
    """Mark the obstacles on the relaxed route to a pose."""
    problem = relaxation.problem
    while pose >> 2 != problem.start.pose >> 2 and relaxation.field.steps[pose] < UNREACHED:
        if not is_passable(problem.world, problem.cells[pose >> 2] & TILE):
            _mark_obstacle(relaxation, pose >> 2)
        pose = relaxation.field.predecessor[pose]


@kernel
def _mark_obstacle(relaxation: Relaxation, at: int) -> None:
    way = ABSENT if relaxation.problem.cells[at] & IN_THE_WAY else way_past(relaxation, at)
    relaxation.problem.cells[at] |= RELEVANT | IN_THE_WAY
    while way != ABSENT:
        _need_operator(relaxation, relaxation.ways[way].operator, way & 7 == REMOTE_EFFECT)
        way = relaxation.ways[way].then
        if way != ABSENT:
            relaxation.relevant_tiles[way >> 3] = True


@kernel
def _need_operator(relaxation: Relaxation, index: int, site_too: bool) -> None:
    """Push an operator's preconditions."""
    problem = relaxation.problem
    rule = problem.world.rules[relaxation.operators[index].rule]
    for tile in (tool_of(rule), site_of(rule) if site_too else NOTHING):
        if tile > NOTHING:
            _need(relaxation, ~tile)
    if rule.count > problem.start.counters[TALLY]:
        for tile in range(problem.world.tile_count):
            if problem.world.worth[tile]:
                _need(relaxation, ~tile)


@kernel
def _mark_tile(relaxation: Relaxation, tile: int) -> None:
    """Mark a tile as relevant, and push what it takes to obtain one."""
    if relaxation.relevant_tiles[tile] or relaxation.on_map[tile].pose == ABSENT:
        return
    relaxation.relevant_tiles[tile] = True
    if relaxation.achiever[tile] != ABSENT:
        _need_operator(relaxation, relaxation.achiever[tile], True)
    _need(
        relaxation,
        relaxation.held[tile].pose if relaxation.held[tile].pose != ABSENT else relaxation.on_map[tile].pose,
    )
