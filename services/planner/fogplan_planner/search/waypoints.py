"""The relaxed test of a clause: whether the relaxed field reaches the poses that a plan for it must pass."""

from fogplan_core.goal.task import (
    AROUND,
    AT_VIEWPOINT,
    CHANGED,
    DIAGONAL,
    FLAGGED,
    MADE,
    PASSED,
    PUT,
    TAKEN,
    UNDERFOOT,
    Predicate,
    tags_of,
)
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.grid import NO_DROP, NOWHERE, TILE, VIEWPOINT, ahead, front_of, traits_of
from fogplan_core.world.tables import BUMP, ENTER, IS_EMPTY, LIFT, OPAQUE, WALKABLE, WINS, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.records import ABSENT, UNREACHED, Problem, Relaxation
from fogplan_planner.search.relaxation import allowed_events, cheapest_way, needs_failed_tool


@kernel
def waypoints(relaxation: Relaxation, index: int) -> tuple[int, int]:
    """Two poses for a clause: where its subject is fetched, and where a plan ends. Either may be NOWHERE."""
    problem = relaxation.problem
    clause = problem.task.clauses[index]
    relaxation.made_tiles[2 * index] = relaxation.made_tiles[2 * index + 1] = ABSENT
    if clause.predicate_kind == FLAGGED:
        pose = (
            relaxation.fog_move_pose
            if clause.gains != WINS
            else NOWHERE
            if relaxation.winner == ABSENT
            else relaxation.operators[relaxation.winner].site.pose
        )
        return pose, pose
    tag = clause.carried or clause.target
    first = (
        problem.start.pose
        if tags_of(problem.task, problem.start.hand) & tag
        else _nearest(relaxation, index, tag, clause.carried != 0)
    )
    if first == NOWHERE or not (clause.carried and clause.target):
        return first, first
    if clause.predicate_kind != PUT:
        return first, _nearest(relaxation, index, clause.target, False)
    return first, _destination(relaxation, index, first)


@kernel
def within_reach(relaxation: Relaxation, due: int) -> tuple[int, int]:
    """Two sets of the clauses `due`: those that pass the relaxed test, and those of which only the fetching
    does.
    """
    whole, begun = 0, 0
    for index in range(relaxation.problem.task.clause_count):
        if due >> index & 1:
            first, last = waypoints(relaxation, index)
            whole |= (last != NOWHERE) << index
            begun |= (first != NOWHERE) << index
    return whole, begun & ~whole


@kernel
def is_relaxable(world: Tables, clause: Predicate) -> bool:
    """Whether failing the relaxed test proves that the clause cannot be met."""
    return world.relaxable and (
        not world.has_remote_effects or clause.predicate_kind not in (CHANGED, MADE, PUT)
    )


@kernel
def nearer(relaxation: Relaxation, best: int, pose: int) -> int:
    """Whichever of two poses the relaxed field reaches sooner; NOWHERE if it reaches neither."""
    steps = relaxation.field.steps
    if pose == NOWHERE or steps[pose] == UNREACHED:
        return best
    return pose if best == NOWHERE or steps[pose] < steps[best] else best


@kernel
def facing(relaxation: Relaxation, at: int) -> int:
    """The nearest pose that faces a known cell."""
    best = NOWHERE
    for heading in range(4):
        best = nearer(relaxation, best, (at - ahead(heading, relaxation.problem.grid.height)) * 4 + heading)
    return best


@kernel
def _standing(relaxation: Relaxation, at: int, headings: int) -> int:
    """The nearest pose on a cell, with one of the headings whose bit is set."""
    best = NOWHERE
    for heading in range(4):
        if headings >> heading & 1:
            best = nearer(relaxation, best, at * 4 + heading)
    return best


@kernel
def can_alter(relaxation: Relaxation, cell: Word, events: int) -> bool:
    """Whether the relaxation alters the cell by one of the events."""
    return relaxation.alters[cell & TILE] & allowed_events(cell) & events != 0


@kernel
def openings(world: Tables, cell: Word) -> int:
    """The events that can open a thing. Lifting it counts only if it is opaque."""
    return 0xFF if traits_of(world, cell) & OPAQUE else 0xFF & ~(1 << LIFT)


