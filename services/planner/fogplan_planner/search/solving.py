"""Plans for clauses, and for auxiliary goals, by searches that widen until one ends or the budget does."""

from fogplan_core.belief.purpose import TO_EXPERIMENT, TO_PLACE, TO_USE
from fogplan_core.goal.progress import subject_place
from fogplan_core.goal.task import (
    ANY_ACTION,
    AROUND,
    CLEARS_WAY,
    MADE,
    PARTNER_TAG,
    PASSED,
    PICKED_TAG,
    PUT,
    UNDERFOOT,
    Predicate,
    Task,
)
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DROP
from fogplan_core.world.apply import init_effect
from fogplan_core.world.geometry import is_chokepoint
from fogplan_core.world.grid import IN_THE_WAY, PARTNER, PICKED, TILE, VIEWPOINTS, traits_of
from fogplan_core.world.tables import INGREDIENT, PORTABLE, THING
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.astar import search
from fogplan_planner.search.relevance import mark_relevant, unmark
from fogplan_planner.search.waypoints import within_reach
from fogplan_planner.search.workspace import FOUND, FULL, GAVE_UP, NARROW, WIDE, Workspace

# A quick search may spend this many nodes for each state within reach, and then other options get a turn.
_QUICK, _TRIAL, _REDUCED_EFFORT, _ALWAYS_ALLOWED = (120, 250), 60, 30, 20_000
# A plan of a few interactions fills this many fields, however large the map.
_FIELDS_A_PLAN = 12


@kernel
def begin_auxiliary_goal(
    w: Workspace, auxiliary_goal: Task, actions: int, predicate_kind: int, purpose: int
) -> Predicate:
    """Make an auxiliary goal the task. Its subject is the things marked PICKED, which are to be gone to."""
    auxiliary_goal.clause_count, auxiliary_goal.counted, auxiliary_goal.steps_count = 0, 0, False
    auxiliary_goal.spoils = w.setting.task.spoils
    for tile in range(TILE_COUNT):
        auxiliary_goal.fit[tile] = 0
    w.task = auxiliary_goal
    return add_clause(auxiliary_goal, actions, predicate_kind, purpose)


@kernel
def add_clause(auxiliary_goal: Task, actions: int, predicate_kind: int, purpose: int) -> Predicate:
    """Any one of an auxiliary goal's clauses will do."""
    clause = auxiliary_goal.clauses[auxiliary_goal.clause_count]
    auxiliary_goal.clause_count += 1
    clause.actions, clause.predicate_kind, clause.purpose, clause.count, clause.sides = (
        actions,
        predicate_kind,
        purpose,
        1,
        15,
    )
    clause.loses = clause.gains = clause.flags = clause.partner = clause.carried = clause.needs = (
        clause.apart
    ) = 0
    clause.subject, clause.target, clause.group = PICKED_TAG, PICKED_TAG, 3
    return clause


@kernel
def solve_auxiliary_goal(w: Workspace) -> bool:
    """Solve the auxiliary goal if the relaxed test allows, then take its marks off."""
    whole, _ = within_reach(w, 3)
    found, kept = whole != 0 and solve(w, 0, whole), 0
    for index in range(w.thing_count):
        at = w.things[index]
        w.cells[at] &= ~(PICKED | PARTNER | VIEWPOINTS)
        w.things[kept], kept = at, kept + (traits_of(w.world, w.cells[at]) & THING != 0)
    w.task, w.hand, w.thing_count = w.setting.task, w.hand & ~(PICKED | PARTNER), kept
    return found


@kernel
def solve(w: Workspace, progress: int, want: int) -> bool:
    """A plan for the clauses `want` or, if that is slow in coming, one that clears the way for it."""
    if w.exhaustive:
        return _search(w, progress, want, FULL)
    if (w.world.has_recipes and _make_a_part(w, want)) or _search(w, progress, want, NARROW):
        return True
    # Other experiments are waiting, so none is worth a wide search.
    if w.reduced_budget or w.task.clauses[0].purpose == TO_EXPERIMENT:
        return False
    return _clear_the_way(w, want) or _search(w, progress, want, WIDE)


