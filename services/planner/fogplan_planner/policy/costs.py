"""Action costs: for each action, the steps to finish the plan's subgoal if that action came first."""

import math

from fogplan_core.belief.records import pose_of
from fogplan_core.belief.sim_state import load_sim_state
from fogplan_core.goal.purpose import TO_CLOSE, TO_CONFIRM, TO_EXPLORE, TO_USE, TO_WAIT
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.world.actions import COMPASS, DONE, FORWARD
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import NOWHERE, index_of, place_of
from fogplan_core.world.tables import MAY_BE_IRREVERSIBLE, RISK_PERMITS, WINS
from fogplan_core.world.transition import ENDED, INTO_FOG, Transition, begin_transition, undo
from fogplan_planner.policy.guard import ALLOWED, refusal
from fogplan_planner.policy.risk import restrict, withheld_by_risks
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.pursuit import pursue
from fogplan_planner.search.records import ABSENT, UNREACHED, Solver
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.progress import progress_after
from fogplan_planner.tracking.update import predict, restore
from fogplan_planner.workspace import Workspace


@kernel
def price_actions(w: Workspace, slot: Slot) -> None:
    """Write each action's cost into the slot.

    It is infinite if the guard refuses the action, or no plan is left after it. No action costs less than the
    advised one.
    """
    world, length = slot.setting.world, slot.now.state.plan_header.length
    least = _without_done(length, slot.now.plan[0]) or length
    stop, rest = _first_interaction(w, slot)
    for number in range(world.action_count):
        action = world.primitives[number]
        if not length or refusal(slot, w.transition, action) != ALLOWED:
            slot.costs[number] = math.inf
        elif action == slot.now.plan[length - 1]:
            slot.costs[number] = least
        else:
            steps = _steps_after(w, slot, action, stop, rest)
            slot.costs[number] = math.inf if steps == UNREACHED else max(1 + steps, least)


@kernel
def _without_done(length: int, last: int) -> int:
    """A plan's length without a closing `done`, which most levels do not need."""
    return length - (last == DONE)


@kernel
def _is_interaction(transition: Transition) -> bool:
    return transition.edit_count > 0 or transition.after.hand != transition.before.hand


@kernel
def _first_interaction(w: Workspace, slot: Slot) -> tuple[int, int]:
    """The pose in which the plan first changes the world, and the steps from there on; 0 if it only moves."""
    memory, transition, at = slot.now, w.trial, pose_of(slot.now)
    load_sim_state(memory, transition.before)
    for index in range(memory.state.plan_header.length - 1, -1, -1):
        begin_transition(memory.grid, transition, transition.before, at)
        apply(slot.setting.world, memory.grid, transition, memory.plan[index])
        is_interaction = _is_interaction(transition) or transition.flags & INTO_FOG != 0
        undo(memory.grid, transition)
        if is_interaction:
            return at, index + 1
        at = transition.after.pose
    return at, 0


@kernel
def _steps_after(w: Workspace, slot: Slot, action: int, stop: int, rest: int) -> int:
    """The steps that are left after an action, or UNREACHED. `stop` and `rest` are `_first_interaction`'s."""
    state, transition, plan_header = slot.now.state, w.trial, slot.now.state.plan_header
    assign(w.saved_state, state)
    predict(slot, transition, action)
    is_interaction = _is_interaction(transition)
    hand, due = transition.after.hand, due_of(slot.setting.task, state.progress)
    progress, steps = (
        progress_after(w.problem, slot, transition),
        _without_done(plan_header.length, slot.now.plan[0]) or 1,
    )
    if progress & due == due != 0:
        steps = 0
    elif transition.flags & (ENDED | WINS):
        steps = UNREACHED
    elif plan_header.purpose not in (TO_WAIT, TO_CONFIRM) and (
        transition.edit_count or transition.after.pose != transition.before.pose or action >= COMPASS
    ):
        state.x, state.y = place_of(slot.now.grid, transition.after.pose >> 2)
        state.heading, state.hand, state.counter = transition.after.pose & 3, hand, transition.after.counter
        state.progress = progress
        steps = _steps_from_here(w.solver, slot, stop, 0 if is_interaction else rest)
    restore(slot, transition)
    assign(state, w.saved_state)
    return steps


@kernel
def _steps_from_here(solver: Solver, slot: Slot, stop: int, rest: int) -> int:
    """The steps to the plan's subgoal from the belief's pose, by a new search."""
    problem, relaxation, search = solver.problem, solver.relaxation, solver.search
    state, plan_header = slot.now.state, slot.now.state.plan_header
    load_problem(problem, slot)
    restrict(
        problem,
        slot,
        MAY_BE_IRREVERSIBLE
        | RISK_PERMITS & ~withheld_by_risks(problem.task, state.episode_flags)
        | plan_header.risked,
    )
    problem.exhaustive, problem.budget, end = (
        False,
        slot.setting.budget,
        index_of(problem.grid, plan_header.end_x, plan_header.end_y),
    )
    if plan_header.purpose < TO_EXPLORE or plan_header.purpose in (TO_CLOSE, TO_USE):
        if not (relax(relaxation, ABSENT) and pursue(solver, slot)):
            return UNREACHED
        return (
            _without_done(search.route.length, search.route.actions[0])
            if plan_header.length > 1
            else search.route.length
        )
    if rest:
        # The relaxed field only estimates a lock or a blocker, so from there the plan's own length is used.
        relax(relaxation, stop)
        return min(relaxation.field.steps[stop] + rest, UNREACHED)
    if end == NOWHERE:
        return UNREACHED
    relax(relaxation, end * 4 + plan_header.end_heading)
    return min(
        relaxation.field.steps[end * 4 + plan_header.end_heading] + (FORWARD < slot.now.plan[0] < COMPASS),
        UNREACHED,
    )
