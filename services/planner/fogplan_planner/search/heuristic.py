"""The A* heuristic, from cell distances that ignore headings.

It follows the relaxed plan, so it is not admissible.
"""

from fogplan_core.goal.task import (
    AROUND,
    AT_VIEWPOINT,
    COUNT_SHIFT,
    FLAGGED,
    IN_FRONT,
    PUT,
    Predicate,
    tags_of,
)
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import IN_THE_WAY, TILE, VIEWPOINTS, front_of, manhattan
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import WINS
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.deliveries import delivery_cost, is_delivery
from fogplan_planner.search.legality import is_passable
from fogplan_planner.search.records import ABSENT, MAX_DISTANCE_SOURCES, UNREACHED, Node, Search
from fogplan_planner.search.relaxation import REMOTE_EFFECT, site_of, tool_of
from fogplan_planner.search.relevance import is_roundabout, way_past

_CUT_OFF = 1 << 12
_MAX_CHAIN_LENGTH, _LONGEST_TOUR = 40, 30


@kernel
def estimate(search: Search, node: Node) -> int:
    """The estimated steps from a node to the goal. The problem's grid must hold the node's cells."""
    problem, relaxation = search.problem, search.relaxation
    at = node.state.pose >> 2
    steps, clearing = _to_clauses(search, node, at), 0
    for index in range(search.notable_count):
        place = search.notable[index]
        if not problem.cells[place] & IN_THE_WAY or is_passable(problem.world, problem.cells[place] & TILE):
            continue
        clearing += TUNING.obstacle_cost
        way = way_past(relaxation, place)
        if way != ABSENT and is_roundabout(relaxation, way):
            fetching, end = _cost_to_achieve(
                search, node, relaxation.ways[way].operator, way & 7 == REMOTE_EFFECT, ABSENT, at
            )
            steps = max(steps, fetching + between(search, place, end) - 2 + _to_clauses(search, node, place))
    return max(steps + clearing, 1)


@kernel
def _to_clauses(search: Search, node: Node, at: int) -> int:
    """A bound on the steps from a cell to meet the unmet clauses.

    It is the least, over the clauses that may come first, of the steps to that one and on to the furthest.
    """
    task, unmet, least = search.problem.task, search.want & ~node.progress, UNREACHED
    for index in range(task.clause_count):
        if unmet >> index & 1 and not task.clauses[index].needs & unmet:
            steps, end = _to_clause(search, node, index, at)
            least = min(least, steps + _to_furthest(search, node, unmet & ~task.clauses[index].group, end))
    return least


@kernel
def _to_furthest(search: Search, node: Node, clauses: int, at: int) -> int:
    """The steps from a cell to the furthest of some clauses, plus one for each other.

    Of alternatives, the nearest counts.
    """
    furthest, count, least = 0, 0, UNREACHED
    for index in range(search.problem.task.clause_count):
        if clauses >> index & 1:
            least = min(least, _to_clause(search, node, index, at)[0])
            if not (clauses & search.problem.task.clauses[index].group) >> index + 1:
                furthest, count, least = max(furthest, least), count + 1, UNREACHED
    return furthest + max(count - 1, 0)


@kernel
def _to_clause(search: Search, node: Node, index: int, at: int) -> tuple[int, int]:
    """The steps from a cell to meet one clause, and the cell where that ends."""
    problem, relaxation = search.problem, search.relaxation
    clause = problem.task.clauses[index]
    if clause.predicate_kind == FLAGGED and clause.gains == WINS and relaxation.winner != ABSENT:
        return _cost_to_achieve(search, node, relaxation.winner, True, ABSENT, at)
    if clause.predicate_kind == FLAGGED:
        place = relaxation.fog_move_pose >> 2
        return (between(search, place, at), place) if relaxation.fog_move_pose != ABSENT else (1, at)
    tag, carries = clause.carried or clause.target, clause.carried != 0 and clause.target != 0
    best = _CUT_OFF, at
    if tags_of(problem.task, node.state.hand) & tag:
        best = _carrying_cost(search, node, index, at, False) if carries else (2, at)
    for entry in range(search.notable_count):
        place = search.notable[entry]
        if tags_of(problem.task, problem.cells[place]) & tag or (
            clause.predicate_kind == AT_VIEWPOINT and problem.cells[place] & VIEWPOINTS
        ):
            steps = between(search, place, at) + _adjustment(clause, node.state.hand)
            if steps < best[0]:
                onward, end = (
                    _carrying_cost(search, node, index, place, True)
                    if carries
                    else _tour(search, node, clause, entry)
                )
                best = (steps + onward, end) if steps + onward < best[0] else best
    made = relaxation.made_tiles[2 * index + (not clause.carried)]
    if best[0] == _CUT_OFF and made != ABSENT:
        steps, place = _cost_to_achieve(search, node, ABSENT, False, made, at)
        onward, end = _carrying_cost(search, node, index, place, True) if carries else (0, place)
        return steps + onward, end
    return best


@kernel
def _adjustment(clause: Predicate, hand: Word) -> int:
    """Steps to add to the distance to a subject: less to face it, more to free the hand or put it down."""
    facing = clause.predicate_kind in (IN_FRONT, AROUND)
    return (
        (clause.carried != 0 and hand != NOTHING)
        + 2 * (clause.predicate_kind == PUT and not clause.target)
        - facing
    )


