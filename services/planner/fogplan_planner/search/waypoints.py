"""The relaxed test: two states that a plan for a clause passes, if the relaxed field has them."""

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
from fogplan_core.world.tables import BUMP, ENTER, IS_EMPTY, LIFT, OPAQUE, WALKABLE, WINS
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.relaxation import allowed_events, cheapest_way, needs_failed_tool
from fogplan_planner.search.workspace import ABSENT, UNREACHED, Workspace


@kernel
def waypoints(w: Workspace, index: int) -> tuple[int, int]:
    """At what has to be fetched, and where the plan ends. Either may be NOWHERE."""
    clause, r = w.task.clauses[index], w.relaxation
    w.search.made_tiles[2 * index] = w.search.made_tiles[2 * index + 1] = ABSENT
    if clause.predicate_kind == FLAGGED:
        state = (
            r.fog_move_state
            if clause.gains != WINS
            else NOWHERE
            if r.winner == ABSENT
            else r.operators[r.winner].site.state
        )
        return state, state
    tag = clause.carried or clause.target
    first = w.start if tags_of(w.task, w.hand) & tag else _nearest(w, index, tag, clause.carried != 0)
    if first == NOWHERE or not (clause.carried and clause.target):
        return first, first
    if clause.predicate_kind != PUT:
        return first, _nearest(w, index, clause.target, False)
    return first, _destination(w, index, first)


@kernel
def within_reach(w: Workspace, due: int) -> tuple[int, int]:
    """Of the clauses `due`: those that pass the relaxed test, and those whose first thing alone does."""
    whole, begun = 0, 0
    for index in range(w.task.clause_count):
        if due >> index & 1:
            first, last = waypoints(w, index)
            whole |= (last != NOWHERE) << index
            begun |= (first != NOWHERE) << index
    return whole, begun & ~whole


@kernel
def is_relaxable(w: Workspace, clause: Predicate) -> bool:
    """Whether failing the relaxed test proves that the clause cannot be met."""
    return w.world.relaxable and (
        not w.world.has_remote_effects or clause.predicate_kind not in (CHANGED, MADE, PUT)
    )


@kernel
def nearer(w: Workspace, best: int, state: int) -> int:
    steps = w.relaxed.steps
    if state == NOWHERE or steps[state] == UNREACHED:
        return best
    return state if best == NOWHERE or steps[state] < steps[best] else best


@kernel
def facing(w: Workspace, at: int) -> int:
    """The nearest state that faces a known cell."""
    best = NOWHERE
    for heading in range(4):
        best = nearer(w, best, (at - ahead(heading, w.grid.height)) * 4 + heading)
    return best


@kernel
def _standing(w: Workspace, at: int, headings: int) -> int:
    best = NOWHERE
    for heading in range(4):
        if headings >> heading & 1:
            best = nearer(w, best, at * 4 + heading)
    return best


@kernel
def can(w: Workspace, cell: Word, events: int) -> bool:
    """Whether the relaxation alters the cell by one of the events."""
    return w.relaxation.alters[cell & TILE] & allowed_events(cell) & events != 0


@kernel
def openings(w: Workspace, cell: Word) -> int:
    """The events that can open a thing. To carry it off counts only if that clears the view."""
    return 0xFF if traits_of(w.world, cell) & OPAQUE else 0xFF & ~(1 << LIFT)


