"""Plans that reach a candidate for exploration, or try a tool on a lock."""

import math

from fogplan_core.belief.records import Memory
from fogplan_core.engine.slot import Candidate
from fogplan_core.goal.purpose import TO_EXPLORE, TO_OPEN_AND_LOOK, TO_TRY_TOOL
from fogplan_core.goal.task import ACTED_ON, ANY_ACTION, AT_VIEWPOINT, CHANGED, FLAGGED, PARTNER_TAG
from fogplan_core.kernel import kernel
from fogplan_core.ports import LOOK
from fogplan_core.world.actions import FORWARD, TOGGLE
from fogplan_core.world.grid import (
    AUXILIARY_SUBJECT,
    FAILED_TOOL,
    NO_TOGGLE,
    PARTNER,
    VIEWPOINT,
    VIEWPOINTS,
    front_of,
    index_of,
    place_of,
    traits_of,
)
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import CONTAINER, LOCK, OPAQUE, THING, TOOL
from fogplan_core.world.transition import INTO_FOG
from fogplan_planner.search.problem import origin_of
from fogplan_planner.search.records import ABSENT, UNREACHED, Problem, Search, Solver
from fogplan_planner.search.routes import follow_field
from fogplan_planner.search.solving import add_clause, begin_auxiliary_goal, solve_auxiliary_goal
from fogplan_planner.search.waypoints import facing
from fogplan_planner.slot import Slot


@kernel
def pose_at(problem: Problem, candidate: Candidate) -> int:
    return index_of(problem.grid, candidate.x, candidate.y) * 4 + candidate.heading


@kernel
def best_scored(slot: Slot, passed_over: int) -> int:
    """The best scored candidate whose bit in `passed_over` is not set. NaN is the worst score."""
    best, kept = ABSENT, slot.step_state.kept
    if kept != ABSENT and not passed_over >> kept & 1:
        return kept
    for index in range(slot.candidate_count):
        score = slot.scores[index]
        better = (
            best == ABSENT
            or score > slot.scores[best]
            or (math.isnan(slot.scores[best]) and score > -math.inf)
        )
        best = index if better and not passed_over >> index & 1 else best
    return best


@kernel
def walk_to(search: Search, slot: Slot, index: int) -> bool:
    """Plan for a candidate by following the relaxed field. False if something is really in the way."""
    candidate = slot.candidates[index]
    search.route.purpose = TO_EXPLORE if candidate.kind == LOOK else TO_OPEN_AND_LOOK
    return follow_field(search, slot.turns, pose_at(search.problem, candidate), candidate.kind != LOOK)


@kernel
def visit(solver: Solver, slot: Slot) -> bool:
    """Plan for the best candidate or, if that cannot be reached, for another."""
    count, passed_over = slot.candidate_count, 0
    if not solver.problem.exhaustive:
        for rank in range(count):
            index = best_scored(slot, passed_over)
            if walk_to(solver.search, slot, index) or (
                not rank and _search_for_candidates(solver, slot, index, index + 1)
            ):
                return True
            passed_over |= 1 << index
    return (solver.problem.exhaustive or count > 1) and _search_for_candidates(solver, slot, 0, count)


@kernel
def _search_for_candidates(solver: Solver, slot: Slot, first: int, last: int) -> bool:
    """Search for a plan that reaches any of the candidates from `first` to before `last`."""
    problem = solver.problem
    for index in range(first, last):
        candidate, pose = slot.candidates[index], pose_at(problem, slot.candidates[index])
        cell = problem.cells[pose >> 2]
        if candidate.kind != LOOK:
            problem.cells[front_of(pose, problem.grid.height)] |= AUXILIARY_SUBJECT
            continue
        problem.cells[pose >> 2], problem.things[problem.thing_count] = (
            cell | VIEWPOINT << candidate.heading,
            pose >> 2,
        )
        problem.thing_count += not cell & VIEWPOINTS and not traits_of(problem.world, cell) & THING
    return _look_or_open(solver)


