"""Plans for clauses by searches of growing breadth.

An auxiliary goal is one that the planner sets itself, such as reaching a viewpoint or making an experiment.
"""

from fogplan_core.goal.progress import subject_place
from fogplan_core.goal.purpose import TO_EXPERIMENT, TO_PLACE, TO_USE
from fogplan_core.goal.task import (
    ANY_ACTION,
    AROUND,
    AUXILIARY_SUBJECT_TAG,
    CLEARS_WAY,
    MADE,
    PARTNER_TAG,
    PASSED,
    PUT,
    UNDERFOOT,
    Predicate,
    Task,
)
from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP
from fogplan_core.world.geometry import is_chokepoint
from fogplan_core.world.grid import AUXILIARY_SUBJECT, IN_THE_WAY, PARTNER, TILE, VIEWPOINTS, traits_of
from fogplan_core.world.tables import INGREDIENT, PORTABLE, THING
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_core.world.transition import begin_transition
from fogplan_planner.search.astar import find_route
from fogplan_planner.search.records import FOUND, FULL, GAVE_UP, NARROW, WIDE, Problem, Search, Solver
from fogplan_planner.search.relevance import mark_relevant, unmark
from fogplan_planner.search.waypoints import within_reach

ALL_SIDES = 0b1111
_BOTH_CLAUSES = 0b11  # an auxiliary goal has at most two


@kernel
def begin_auxiliary_goal(
    problem: Problem, auxiliary_goal: Task, actions: int, predicate_kind: int, purpose: int
) -> Predicate:
    """Make an auxiliary goal the problem's task, and return its first clause."""
    auxiliary_goal.clause_count, auxiliary_goal.counted, auxiliary_goal.steps_count = 0, 0, False
    auxiliary_goal.spoils = problem.setting.task.spoils
    for tile in range(TILE_COUNT):
        auxiliary_goal.fit[tile] = 0
    problem.task = auxiliary_goal
    return add_clause(auxiliary_goal, actions, predicate_kind, purpose)


@kernel
def add_clause(auxiliary_goal: Task, actions: int, predicate_kind: int, purpose: int) -> Predicate:
    """Add an alternative to an auxiliary goal. It is about the things marked AUXILIARY_SUBJECT."""
    clause = auxiliary_goal.clauses[auxiliary_goal.clause_count]
    auxiliary_goal.clause_count += 1
    clause.actions, clause.predicate_kind, clause.purpose, clause.count, clause.sides = (
        actions,
        predicate_kind,
        purpose,
        1,
        ALL_SIDES,
    )
    clause.loses = clause.gains = clause.flags = clause.partner = clause.carried = clause.needs = (
        clause.apart
    ) = 0
    clause.subject, clause.target, clause.group = AUXILIARY_SUBJECT_TAG, AUXILIARY_SUBJECT_TAG, _BOTH_CLAUSES
    return clause


@kernel
def solve_auxiliary_goal(solver: Solver) -> bool:
    """Solve the auxiliary goal if the relaxed test allows, then take its marks off."""
    problem = solver.problem
    reachable, _ = within_reach(solver.relaxation, _BOTH_CLAUSES)
    found, kept = reachable != 0 and solve(solver, 0, reachable), 0
    for index in range(problem.thing_count):
        at = problem.things[index]
        problem.cells[at] &= ~(AUXILIARY_SUBJECT | PARTNER | VIEWPOINTS)
        problem.things[kept], kept = at, kept + (traits_of(problem.world, problem.cells[at]) & THING != 0)
    problem.task, problem.start.hand, problem.thing_count = (
        problem.setting.task,
        problem.start.hand & ~(AUXILIARY_SUBJECT | PARTNER),
        kept,
    )
    return found


@kernel
def solve(solver: Solver, progress: int, want: int) -> bool:
    """Plan for the clauses `want` or, if the narrow search fails, for a first step towards them."""
    problem = solver.problem
    if problem.exhaustive:
        return _search(solver, progress, want, FULL)
    if (problem.world.has_recipes and _make_a_part(solver, want)) or _search(solver, progress, want, NARROW):
        return True
    # Other experiments are waiting, so none is worth a wide search.
    if solver.reduced_budget or problem.task.clauses[0].purpose == TO_EXPERIMENT:
        return False
    return _clear_the_way(solver, want) or _search(solver, progress, want, WIDE)