@kernel
def _make_a_part(w: Workspace, want: int) -> bool:
    """A tree of recipes is too deep for one search, so the product that is nearest to hand comes first."""
    task, r, helps, missing = w.task, w.relaxation, w.search.helps, 0
    mark_relevant(w, want)
    unmark(w)
    count_instances(w)
    begin_auxiliary_goal(
        w,
        w.preparatory_goal,
        ANY_ACTION,
        MADE,
        task.clauses[0].purpose if task.clauses[0].purpose == TO_EXPERIMENT else TO_USE,
    )
    w.preparatory_goal.clauses[0].subject = w.preparatory_goal.clauses[0].target = PARTNER_TAG
    for index in range(r.product_count):
        tile = r.products[index]
        rule = w.world.rules[r.operators[r.achiever[tile]].rule]
        if helps[tile] and not w.instances[tile] and w.world.traits[rule.tile] & INGREDIENT:
            ready = w.instances[rule.tile] and w.instances[max(rule.beside, rule.holding, NOTHING)]
            w.preparatory_goal.fit[tile], missing = PARTNER_TAG if ready else 0, missing + 1
    found = missing > 1 and _search(w, 0, 1, NARROW)
    w.task = task
    return found


@kernel
def count_instances(w: Workspace) -> None:
    for tile in range(w.world.tile_count):
        w.instances[tile] = tile in (w.hand & TILE, NOTHING)
    for index in range(w.thing_count):
        tile = w.cells[w.things[index]] & TILE
        w.instances[tile] = min(w.instances[tile] + 1, 255)


@kernel
def _clear_the_way(w: Workspace, want: int) -> bool:
    """Emptying a corridor means walking away from the goal, which the heuristic resists."""
    task, blockers = w.task, 0
    if task.clauses[0].partner == PARTNER_TAG or w.budget <= 0:
        return False
    mark_relevant(w, want)
    for index in range(w.thing_count):
        at = w.things[index]
        if (
            w.cells[at] & IN_THE_WAY
            and traits_of(w.world, w.cells[at]) & PORTABLE
            and is_chokepoint(w.world, w.grid, at)
        ):
            w.cells[at], blockers = w.cells[at] | PARTNER, blockers + 1
    unmark(w)
    clause = begin_auxiliary_goal(w, w.preparatory_goal, 1 << DROP, PUT, TO_PLACE)
    clause.subject, clause.carried, clause.target, clause.flags = PARTNER_TAG, PARTNER_TAG, 0, CLEARS_WAY
    found = blockers > 0 and _search(w, 0, 1, NARROW)
    for index in range(w.thing_count):
        w.cells[w.things[index]] &= ~PARTNER
    w.task = task
    return found


@kernel
def _search(w: Workspace, progress: int, want: int, breadth: int) -> bool:
    # No one search may starve those that come after it.
    left, reached = w.budget, w.relaxed.reached
    allowed = left - left // 4
    if breadth != FULL:
        least = max(_ALWAYS_ALLOWED, _FIELDS_A_PLAN * reached)
        effort = _TRIAL if w.task.clauses[0].purpose == TO_EXPERIMENT else _QUICK[breadth]
        allowed = min(
            (_REDUCED_EFFORT if w.reduced_budget else effort) * reached, max(left // 12, min(left, least))
        )
    if allowed <= 0 or w.stop[0]:
        return False
    ending = search(w, progress, want, breadth, allowed)
    w.gave_up |= ending == GAVE_UP and breadth == FULL
    if ending == FOUND:
        _name_route(w, want)
    return ending == FOUND


@kernel
def _name_route(w: Workspace, want: int) -> None:
    """Its purpose is that of the clause that its last interaction meets."""
    s, route, last = w.search, w.route, w.search.nodes[w.search.best]
    met, index = last.progress & ~s.nodes[last.parent].progress & want, 0
    for each in range(w.task.clause_count):
        index = each if (met or want) >> each & 1 else index
    clause = w.task.clauses[index]
    route.purpose = clause.purpose
    if clause.predicate_kind in (UNDERFOOT, PASSED, AROUND):
        init_effect(
            w.grid, w.effect, last.origin if clause.predicate_kind == PASSED else route.end, w.hand, w.counter
        )
        place = subject_place(w.task, clause, w.world, w.grid, w.effect)
        route.at = route.end >> 2 if place < 0 else place
        route.tile = w.cells[route.at] & TILE
