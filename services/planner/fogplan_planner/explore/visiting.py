"""Plans that go and look."""

import math

from fogplan_core.belief.purpose import TO_EXPLORE, TO_OPEN_AND_LOOK, TO_TRY_TOOL
from fogplan_core.belief.slot import Candidate, Memory, Slot
from fogplan_core.goal.task import ACTED_ON, ANY_ACTION, AT_VIEWPOINT, CHANGED, FLAGGED, PARTNER_TAG
from fogplan_core.kernel import kernel
from fogplan_core.ports import LOOK
from fogplan_core.world.actions import FORWARD, TOGGLE
from fogplan_core.world.apply import INTO_FOG
from fogplan_core.world.grid import (
    FAILED_TOOL,
    NO_TOGGLE,
    PARTNER,
    PICKED,
    VIEWPOINT,
    VIEWPOINTS,
    front_of,
    index_of,
    place_of,
    traits_of,
)
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import CONTAINER, LOCK, OPAQUE, THING, TOOL
from fogplan_planner.search.problem import origin_of
from fogplan_planner.search.routes import follow_field
from fogplan_planner.search.solving import add_clause, begin_auxiliary_goal, solve_auxiliary_goal
from fogplan_planner.search.waypoints import facing
from fogplan_planner.search.workspace import ABSENT, UNREACHED, Workspace


@kernel
def state_at(w: Workspace, candidate: Candidate) -> int:
    return index_of(w.grid, candidate.x, candidate.y) * 4 + candidate.heading


@kernel
def best_scored(slot: Slot, passed_over: int) -> int:
    """The first of the best candidates whose bit is not set. A score that is no number is the worst."""
    best, kept = ABSENT, slot.step_state.kept
    if kept != ABSENT and not passed_over >> kept & 1:
        return kept
    for index in range(slot.step_state.candidate_count):
        score = slot.scores[index]
        better = (
            best == ABSENT
            or score > slot.scores[best]
            or (math.isnan(slot.scores[best]) and score > -math.inf)
        )
        best = index if better and not passed_over >> index & 1 else best
    return best


@kernel
def walk_to(w: Workspace, slot: Slot, index: int) -> bool:
    candidate = slot.candidates[index]
    w.route.purpose = TO_EXPLORE if candidate.kind == LOOK else TO_OPEN_AND_LOOK
    return follow_field(w, slot.turns, state_at(w, candidate), candidate.kind != LOOK)


@kernel
def visit(w: Workspace, slot: Slot) -> bool:
    """A plan for the best candidate or, where that proves out of reach, for another."""
    count, passed_over = slot.step_state.candidate_count, 0
    for rank in range(0 if w.exhaustive else count):
        index = best_scored(slot, passed_over)
        if walk_to(w, slot, index) or (not rank and _search_for_candidates(w, slot, index, index + 1)):
            return True
        passed_over |= 1 << index
    return (w.exhaustive or count > 1) and _search_for_candidates(w, slot, 0, count)


@kernel
def _search_for_candidates(w: Workspace, slot: Slot, first: int, last: int) -> bool:
    for index in range(first, last):
        candidate, state = slot.candidates[index], state_at(w, slot.candidates[index])
        cell = w.cells[state >> 2]
        if candidate.kind != LOOK:
            w.cells[front_of(state, w.grid.height)] |= PICKED
            continue
        w.cells[state >> 2], w.things[w.thing_count] = cell | VIEWPOINT << candidate.heading, state >> 2
        w.thing_count += not cell & VIEWPOINTS and not traits_of(w.world, cell) & THING
    return _look_or_open(w)


@kernel
def _look_or_open(w: Workspace) -> bool:
    begin_auxiliary_goal(w, w.auxiliary_goal, ANY_ACTION, AT_VIEWPOINT, TO_EXPLORE).target = 0
    add_clause(w.auxiliary_goal, ANY_ACTION, CHANGED, TO_OPEN_AND_LOOK).loses = OPAQUE | CONTAINER
    return solve_auxiliary_goal(w)


@kernel
def open_what_is_held(w: Workspace) -> bool:
    if not traits_of(w.world, w.hand) & CONTAINER or w.hand & NO_TOGGLE:
        return False
    w.hand |= PICKED
    return _look_or_open(w)


@kernel
def plan_move_into_fog(w: Workspace) -> bool:
    """Slide or jump to where the map does not reach."""
    begin_auxiliary_goal(
        w, w.auxiliary_goal, 1 << FORWARD | 1 << TOGGLE, FLAGGED, TO_EXPLORE
    ).gains = INTO_FOG
    return solve_auxiliary_goal(w)


@kernel
def try_a_tool(w: Workspace, memory: Memory) -> bool:
    """Put a tool to a lock that the rules say it does not fit, or not now. The nearest lock comes first."""
    passed = -1
    for _ in range(w.thing_count):
        lock, least = ABSENT, UNREACHED << 20
        for index in range(w.thing_count):
            at = w.things[index]
            state = facing(w, at) if traits_of(w.world, w.cells[at]) & LOCK else ABSENT
            if state != ABSENT and passed < w.relaxed.steps[state] << 20 | at < least:
                lock, least = at, w.relaxed.steps[state] << 20 | at
        if lock == ABSENT or _try_on(w, memory, lock):
            return lock != ABSENT
        passed = least
    return False


@kernel
def _try_on(w: Workspace, memory: Memory, lock: int) -> bool:
    x, y = place_of(w.grid, lock)
    if tries_at(w, memory, x, y, TOGGLE) >= MAX_TRIES:
        return False
    for index in range(w.thing_count):
        at = w.things[index]
        if traits_of(w.world, w.cells[at]) & TOOL:
            tool_x, tool_y = place_of(w.grid, at)
            tool_x, tool_y = origin_of(memory, tool_x, tool_y)
            w.cells[at] |= PARTNER * (not was_tried(memory, x, y, tool_x, tool_y))
    if traits_of(w.world, w.hand) & TOOL and not was_tried(
        memory, x, y, memory.state.hand_x, memory.state.hand_y
    ):
        w.hand |= PARTNER
    w.cells[lock] = w.cells[lock] & ~FAILED_TOOL | PICKED
    clause = begin_auxiliary_goal(w, w.auxiliary_goal, 1 << TOGGLE, ACTED_ON, TO_TRY_TOOL)
    clause.partner = clause.carried = PARTNER_TAG
    return solve_auxiliary_goal(w)


@kernel
def was_tried(memory: Memory, x: int, y: int, tool_x: int, tool_y: int) -> bool:
    tried = False
    for index in range(memory.state.tried_count):
        record = memory.tried[index]
        tried |= record.x == x and record.y == y and record.origin_x == tool_x and record.origin_y == tool_y
    return tried


@kernel
def tries_at(w: Workspace, memory: Memory, x: int, y: int, action: int) -> int:
    """How often an action has come to nothing on a cell, counting the tools tried on the off chance."""
    trials, failures, tools = w.setting.trials, 0, 0
    for index in range(len(trials)):
        trial = trials[index]
        failures += trial.failures * (trial.x == x and trial.y == y and trial.action == action)
    for index in range(memory.state.tried_count if action == TOGGLE else 0):
        tools += memory.tried[index].x == x and memory.tried[index].y == y
    return failures + max(tools - 1, 0)