@kernel
def _nearest(relaxation: Relaxation, index: int, tag: int, fetched: bool) -> int:
    """The nearest pose from which a thing with the tag can be used, or else made."""
    problem = relaxation.problem
    clause, best = problem.task.clauses[index], NOWHERE
    if clause.predicate_kind != MADE:
        for thing in range(problem.thing_count):
            at = problem.things[thing]
            if clause.predicate_kind == AT_VIEWPOINT:
                best = nearer(relaxation, best, _standing(relaxation, at, problem.cells[at] // VIEWPOINT))
            elif tags_of(problem.task, problem.cells[at]) & tag:
                best = nearer(relaxation, best, _approach(relaxation, clause, at, fetched))
    return best if best != NOWHERE else _made(relaxation, index, tag, fetched)


@kernel
def _made(relaxation: Relaxation, index: int, tag: int, fetched: bool) -> int:
    """The pose at which a product that fits a tag can be made, or NOWHERE."""
    problem = relaxation.problem
    for product in range(relaxation.product_count):
        tile = relaxation.products[product]
        # Another state of a thing that is there already is no new thing.
        is_new = (
            problem.world.family[
                problem.world.rules[relaxation.operators[relaxation.achiever[tile]].rule].tile
            ]
            != problem.world.family[tile]
        )
        if is_new and problem.task.fit[tile] & tag and (not fetched or relaxation.held[tile].pose != ABSENT):
            relaxation.made_tiles[2 * index + (not fetched)] = tile
            return relaxation.on_map[tile].pose
    return NOWHERE


@kernel
def _approach(relaxation: Relaxation, clause: Predicate, at: int, fetched: bool) -> int:
    """The nearest pose from which a clause can be met on a cell or, if `fetched`, its thing be taken."""
    problem = relaxation.problem
    cell = problem.cells[at]
    if fetched:
        moved = 1 << LIFT | (clause.predicate_kind == PUT) << BUMP
        if (
            clause.predicate_kind == TAKEN
            and not can_alter(relaxation, cell, moved)
            and can_alter(relaxation, cell, 1 << ENTER)
        ):
            return _standing(relaxation, at, 15)
        return facing(relaxation, at) if can_alter(relaxation, cell, moved) else NOWHERE
    entered = (
        clause.actions == 1 << FORWARD
        and traits_of(problem.world, cell) & WALKABLE
        and clause.predicate_kind != AROUND
    )
    if clause.predicate_kind in (UNDERFOOT, PASSED) or entered:
        return _standing(relaxation, at, 15)
    if clause.predicate_kind == AROUND:
        best = NOWHERE
        for side in range(4):
            if clause.sides >> side & 1:
                best = nearer(
                    relaxation, best, _standing(relaxation, at - ahead(side, problem.grid.height), 15)
                )
        return best
    return (
        facing(relaxation, at) if clause.predicate_kind != CHANGED or _can_open(relaxation, at) else NOWHERE
    )


@kernel
def _can_open(relaxation: Relaxation, at: int) -> bool:
    cell = relaxation.problem.cells[at]
    events = relaxation.alters[cell & TILE] & allowed_events(cell) & openings(relaxation.problem.world, cell)
    return events != 0 and not needs_failed_tool(
        relaxation, at, cheapest_way(relaxation, cell & TILE, events)
    )


@kernel
def _destination(relaxation: Relaxation, index: int, first: int) -> int:
    """The nearest pose that faces a cell next to the clause's partner; a free cell if there is one."""
    problem = relaxation.problem
    clause, task = problem.task.clauses[index], problem.task
    in_hand, subjects = tags_of(task, problem.start.hand) & clause.carried != 0, 0
    for thing in range(problem.thing_count):
        cell = problem.cells[problem.things[thing]]
        subjects += tags_of(task, cell) & clause.carried != 0 and can_alter(
            relaxation, cell, 1 << LIFT | 1 << BUMP
        )
    # One object cannot be put next to itself.
    carried = front_of(first, problem.grid.height) if subjects == 1 and not in_hand else NOWHERE
    free, taken = NOWHERE, NOWHERE
    for thing in range(problem.thing_count):
        at = problem.things[thing]
        if at == carried or not tags_of(task, problem.cells[at]) & clause.target:
            continue
        if can_alter(relaxation, problem.cells[at], 1 << LIFT):
            taken = nearer(relaxation, taken, facing(relaxation, at))
        for around in range(9):
            spot = at + (around // 3 - 1) * problem.grid.height + around % 3 - 1
            if not _is_spot(clause, around) or problem.cells[spot] & NO_DROP:
                continue
            if traits_of(problem.world, problem.cells[spot]) & IS_EMPTY or spot == carried:
                free = nearer(relaxation, free, facing(relaxation, spot))
            elif (
                relaxation.clears[problem.cells[spot] & TILE]
                and can_alter(relaxation, problem.cells[spot], 0xFF)
                and _may_vanish(problem, spot)
            ):
                taken = nearer(relaxation, taken, facing(relaxation, spot))
    last = free if free != NOWHERE else taken
    if (
        last == NOWHERE
        and tags_of(task, problem.start.hand) & clause.target
        and (subjects > 0 or not in_hand)
    ):
        return first
    return last if last != NOWHERE else _made(relaxation, index, clause.target, False)


@kernel
def _is_spot(clause: Predicate, around: int) -> bool:
    """Whether the clause allows one of the nine cells around its partner, which are numbered column by
    column.
    """
    side = (-1, 0, -1, 1, -1, 3, -1, 2, -1)[around]
    return clause.sides >> side & 1 != 0 if side >= 0 else around != 4 and clause.flags & DIAGONAL != 0


@kernel
def _may_vanish(problem: Problem, at: int) -> bool:
    """Whether clearing a cell leaves it empty."""
    return problem.world.underfoot[problem.cells[at] & TILE] == NOTHING
