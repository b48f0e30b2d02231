"""Steps still to go, from cell distances that ignore headings. Not admissible: it trusts the relaxed plan."""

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
from fogplan_core.world.grid import IN_THE_WAY, TILE, VIEWPOINTS, apart, front_of
from fogplan_core.world.tables import WINS
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.legality import is_passable
from fogplan_planner.search.relaxation import REMOTE_EFFECT, site_of, tool_of
from fogplan_planner.search.relevance import is_roundabout, way_past
from fogplan_planner.search.workspace import ABSENT, SOURCES, UNREACHED, Node, Workspace

_CUT_OFF = 1 << 12
_CLEARING, _MAKING = 2, 4
# Each thing that is still to be counted must outweigh the walk to it, or no search would begin.
_A_COUNT = 8
_MAX_CHAIN_LENGTH, _LONGEST_TOUR = 40, 30


@kernel
def estimate(w: Workspace, node: Node) -> int:
    """For a node whose cells the grid holds."""
    s, at = w.search, node.state >> 2
    steps, clearing = _to_clauses(w, node, at), 0
    for index in range(s.notable_count):
        place = s.notable[index]
        if not w.cells[place] & IN_THE_WAY or is_passable(w, w.cells[place] & TILE):
            continue
        clearing += _CLEARING
        way = way_past(w, place)
        if way != ABSENT and is_roundabout(w, way):
            fetching, end = _cost_to_achieve(
                w, node, w.relaxation.ways[way].operator, way & 7 == REMOTE_EFFECT, ABSENT, at
            )
            steps = max(steps, fetching + between(w, place, end) - 2 + _to_clauses(w, node, place))
    return max(steps + clearing, 1)


@kernel
def _to_clauses(w: Workspace, node: Node, at: int) -> int:
    """The steps to the furthest unmet clause, and one for each other. Of alternatives, the nearest counts."""
    unmet, furthest, clauses, least = w.search.want & ~node.progress, 0, 0, UNREACHED
    for index in range(w.task.clause_count):
        clause = w.task.clauses[index]
        if unmet >> index & 1:
            least = min(least, _to_clause(w, node, index, at))
            if not (unmet & clause.group) >> index + 1:
                furthest, clauses, least = max(furthest, least), clauses + 1, UNREACHED
    return furthest + clauses - 1


@kernel
def _to_clause(w: Workspace, node: Node, index: int, at: int) -> int:
    s, clause = w.search, w.task.clauses[index]
    if clause.predicate_kind == FLAGGED and clause.gains == WINS and w.relaxation.winner != ABSENT:
        return _cost_to_achieve(w, node, w.relaxation.winner, True, ABSENT, at)[0]
    if clause.predicate_kind == FLAGGED:
        return (
            between(w, w.relaxation.fog_move_state >> 2, at) if w.relaxation.fog_move_state != ABSENT else 1
        )
    tag, carries = clause.carried or clause.target, clause.carried != 0 and clause.target != 0
    best = _CUT_OFF
    if tags_of(w.task, node.hand) & tag:
        best = _onward(w, node, index, at, False) if carries else 2
    for entry in range(s.notable_count):
        place = s.notable[entry]
        if tags_of(w.task, w.cells[place]) & tag or (
            clause.predicate_kind == AT_VIEWPOINT and w.cells[place] & VIEWPOINTS
        ):
            steps = between(w, place, at) + _adjustment(clause, node.hand)
            if steps < best:
                steps += _onward(w, node, index, place, True) if carries else _tour(w, node, clause, entry)
                best = min(best, steps)
    made = s.made_tiles[2 * index + (not clause.carried)]
    if best == _CUT_OFF and made != ABSENT:
        steps, end = _cost_to_achieve(w, node, ABSENT, False, made, at)
        return steps + (_onward(w, node, index, end, True) if carries else 0)
    return best


@kernel
def _adjustment(clause: Predicate, hand: Word) -> int:
    """To face a thing is a step less than to reach it; a full hand and a putting down are more."""
    facing = clause.predicate_kind in (IN_FRONT, AROUND)
    return (
        (clause.carried != 0 and hand != NOTHING)
        + 2 * (clause.predicate_kind == PUT and not clause.target)
        - facing
    )


@kernel
def _onward(w: Workspace, node: Node, index: int, place: int, on_map: bool) -> int:
    """From what is carried to where it goes."""
    s, target = w.search, w.task.clauses[index].target
    onward = 3 if on_map and tags_of(w.task, node.hand) & target else _CUT_OFF
    for entry in range(s.notable_count):
        other = s.notable[entry]
        if other != place and tags_of(w.task, w.cells[other]) & target:
            onward = min(onward, max(between(w, other, place) - 2, 1))
    if onward == _CUT_OFF and s.made_tiles[2 * index + 1] != ABSENT:
        return _cost_to_achieve(w, node, ABSENT, False, s.made_tiles[2 * index + 1], place)[0]
    return onward