@kernel
def _nearest(w: Workspace, index: int, tag: int, fetched: bool) -> int:
    """The nearest state from which a thing with the tag can be used, or else made."""
    clause, best = w.task.clauses[index], NOWHERE
    for thing in range(w.thing_count if clause.predicate_kind != MADE else 0):
        at = w.things[thing]
        if clause.predicate_kind == AT_VIEWPOINT:
            best = nearer(w, best, _standing(w, at, w.cells[at] // VIEWPOINT))
        elif tags_of(w.task, w.cells[at]) & tag:
            best = nearer(w, best, _approach(w, clause, at, fetched))
    return best if best != NOWHERE else _made(w, index, tag, fetched)


@kernel
def _made(w: Workspace, index: int, tag: int, fetched: bool) -> int:
    r = w.relaxation
    for product in range(r.product_count):
        tile = r.products[product]
        # Another state of a thing that is there already is no new thing.
        is_new = (
            w.world.family[w.world.rules[r.operators[r.achiever[tile]].rule].tile] != w.world.family[tile]
        )
        if is_new and w.task.fit[tile] & tag and (not fetched or r.held[tile].state != ABSENT):
            w.search.made_tiles[2 * index + (not fetched)] = tile
            return r.on_map[tile].state
    return NOWHERE


@kernel
def _approach(w: Workspace, clause: Predicate, at: int, fetched: bool) -> int:
    cell = w.cells[at]
    if fetched:
        moved = 1 << LIFT | (clause.predicate_kind == PUT) << BUMP
        if clause.predicate_kind == TAKEN and not can(w, cell, moved) and can(w, cell, 1 << ENTER):
            return _standing(w, at, 15)
        return facing(w, at) if can(w, cell, moved) else NOWHERE
    entered = (
        clause.actions == 1 << FORWARD
        and traits_of(w.world, cell) & WALKABLE
        and clause.predicate_kind != AROUND
    )
    if clause.predicate_kind in (UNDERFOOT, PASSED) or entered:
        return _standing(w, at, 15)
    if clause.predicate_kind == AROUND:
        best = NOWHERE
        for side in range(4):
            if clause.sides >> side & 1:
                best = nearer(w, best, _standing(w, at - ahead(side, w.grid.height), 15))
        return best
    return facing(w, at) if clause.predicate_kind != CHANGED or _can_open(w, at) else NOWHERE


@kernel
def _can_open(w: Workspace, at: int) -> bool:
    cell = w.cells[at]
    events = w.relaxation.alters[cell & TILE] & allowed_events(cell) & openings(w, cell)
    return events != 0 and not needs_failed_tool(w, at, cheapest_way(w, cell & TILE, events))


@kernel
def _destination(w: Workspace, index: int, first: int) -> int:
    """The nearest state that faces a place to put a thing by its partner: a free one, if there is any."""
    clause, task = w.task.clauses[index], w.task
    in_hand, subjects = tags_of(task, w.hand) & clause.carried != 0, 0
    for thing in range(w.thing_count):
        cell = w.cells[w.things[thing]]
        subjects += tags_of(task, cell) & clause.carried != 0 and can(w, cell, 1 << LIFT | 1 << BUMP)
    # One object cannot be put next to itself.
    carried = front_of(first, w.grid.height) if subjects == 1 and not in_hand else NOWHERE
    free, taken = NOWHERE, NOWHERE
    for thing in range(w.thing_count):
        at = w.things[thing]
        if at == carried or not tags_of(task, w.cells[at]) & clause.target:
            continue
        if can(w, w.cells[at], 1 << LIFT):
            taken = nearer(w, taken, facing(w, at))
        for around in range(9):
            spot = at + (around // 3 - 1) * w.grid.height + around % 3 - 1
            if not _is_spot(clause, around) or w.cells[spot] & NO_DROP:
                continue
            if traits_of(w.world, w.cells[spot]) & IS_EMPTY or spot == carried:
                free = nearer(w, free, facing(w, spot))
            elif (
                w.relaxation.clears[w.cells[spot] & TILE]
                and can(w, w.cells[spot], 0xFF)
                and _may_vanish(w, spot)
            ):
                taken = nearer(w, taken, facing(w, spot))
    last = free if free != NOWHERE else taken
    if last == NOWHERE and tags_of(task, w.hand) & clause.target and (subjects > 0 or not in_hand):
        return first
    return last if last != NOWHERE else _made(w, index, clause.target, False)


@kernel
def _is_spot(clause: Predicate, around: int) -> bool:
    """Of the nine cells about the partner, column by column. From cell 1 the partner lies east."""
    side = (-1, 0, -1, 1, -1, 3, -1, 2, -1)[around]
    return clause.sides >> side & 1 != 0 if side >= 0 else around != 4 and clause.flags & DIAGONAL != 0


@kernel
def _may_vanish(w: Workspace, at: int) -> bool:
    return w.world.underfoot[w.cells[at] & TILE] == NOTHING