@kernel
def _look_or_open(solver: Solver) -> bool:
    """Search for a plan that reaches a marked viewpoint, or opens a marked thing."""
    begin_auxiliary_goal(
        solver.problem, solver.auxiliary_goal, ANY_ACTION, AT_VIEWPOINT, TO_EXPLORE
    ).target = 0
    add_clause(solver.auxiliary_goal, ANY_ACTION, CHANGED, TO_OPEN_AND_LOOK).loses = OPAQUE | CONTAINER
    return solve_auxiliary_goal(solver)


@kernel
def open_what_is_held(solver: Solver) -> bool:
    """Plan to put down and open the container that is in hand."""
    problem = solver.problem
    if not traits_of(problem.world, problem.start.hand) & CONTAINER or problem.start.hand & NO_TOGGLE:
        return False
    problem.start.hand |= AUXILIARY_SUBJECT
    return _look_or_open(solver)


@kernel
def plan_move_into_fog(solver: Solver) -> bool:
    """Plan for an action whose outcome depends on an unseen cell."""
    begin_auxiliary_goal(
        solver.problem, solver.auxiliary_goal, 1 << FORWARD | 1 << TOGGLE, FLAGGED, TO_EXPLORE
    ).gains = INTO_FOG
    return solve_auxiliary_goal(solver)


@kernel
def try_a_tool(solver: Solver, memory: Memory) -> bool:
    """Plan to try a tool on the nearest lock, although the rules say that it does not open it."""
    problem, relaxation = solver.problem, solver.relaxation
    passed = -1
    for _ in range(problem.thing_count):
        lock, least = ABSENT, UNREACHED << 20
        for index in range(problem.thing_count):
            at = problem.things[index]
            pose = facing(relaxation, at) if traits_of(problem.world, problem.cells[at]) & LOCK else ABSENT
            if pose != ABSENT and passed < relaxation.field.steps[pose] << 20 | at < least:
                lock, least = at, relaxation.field.steps[pose] << 20 | at
        if lock == ABSENT or _try_on(solver, memory, lock):
            return lock != ABSENT
        passed = least
    return False


@kernel
def _try_on(solver: Solver, memory: Memory, lock: int) -> bool:
    """Plan to toggle a lock with any tool that has not been tried on it."""
    problem = solver.problem
    x, y = place_of(problem.grid, lock)
    if tries_at(problem, memory, x, y, TOGGLE) >= MAX_TRIES:
        return False
    for index in range(problem.thing_count):
        at = problem.things[index]
        if traits_of(problem.world, problem.cells[at]) & TOOL:
            tool_x, tool_y = place_of(problem.grid, at)
            tool_x, tool_y = origin_of(memory, tool_x, tool_y)
            problem.cells[at] |= PARTNER * (not was_tried(memory, x, y, tool_x, tool_y))
    if traits_of(problem.world, problem.start.hand) & TOOL and not was_tried(
        memory, x, y, memory.state.hand_origin_x, memory.state.hand_origin_y
    ):
        problem.start.hand |= PARTNER
    problem.cells[lock] = problem.cells[lock] & ~FAILED_TOOL | AUXILIARY_SUBJECT
    clause = begin_auxiliary_goal(problem, solver.auxiliary_goal, 1 << TOGGLE, ACTED_ON, TO_TRY_TOOL)
    clause.partner = clause.carried = PARTNER_TAG
    return solve_auxiliary_goal(solver)


@kernel
def was_tried(memory: Memory, x: int, y: int, tool_x: int, tool_y: int) -> bool:
    """Whether the tool first seen on (tool_x, tool_y) has been tried on the lock at (x, y)."""
    tried = False
    for index in range(memory.state.tried_keys_count):
        record = memory.tried_keys[index]
        tried |= record.x == x and record.y == y and record.origin_x == tool_x and record.origin_y == tool_y
    return tried


@kernel
def tries_at(problem: Problem, memory: Memory, x: int, y: int, action: int) -> int:
    """How often an action has failed on a cell. Each further tool tried on a lock counts once."""
    trials, failures, tools = problem.setting.trials, 0, 0
    for index in range(len(trials)):
        trial = trials[index]
        failures += trial.failures * (trial.x == x and trial.y == y and trial.action == action)
    if action == TOGGLE:
        for index in range(memory.state.tried_keys_count):
            tools += memory.tried_keys[index].x == x and memory.tried_keys[index].y == y
    return failures + max(tools - 1, 0)
