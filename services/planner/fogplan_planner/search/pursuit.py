"""Plans for the goal or, while that is out of reach, for what it is sure to need."""

from fogplan_core.belief.records import Memory
from fogplan_core.goal.purpose import TO_HOLD, TO_USE
from fogplan_core.goal.task import (
    ANY_ACTION,
    AUXILIARY_SUBJECT_TAG,
    COUNT_SHIFT,
    FLAGGED,
    MADE,
    PUT,
    TAKEN,
    TO_CARRY,
    TO_MAKE,
    Predicate,
    Task,
    due_of,
    tags_of,
)
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign, count_ones
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import PICKUP
from fogplan_core.world.grid import AUXILIARY_SUBJECT, NOWHERE, TILE, index_of, place_of
from fogplan_core.world.tables import ANY, IRREVERSIBLE, MAY_BE_IRREVERSIBLE, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.problem import origin_of
from fogplan_planner.search.records import Problem, Relaxation, Solver
from fogplan_planner.search.solving import begin_auxiliary_goal, count_instances, solve, solve_auxiliary_goal
from fogplan_planner.search.waypoints import is_relaxable, within_reach
from fogplan_planner.slot import Slot


@kernel
def pursue(solver: Solver, slot: Slot) -> bool:
    """Plan for as many of the clauses now due as are within reach, or else for a part of one.

    A plan that meets a clause may use what the problem does not bar. One for a part may be irreversible only
    if the slot permits it.
    """
    problem = solver.problem
    memory = slot.now
    goal, progress = problem.task, memory.state.progress
    due = due_of(goal, progress)
    reachable, fetchable = within_reach(solver.relaxation, due)
    if problem.exhaustive:
        for index in range(goal.clause_count):
            reachable |= due & _may_escape_relaxation(problem, goal.clauses[index]) << index
    if goal.counted and reachable:
        limit_count(solver, reachable, progress, TUNING.count_lookahead)
    found = count_ones(reachable) > 1 and solve(solver, progress, reachable)
    for index in range(goal.clause_count):
        found = found or (reachable >> index & 1 != 0 and solve(solver, progress, 1 << index))
    # Long moves and remote effects are relaxed as they are now, so there a failed test proves nothing.
    relaxed_failure_is_proof = problem.world.single_steps and not problem.world.has_remote_effects
    slot.step_state.inconclusive = not (found or problem.exhaustive) and (
        reachable != 0 or not relaxed_failure_is_proof
    )
    slot.step_state.searched_permits = problem.permits
    problem.barred_flags = 0 if slot.step_state.permits & MAY_BE_IRREVERSIBLE else IRREVERSIBLE
    if not found and goal.counted and reachable:
        limit_count(solver, reachable, progress, 1)
        found = solve(solver, progress, reachable)
    problem.task = goal
    for index in range(goal.clause_count):
        if not found and fetchable >> index & 1 and goal.clauses[index].predicate_kind == PUT:
            found = _pick_up_early(solver, memory, goal.clauses[index].carried, 0)
    return found or (
        problem.world.has_recipes and not reachable and not problem.exhaustive and _prepare(solver, memory)
    )


@kernel
def _may_escape_relaxation(problem: Problem, clause: Predicate) -> bool:
    """Whether a plan may exist although the relaxed test fails. It needs a subject that is known or made."""
    if is_relaxable(problem.world, clause):
        return False
    tags = tags_of(problem.task, problem.start.hand)
    for index in range(problem.thing_count):
        tags |= tags_of(problem.task, problem.cells[problem.things[index]])
    return may_have_subject(problem.world, problem.task, clause, tags)


@kernel
def may_have_subject(world: Tables, task: Task, clause: Predicate, tags: int) -> bool:
    """Whether a clause needs no subject, or has one among the things with these tags or a rule's products."""
    for index in range(len(world.rules)):
        rule = world.rules[index]
        for product in (rule.becomes, rule.hand, rule.beside_becomes):
            tags |= 0 if product == ANY else task.fit[product]
    for index in range(len(world.changes)):
        tags |= task.fit[world.changes[index].becomes]
    return clause.predicate_kind == FLAGGED or tags & clause.subject != 0


@kernel
def limit_count(solver: Solver, reachable: int, progress: int, lookahead: int) -> None:
    """Make the task a copy of the goal whose counted clause asks for up to `lookahead` known things."""
    problem = solver.problem
    goal = problem.setting.task
    assign(solver.auxiliary_goal, goal)
    problem.task, counted = solver.auxiliary_goal, progress >> COUNT_SHIFT
    for index in range(goal.clause_count):
        clause, available = solver.auxiliary_goal.clauses[index], 0
        if reachable >> index & 1 and clause.count != 1:
            for thing in range(problem.thing_count):
                available += tags_of(goal, problem.cells[problem.things[thing]]) & clause.subject != 0
            most = counted + min(max(available, 1), lookahead)
            clause.enough = min(most, clause.count) if clause.count else most


@kernel
def _prepare(solver: Solver, memory: Memory) -> bool:
    """Plan to make a part of what the goal needs, or to pick up an ingredient, if that is close by."""
    problem, relaxation = solver.problem, solver.relaxation
    goal, parts = problem.task, 0
    count_instances(solver)
    begin_auxiliary_goal(problem, solver.auxiliary_goal, ANY_ACTION, MADE, TO_USE)
    for index in range(relaxation.product_count):
        tile = relaxation.products[index]
        if (
            goal.uses[tile] & TO_MAKE
            and not solver.instances[tile]
            and relaxation.on_map[tile].steps <= TUNING.preparation_range
        ):
            solver.auxiliary_goal.fit[tile], parts = AUXILIARY_SUBJECT_TAG, parts + 1
    if parts and solve_auxiliary_goal(solver):
        return True
    problem.task = goal
    return problem.start.hand == NOTHING and _pick_up_early(solver, memory, 0, TO_CARRY)


@kernel
def _pick_up_early(solver: Solver, memory: Memory, tag: int, use: int) -> bool:
    """Plan to pick up a thing with a tag, or with a use in a recipe, before its destination is known.

    That saves the way back. A thing that has been moved before is left alone.
    """
    problem = solver.problem
    for index in range(memory.state.moved_count):
        at = index_of(problem.grid, memory.moved[index].x, memory.moved[index].y)
        if at != NOWHERE and tags_of(problem.task, problem.cells[at]) & tag:
            return False
    if tags_of(problem.task, problem.start.hand) & tag:
        return False
    for index in range(problem.thing_count):
        at = problem.things[index]
        wanted = tags_of(problem.task, problem.cells[at]) & tag != 0 or _is_worth_carrying(
            solver.relaxation, memory, at, use
        )
        problem.cells[at] |= AUXILIARY_SUBJECT * wanted
    clause = begin_auxiliary_goal(problem, solver.auxiliary_goal, 1 << PICKUP, TAKEN, TO_HOLD)
    clause.carried, clause.target = AUXILIARY_SUBJECT_TAG, 0
    return solve_auxiliary_goal(solver)


@kernel
def _is_worth_carrying(relaxation: Relaxation, memory: Memory, at: int, use: int) -> bool:
    problem = relaxation.problem
    tile, (x, y) = problem.cells[at] & TILE, place_of(problem.grid, at)
    unmoved = origin_of(memory, x, y) == (x, y)
    return (
        problem.task.uses[tile] & use != 0
        and unmoved
        and relaxation.on_map[tile].steps <= TUNING.preparation_range
    )
