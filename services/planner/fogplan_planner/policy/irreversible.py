"""Plans that finish what an irreversible step would cut off, before that step is taken."""

from fogplan_core.goal.purpose import TO_HOLD, TO_USE
from fogplan_core.goal.task import ANY_ACTION, AUXILIARY_SUBJECT_TAG, CHANGED, TAKEN, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import AUXILIARY_SUBJECT, TILE, traits_of
from fogplan_core.world.tables import IRREVERSIBLE, MAY_BE_IRREVERSIBLE, PORTABLE, WALKABLE
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.pursuit import limit_count, pursue
from fogplan_planner.search.records import ABSENT, Relaxation, Solver
from fogplan_planner.search.relaxation import REMOTE_EFFECT
from fogplan_planner.search.solving import add_clause, begin_auxiliary_goal, solve, solve_auxiliary_goal
from fogplan_planner.search.waypoints import within_reach
from fogplan_planner.slot import Slot

# How much a thing is needed beyond an irreversible step. What need not be carried is dealt with first.
_NO_USE, _MAY_BE_NEEDED, _NEEDED, _NEEDS_NO_HAND = range(4)


@kernel
def pursue_with_lookahead(solver: Solver, slot: Slot) -> bool:
    """Plan for the goal, so that an irreversible step towards one clause does not cut off another.

    Where a rule is irreversible, it first searches for all the unmet clauses at once. Failing that, it plans
    for those now due by reversible steps. If the slot permits irreversible ones, it searches for as many
    clauses as are within reach, and then for those due by any steps.
    """
    problem, task, progress = solver.problem, slot.setting.task, slot.now.state.progress
    permitted, searched = slot.step_state.permits & MAY_BE_IRREVERSIBLE != 0, False
    if problem.world.flags & IRREVERSIBLE and (task.counted or task.clause_count > 1):
        load_problem(problem, slot)
        restrict(problem, slot, problem.permits, True)
        want, met = 0, progress
        reachable = within_reach(solver.relaxation, ~progress)[0] if relax(solver.relaxation, ABSENT) else 0
        for index in range(task.clause_count):
            clause = task.clauses[index]
            if reachable >> index & 1 and not clause.needs & ~met:
                # Unseen cells may hold more of what a clause counts.
                want, met = want | 1 << index, met | clause.group * (permitted or clause.count == 1)
        searched = want != 0 and (permitted or not task.all_clauses & ~met)
        if searched:
            limit_count(solver, want, progress, TUNING.count_lookahead)
            if solve(solver, progress, want):
                return True
        load_problem(problem, slot)
        restrict(problem, slot, problem.permits, False)
        problem.barred_flags |= IRREVERSIBLE * (not permitted)
    found = relax(solver.relaxation, ABSENT) and pursue(solver, slot)
    slot.step_state.inconclusive |= searched and not (found or problem.exhaustive)
    return found


@kernel
def plan_to_collect(solver: Solver, slot: Slot) -> bool:
    """Plan, by reversible steps, to get something that may be needed where only irreversible ones lead.

    It may collect what a rule counts, open a tile from afar, or pick up something more useful than what is in
    hand. The relaxed field must include the irreversible steps.
    """
    problem, relaxation = solver.problem, solver.relaxation
    problem.barred_flags = IRREVERSIBLE
    for need in range(_NEEDS_NO_HAND, _need_for(relaxation, slot, problem.start.hand), -1):
        for index in range(problem.thing_count):
            at = problem.things[index]
            problem.cells[at] |= AUXILIARY_SUBJECT * (_need_for(relaxation, slot, problem.cells[at]) == need)
        goal = solver.auxiliary_goal
        taken = begin_auxiliary_goal(problem, goal, ANY_ACTION, TAKEN, TO_HOLD)
        taken.carried, taken.target = AUXILIARY_SUBJECT_TAG, 0
        if need == _NEEDS_NO_HAND:
            add_clause(goal, ANY_ACTION, CHANGED, TO_USE).gains = WALKABLE
        if solve_auxiliary_goal(solver):
            return True
    return False


@kernel
def _need_for(relaxation: Relaxation, slot: Slot, thing: Word) -> int:
    """How much a thing is needed. A tool is of no use once the only lock known for it has been opened."""
    world, task, tile = slot.setting.world, slot.setting.task, thing & TILE
    need = _MAY_BE_NEEDED if world.prerequisite[tile] else _NO_USE
    if not traits_of(world, thing) & PORTABLE:
        counts, opens_remotely = need and world.worth[tile], relaxation.clears[tile] >> REMOTE_EFFECT
        return _NEEDS_NO_HAND if counts or opens_remotely else _NO_USE
    for index in range(task.clause_count):
        if tags_of(task, thing) & task.clauses[index].carried and not slot.now.state.progress >> index & 1:
            return _NEEDED
    for index in range(len(world.rules)):
        rule = world.rules[index]
        if rule.holding == tile and relaxation.on_map[rule.tile].pose != ABSENT:
            return _NEEDED
        if rule.holding == tile and rule.becomes > NOTHING and relaxation.on_map[rule.becomes].pose != ABSENT:
            need = _NO_USE
    return need