@kernel
def _tour(w: Workspace, node: Node, clause: Predicate, first: int) -> int:
    """On from one thing that counts to the nearest other, until there are enough."""
    s, steps, place = w.search, 0, w.search.notable[first]
    s.todo[0] = place
    for visited in range(
        1, min(clause.enough - (node.progress >> COUNT_SHIFT), _LONGEST_TOUR) if clause.count != 1 else 0
    ):
        least, nearest = _CUT_OFF, place
        for entry in range(s.notable_count):
            other = s.notable[entry]
            fresh = tags_of(w.task, w.cells[other]) & clause.subject != 0
            for earlier in range(visited):
                fresh &= s.todo[earlier] != other
            if fresh and between(w, other, place) < least:
                least, nearest = between(w, other, place), other
        steps, place, s.todo[visited] = steps + least + 1, nearest, nearest
    return steps


@kernel
def _cost_to_achieve(
    w: Workspace, node: Node, operator: int, site_too: bool, tile: int, at: int
) -> tuple[int, int]:
    """The steps to go round what an operator needs, or to a tile, making what is missing; and the end."""
    s, r, steps, hand, size = w.search, w.relaxation, 0, node.hand & TILE, 0
    if tile != ABSENT:
        s.todo[0], size = tile, 1
    for _ in range(_MAX_CHAIN_LENGTH):
        if operator != ABSENT:
            rule = w.world.rules[r.operators[operator].rule]
            for needed in (site_of(rule) if site_too else NOTHING, tool_of(rule)):
                s.todo[size] = needed
                size += needed > NOTHING
            steps += (
                tool_of(rule) > NOTHING
                and hand != NOTHING
                and hand != tool_of(rule)
                and hand != site_of(rule)
            )
            if rule.count > node.counter:
                more, at = _closest(w, ABSENT, at)
                steps += more + _A_COUNT * (rule.count - node.counter)
        if not size:
            break
        size, operator, site_too = size - 1, ABSENT, True
        more, place = _closest(w, s.todo[size], at)
        if s.todo[size] == hand:
            hand = NOTHING
        elif more < _CUT_OFF or r.achiever[s.todo[size]] == ABSENT:
            steps, at = steps + more, place
        else:
            steps, operator = steps + _MAKING, r.achiever[s.todo[size]]
    return steps, at


@kernel
def _closest(w: Workspace, tile: int, at: int) -> tuple[int, int]:
    """The steps to the nearest such tile, or to any that adds to the tally; and its cell."""
    least, nearest = _CUT_OFF, at
    for entry in range(w.search.notable_count):
        place = w.search.notable[entry]
        found = w.cells[place] & TILE
        if (found == tile or (tile == ABSENT and w.world.worth[found])) and between(w, place, at) < least:
            least, nearest = between(w, place, at), place
    return least, nearest


@kernel
def between(w: Workspace, source: int, at: int) -> int:
    """Through the cells that the relaxed field reaches. Each source's distances are found once."""
    s = w.search
    if not s.source_of[source] and s.source_count < SOURCES:
        s.source_count += 1
        s.source_of[source] = s.source_count
        _measure_from(w, source)
    if not s.source_of[source]:
        return apart(w.grid.height, source, at)
    steps = s.distances[(s.source_of[source] - 1) * w.grid.width * w.grid.height + at]
    return steps if steps < _CUT_OFF else _CUT_OFF + apart(w.grid.height, source, at)


@kernel
def _measure_from(w: Workspace, source: int) -> None:
    count, height, r, relaxed = w.grid.width * w.grid.height, w.grid.height, w.relaxation, w.relaxed.steps
    distances, row, queue = w.search.distances, (w.search.source_count - 1) * count, w.queue
    for at in range(count):
        distances[row + at] = _CUT_OFF
    distances[row + source], queue[0], taken, queue_size = 0, source, 0, 1
    while taken < queue_size:
        at, taken = queue[taken], taken + 1
        further = distances[row + at] + 1
        for way in range(4 + 2 * r.link_count):
            near = (
                front_of(at * 4 + way, height)
                if way < 4
                else r.links[way - 4 ^ 1]
                if r.links[way - 4] == at
                else at
            )
            if distances[row + near] == _CUT_OFF and further < _CUT_OFF:
                distances[row + near], queue[queue_size] = further, near
                least = min(
                    relaxed[near * 4], relaxed[near * 4 + 1], relaxed[near * 4 + 2], relaxed[near * 4 + 3]
                )
                queue_size += least < UNREACHED or (
                    not w.world.single_steps and is_passable(w, w.cells[near] & TILE)
                )