@kernel
def _carrying_cost(search: Search, node: Node, index: int, place: int, on_map: bool) -> tuple[int, int]:
    """The steps to carry a clause's subject from `place` to its target, and that target's cell."""
    problem = search.problem
    target = problem.task.clauses[index].target
    onward, end = 3 if on_map and tags_of(problem.task, node.state.hand) & target else _CUT_OFF, place
    for entry in range(search.notable_count):
        other = search.notable[entry]
        if other != place and tags_of(problem.task, problem.cells[other]) & target:
            steps = max(between(search, other, place) - 2, 1)
            onward, end = (steps, other) if steps < onward else (onward, end)
    if onward == _CUT_OFF and search.relaxation.made_tiles[2 * index + 1] != ABSENT:
        return _cost_to_achieve(
            search, node, ABSENT, False, search.relaxation.made_tiles[2 * index + 1], place
        )
    return onward, end


@kernel
def _tour(search: Search, node: Node, clause: Predicate, first: int) -> tuple[int, int]:
    """The steps of a nearest-neighbour tour through as many counted things as are needed, and its end."""
    steps, place = 0, search.notable[first]
    search.tour[0] = place
    if clause.count != 1:
        for visited in range(1, min(clause.enough - (node.progress >> COUNT_SHIFT), _LONGEST_TOUR)):
            least, nearest = _CUT_OFF, place
            for entry in range(search.notable_count):
                other = search.notable[entry]
                fresh = tags_of(search.problem.task, search.problem.cells[other]) & clause.subject != 0
                for earlier in range(visited):
                    fresh &= search.tour[earlier] != other
                if fresh and between(search, other, place) < least:
                    least, nearest = between(search, other, place), other
            steps, place, search.tour[visited] = steps + least + 1, nearest, nearest
    return steps, place


@kernel
def _cost_to_achieve(
    search: Search, node: Node, operator: int, site_too: bool, tile: int, at: int
) -> tuple[int, int]:
    """The steps from a cell to collect an operator's preconditions, or else a tile, and the cell where that
    ends.

    What is not on the map is made by its achiever. With `site_too`, the operator's own tile is visited as
    well.
    """
    relaxation = search.relaxation
    steps, hand, size = 0, node.state.hand & TILE, 0
    if tile != ABSENT:
        search.open_needs[0], size = tile, 1
    for _ in range(_MAX_CHAIN_LENGTH):
        if operator != ABSENT:
            rule = search.problem.world.rules[relaxation.operators[operator].rule]
            for needed in (site_of(rule) if site_too else NOTHING, tool_of(rule)):
                search.open_needs[size] = needed
                size += needed > NOTHING
            steps += (
                tool_of(rule) > NOTHING
                and hand != NOTHING
                and hand != tool_of(rule)
                and hand != site_of(rule)
            )
            missing = max(rule.count - node.state.counters[TALLY], 0)
            if search.deliveries.are_needed and (missing or is_delivery(rule)):
                steps += delivery_cost(search, missing + is_delivery(rule))
            elif missing:
                more, at = _closest(search, ABSENT, at)
                steps += more + TUNING.count_cost * missing
        if not size:
            break
        size, operator, site_too = size - 1, ABSENT, True
        more, place = _closest(search, search.open_needs[size], at)
        if search.open_needs[size] == hand:
            hand = NOTHING
        elif more < _CUT_OFF or relaxation.achiever[search.open_needs[size]] == ABSENT:
            steps, at = steps + more, place
        else:
            steps, operator = steps + TUNING.recipe_cost, relaxation.achiever[search.open_needs[size]]
    return steps, at


@kernel
def _closest(search: Search, tile: int, at: int) -> tuple[int, int]:
    """The distance to the nearest such tile, and its cell.

    If `tile` is ABSENT, any that adds to the counter.
    """
    least, nearest = _CUT_OFF, at
    for entry in range(search.notable_count):
        place = search.notable[entry]
        found = search.problem.cells[place] & TILE
        if (found == tile or (tile == ABSENT and search.problem.world.worth[found])) and between(
            search, place, at
        ) < least:
            least, nearest = between(search, place, at), place
    return least, nearest


@kernel
def between(search: Search, source: int, at: int) -> int:
    """The distance between two cells, through those that the relaxed field reaches.

    It is cached by source.
    """
    problem = search.problem
    if not search.source_of[source] and search.source_count < MAX_DISTANCE_SOURCES:
        search.source_count += 1
        search.source_of[source] = search.source_count
        _measure_from(search, source)
    if not search.source_of[source]:
        return manhattan(problem.grid.height, source, at)
    steps = search.distances[(search.source_of[source] - 1) * problem.grid.width * problem.grid.height + at]
    return steps if steps < _CUT_OFF else _CUT_OFF + manhattan(problem.grid.height, source, at)


@kernel
def _measure_from(search: Search, source: int) -> None:
    """Fill the newest row of `distances` by breadth-first search from a cell."""
    problem, relaxation = search.problem, search.relaxation
    count, height, relaxed = (
        problem.grid.width * problem.grid.height,
        problem.grid.height,
        relaxation.field.steps,
    )
    distances, row, queue = search.distances, (search.source_count - 1) * count, search.distance_queue
    for at in range(count):
        distances[row + at] = _CUT_OFF
    distances[row + source], queue[0], taken, queue_size = 0, source, 0, 1
    while taken < queue_size:
        at, taken = queue[taken], taken + 1
        further = distances[row + at] + 1
        for way in range(4 + 2 * relaxation.link_count):
            near = (
                front_of(at * 4 + way, height)
                if way < 4
                else relaxation.links[way - 4 ^ 1]
                if relaxation.links[way - 4] == at
                else at
            )
            if distances[row + near] == _CUT_OFF and further < _CUT_OFF:
                distances[row + near], queue[queue_size] = further, near
                least = min(
                    relaxed[near * 4], relaxed[near * 4 + 1], relaxed[near * 4 + 2], relaxed[near * 4 + 3]
                )
                queue_size += least < UNREACHED or (
                    not problem.world.single_steps and is_passable(problem.world, problem.cells[near] & TILE)
                )
