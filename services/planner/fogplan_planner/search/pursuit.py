"""Plans for the goal or, while that is out of reach, for what it is sure to need."""

from fogplan_core.belief.purpose import TO_HOLD, TO_USE
from fogplan_core.belief.slot import Memory, Slot
from fogplan_core.goal.task import (
    ANY_ACTION,
    COUNT_SHIFT,
    FLAGGED,
    MADE,
    PICKED_TAG,
    PUT,
    TAKEN,
    TO_CARRY,
    TO_MAKE,
    Predicate,
    due_of,
    tags_of,
)
from fogplan_core.kernel import assign, count_ones, kernel
from fogplan_core.world.actions import PICKUP
from fogplan_core.world.grid import NOWHERE, PICKED, TILE, index_of, place_of
from fogplan_core.world.tables import ANY, COMMITTING, IRREVERSIBLE
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.problem import origin_of
from fogplan_planner.search.solving import begin_auxiliary_goal, count_instances, solve, solve_auxiliary_goal
from fogplan_planner.search.waypoints import is_relaxable, within_reach
from fogplan_planner.search.workspace import Workspace

# Of things to be counted, this many are planned for at once.
_LOOKAHEAD = 8
# Steps within which a part is made, or an ingredient picked up, before exploring on.
_CLOSE_BY = 14


@kernel
def pursue(w: Workspace, slot: Slot) -> bool:
    """Plan for as many of the clauses now due as are within reach, or else for a part of one.

    A plan that meets a clause may be irreversible. One for a part may be so only if the slot permits it.
    """
    memory = slot.now
    goal, progress = w.task, memory.state.progress
    due = due_of(goal, progress)
    whole, begun = within_reach(w, due)
    for index in range(goal.clause_count if w.exhaustive else 0):
        whole |= due & _may_escape_relaxation(w, goal.clauses[index]) << index
    if goal.counted and whole:
        _count_on(w, whole, progress, _LOOKAHEAD)
    found = count_ones(whole) > 1 and solve(w, progress, whole)
    for index in range(goal.clause_count):
        found = found or (whole >> index & 1 != 0 and solve(w, progress, 1 << index))
    is_relaxation_tight = w.world.single_steps and not w.world.has_remote_effects
    slot.step_state.inconclusive = not (found or w.exhaustive) and (whole != 0 or not is_relaxation_tight)
    slot.step_state.searched_permits = w.permits
    w.barred_flags = 0 if slot.step_state.permits & COMMITTING else IRREVERSIBLE
    if not found and goal.counted and whole:
        _count_on(w, whole, progress, 1)
        found = solve(w, progress, whole)
    w.task = goal
    for index in range(goal.clause_count):
        if not found and begun >> index & 1 and goal.clauses[index].predicate_kind == PUT:
            found = _pick_up_early(w, memory, goal.clauses[index].carried, 0)
    return found or (w.world.has_recipes and not whole and not w.exhaustive and _prepare(w, memory))


@kernel
def _may_escape_relaxation(w: Workspace, clause: Predicate) -> bool:
    """Whether a plan may exist although the relaxed test fails. It needs a subject that is known or made."""
    if is_relaxable(w, clause):
        return False
    tags = tags_of(w.task, w.hand)
    for index in range(w.thing_count):
        tags |= tags_of(w.task, w.cells[w.things[index]])
    for index in range(len(w.world.rules)):
        rule = w.world.rules[index]
        for product in (rule.becomes, rule.hand, rule.beside_becomes):
            tags |= 0 if product == ANY else w.task.fit[product]
    for index in range(len(w.world.changes)):
        tags |= w.task.fit[w.world.changes[index].becomes]
    return clause.predicate_kind == FLAGGED or tags & clause.subject != 0


@kernel
def _count_on(w: Workspace, whole: int, progress: int, lookahead: int) -> None:
    """Aim the clause that counts at the next few things that are known."""
    goal = w.setting.task
    assign(w.auxiliary_goal, goal)
    w.task, counted = w.auxiliary_goal, progress >> COUNT_SHIFT
    for index in range(goal.clause_count):
        clause, available = w.auxiliary_goal.clauses[index], 0
        if whole >> index & 1 and clause.count != 1:
            for thing in range(w.thing_count):
                available += tags_of(goal, w.cells[w.things[thing]]) & clause.subject != 0
            most = counted + min(max(available, 1), lookahead)
            clause.enough = min(most, clause.count) if clause.count else most


@kernel
def _prepare(w: Workspace, memory: Memory) -> bool:
    """Make a part of what the goal needs, or pick up an ingredient, while it is close by."""
    goal, r, parts = w.task, w.relaxation, 0
    count_instances(w)
    begin_auxiliary_goal(w, w.auxiliary_goal, ANY_ACTION, MADE, TO_USE)
    for index in range(r.product_count):
        tile = r.products[index]
        if goal.uses[tile] & TO_MAKE and not w.instances[tile] and r.on_map[tile].steps <= _CLOSE_BY:
            w.auxiliary_goal.fit[tile], parts = PICKED_TAG, parts + 1
    if parts and solve_auxiliary_goal(w):
        return True
    w.task = goal
    return w.hand == NOTHING and _pick_up_early(w, memory, 0, TO_CARRY)


@kernel
def _pick_up_early(w: Workspace, memory: Memory, tag: int, use: int) -> bool:
    """Pick up what is to be placed before looking for where, which saves the way back. Only once."""
    for index in range(memory.state.moved_count):
        at = index_of(w.grid, memory.moved[index].x, memory.moved[index].y)
        if at != NOWHERE and tags_of(w.task, w.cells[at]) & tag:
            return False
    if tags_of(w.task, w.hand) & tag:
        return False
    for index in range(w.thing_count):
        at = w.things[index]
        wanted = tags_of(w.task, w.cells[at]) & tag != 0 or _is_worth_carrying(w, memory, at, use)
        w.cells[at] |= PICKED * wanted
    clause = begin_auxiliary_goal(w, w.auxiliary_goal, 1 << PICKUP, TAKEN, TO_HOLD)
    clause.carried, clause.target = PICKED_TAG, 0
    return solve_auxiliary_goal(w)


@kernel
def _is_worth_carrying(w: Workspace, memory: Memory, at: int, use: int) -> bool:
    tile, (x, y) = w.cells[at] & TILE, place_of(w.grid, at)
    unmoved = origin_of(memory, x, y) == (x, y)
    return w.task.uses[tile] & use != 0 and unmoved and w.relaxation.on_map[tile].steps <= _CLOSE_BY
