"""Action costs: for each action, the steps that are left if it comes first.

They are counted by rollouts, as far into the mission as the agent can plan. If its plan makes no progress,
as when it explores, they are estimates of the steps to that plan's end.
"""

import math

from fogplan_core.belief.records import pose_of
from fogplan_core.belief.sim_state import load_sim_state
from fogplan_core.goal.purpose import FOR_THE_GOAL, TO_CONFIRM, TO_WAIT
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, FORWARD
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import index_of, traits_of
from fogplan_core.world.tables import UNDESCRIBED
from fogplan_core.world.transition import (
    BLOCKED,
    INTO_FOG,
    Transition,
    begin_transition,
    is_interaction,
    undo,
)
from fogplan_planner.policy.guard import ALLOWED, hazard
from fogplan_planner.policy.rejoining import find_first_leg, rejoin
from fogplan_planner.policy.repair import steps_by_repair
from fogplan_planner.policy.rollouts import (
    begin_rollout,
    roll_out,
    roll_out_advice,
    set_up_rollout_search,
    simulate,
)
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace


@kernel
def price_actions(w: Workspace, slot: Slot) -> None:
    """Write each action's cost into the slot.

    It is infinite if the action may be deadly, is forbidden, or leaves no plan. No action costs less than
    the advised one.
    """
    world, header = slot.setting.world, slot.now.state.plan_header
    least, level = header.length, 0
    if least and header.purpose in FOR_THE_GOAL:
        load_problem(w.problem, slot)
        find_first_leg(w.problem, slot, pose_of(slot.now), w.first_leg)
        roll_out_advice(w, slot)
        if w.rollout.steps_to_level:
            least, level = w.rollout.steps_to_level, w.rollout.level
    for number in range(world.action_count):
        action, steps = world.primitives[number], UNREACHED
        if least and action == slot.now.plan[header.length - 1]:
            steps = least
        elif least and _is_harmless(slot, w.transition, action):
            steps = max(_steps_with(w, slot, action, least, level), least)
        slot.costs[number] = math.inf if steps >= UNREACHED else steps


@kernel
def _is_harmless(slot: Slot, transition: Transition, action: int) -> bool:
    """Whether an action has no hazard, and is no step at a tile that is only assumed to be solid."""
    return hazard(slot, transition, action) == ALLOWED and not (
        transition.flags & BLOCKED and traits_of(slot.setting.world, transition.faced) & UNDESCRIBED
    )


@kernel
def _steps_with(w: Workspace, slot: Slot, action: int, least: int, level: int) -> int:
    """The steps to a `progress_level`, or with 0 to the plan's end, if an unadvised action comes first.

    `least` is the advised action's cost. Returns at least UNREACHED if the action leaves no plan.
    """
    rollout, purpose = w.rollout, slot.now.state.plan_header.purpose
    begin_rollout(w, slot)
    goes_on = simulate(w, action)
    interacts = is_interaction(w.transition)
    if rollout.steps_to_level and rollout.level >= level:
        return 1
    if not goes_on:
        return UNREACHED
    if not (interacts or rollout.steps_to_level) and w.transition.after.pose == pose_of(slot.now):
        return least + 1
    if not level:
        return least + 1 if purpose in (TO_WAIT, TO_CONFIRM) else 1 + _steps_to_plan_end(w, slot, interacts)
    steps = UNREACHED
    if not rollout.slot.step_state.progressed:
        steps = steps_by_repair(w, slot, least, level) if interacts else _steps_by_rejoining(w, slot, least)
    return steps if steps < UNREACHED else _steps_by_search(w, slot, action, level)


@kernel
def _steps_by_rejoining(w: Workspace, slot: Slot, least: int) -> int:
    """The steps if the agent keeps its plan after the rollout's move, or else UNREACHED."""
    twin = w.rollout.slot
    set_up_rollout_search(w, slot)
    # After a step that loses as little as a wrong turn, the agent searches again but seldom does better.
    if not rejoin(w.search, twin, w.first_leg, w.first_leg.moves + 1):
        return UNREACHED
    return 1 + least + twin.now.state.plan_header.length - slot.now.state.plan_header.length


@kernel
def _steps_by_search(w: Workspace, slot: Slot, action: int, level: int) -> int:
    """The steps to a `progress_level` if the agent plans anew after an action, or UNREACHED."""
    rollout = w.rollout
    begin_rollout(w, slot)
    simulate(w, action)
    rollout.slot.now.state.plan_header.length = 0
    # It gets more nodes than the advised action did, so that their limit is not taken for a dead end.
    roll_out(w, slot, level, 3 * slot.setting.budget)
    return rollout.steps_to_level if rollout.level >= level else UNREACHED


@kernel
def _steps_to_plan_end(w: Workspace, slot: Slot, has_interacted: bool) -> int:
    """An estimate, by the relaxed field, of the steps from the rollout's state to the end of the slot's plan.

    That field underestimates the steps to open a lock or move an obstacle, so from the plan's first
    interaction on, its own length is used.
    """
    header, plan = slot.now.state.plan_header, slot.now.plan
    end = index_of(slot.now.grid, header.end_x, header.end_y)
    target, rest = end * 4 + header.end_heading, 1 if FORWARD < plan[0] < COMPASS else 0
    transition, at = w.transition, pose_of(slot.now)
    load_sim_state(slot.now, transition.before)
    for index in range(-1 if has_interacted else header.length - 1, -1, -1):
        begin_transition(slot.now.grid, transition, transition.before, at)
        apply(slot.setting.world, slot.now.grid, transition, plan[index])
        undo(slot.now.grid, transition)
        if is_interaction(transition) or transition.flags & INTO_FOG:
            target, rest = at, index + 1
            break
        at = transition.after.pose
    if target < 0:
        return UNREACHED
    set_up_rollout_search(w, slot)
    relax(w.relaxation, target)
    return w.relaxation.field.steps[target] + rest