@kernel
def _make_a_part(solver: Solver, want: int) -> bool:
    """Plan for one ingredient that can be made now, if several are missing.

    A tree of recipes is too deep for one search.
    """
    problem, relaxation = solver.problem, solver.relaxation
    task, relevant_tiles, missing = problem.task, relaxation.relevant_tiles, 0
    mark_relevant(relaxation, want)
    unmark(problem)
    count_instances(solver)
    begin_auxiliary_goal(
        problem,
        solver.preparatory_goal,
        ANY_ACTION,
        MADE,
        task.clauses[0].purpose if task.clauses[0].purpose == TO_EXPERIMENT else TO_USE,
    )
    solver.preparatory_goal.clauses[0].subject = solver.preparatory_goal.clauses[0].target = PARTNER_TAG
    for index in range(relaxation.product_count):
        tile = relaxation.products[index]
        rule = problem.world.rules[relaxation.operators[relaxation.achiever[tile]].rule]
        if (
            relevant_tiles[tile]
            and not solver.instances[tile]
            and problem.world.traits[rule.tile] & INGREDIENT
        ):
            ready = solver.instances[rule.tile] and solver.instances[max(rule.beside, rule.holding, NOTHING)]
            solver.preparatory_goal.fit[tile], missing = PARTNER_TAG if ready else 0, missing + 1
    found = missing > 1 and _search(solver, 0, 1, NARROW)
    problem.task = task
    return found


@kernel
def count_instances(solver: Solver) -> None:
    """Count the things of each tile, on the map and in hand."""
    problem = solver.problem
    for tile in range(problem.world.tile_count):
        solver.instances[tile] = tile in (problem.start.hand & TILE, NOTHING)
    for index in range(problem.thing_count):
        tile = problem.cells[problem.things[index]] & TILE
        solver.instances[tile] = min(solver.instances[tile] + 1, 255)


@kernel
def _clear_the_way(solver: Solver, want: int) -> bool:
    """Plan to carry an object out of a corridor on the relaxed route.

    That means walking away from the goal, which the heuristic resists.
    """
    problem = solver.problem
    task, blockers = problem.task, 0
    if task.clauses[0].partner == PARTNER_TAG or problem.budget <= 0:
        return False
    mark_relevant(solver.relaxation, want)
    for index in range(problem.thing_count):
        at = problem.things[index]
        if (
            problem.cells[at] & IN_THE_WAY
            and traits_of(problem.world, problem.cells[at]) & PORTABLE
            and is_chokepoint(problem.world, problem.grid, at)
        ):
            problem.cells[at], blockers = problem.cells[at] | PARTNER, blockers + 1
    unmark(problem)
    clause = begin_auxiliary_goal(problem, solver.preparatory_goal, 1 << DROP, PUT, TO_PLACE)
    clause.subject, clause.carried, clause.target, clause.flags = PARTNER_TAG, PARTNER_TAG, 0, CLEARS_WAY
    found = blockers > 0 and _search(solver, 0, 1, NARROW)
    for index in range(problem.thing_count):
        problem.cells[problem.things[index]] &= ~PARTNER
    problem.task = task
    return found


@kernel
def _search(solver: Solver, progress: int, want: int, breadth: int) -> bool:
    """Run one search, with its share of the budget. Returns whether it found a route."""
    problem = solver.problem
    # No one search may starve those that come after it.
    left, reached = problem.budget, solver.relaxation.field.reached
    allowed = left - left // TUNING.reserve_budget_divisor
    if breadth != FULL:
        least = max(TUNING.least_search_nodes, TUNING.least_search_fields * reached)
        effort = (
            TUNING.experiment_effort
            if problem.task.clauses[0].purpose == TO_EXPERIMENT
            else TUNING.narrow_effort
            if breadth == NARROW
            else TUNING.wide_effort
        )
        allowed = min(
            (TUNING.repeated_effort if solver.reduced_budget else effort) * reached,
            max(left // TUNING.pruned_budget_divisor, min(left, least)),
        )
    if allowed <= 0 or problem.stop[0]:
        return False
    ending = find_route(solver.search, progress, want, breadth, allowed)
    solver.gave_up |= ending == GAVE_UP and breadth == FULL
    if ending == FOUND:
        _name_route(solver.search, want)
    return ending == FOUND


@kernel
def _name_route(search: Search, want: int) -> None:
    """Give the route the purpose and subject of the clause that its last interaction meets."""
    problem = search.problem
    route, last = search.route, search.nodes[search.best]
    met, index = last.progress & ~search.nodes[last.parent].progress & want, 0
    for each in range(problem.task.clause_count):
        index = each if (met or want) >> each & 1 else index
    clause = problem.task.clauses[index]
    route.purpose = clause.purpose
    if clause.predicate_kind in (UNDERFOOT, PASSED, AROUND):
        begin_transition(
            problem.grid,
            problem.transition,
            problem.start,
            last.origin if clause.predicate_kind == PASSED else route.end,
        )
        place = subject_place(problem.task, clause, problem.world, problem.grid, problem.transition)
        route.at = route.end >> 2 if place < 0 else place
        route.tile = problem.cells[route.at] & TILE
