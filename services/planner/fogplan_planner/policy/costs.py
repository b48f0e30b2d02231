"""For each action, the steps to finish the plan's purpose if that action came first."""

import math

from fogplan_core.belief.purpose import TO_CLOSE, TO_CONFIRM, TO_EXPLORE, TO_USE, TO_WAIT
from fogplan_core.belief.slot import Slot
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import assign, kernel
from fogplan_core.world.actions import COMPASS, FORWARD
from fogplan_core.world.apply import ENDED
from fogplan_core.world.grid import NOWHERE, index_of, place_of
from fogplan_core.world.tables import EVERYTHING, WINS
from fogplan_planner.policy.guard import ALLOWED, refusal
from fogplan_planner.policy.risk import restrict, withheld_by_risks
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import pose_problem
from fogplan_planner.search.pursuit import pursue
from fogplan_planner.search.workspace import FAR, NOT_YET, Workspace
from fogplan_planner.tracking.progress import progress_after
from fogplan_planner.tracking.update import predict, restore


@kernel
def price_actions(w: Workspace, slot: Slot) -> None:
    """Infinite where the guard refuses or no plan is left. None is put below the plan's own length."""
    world, length = slot.setting.world, slot.now.state.aim.length
    for number in range(world.action_count):
        action = world.primitives[number]
        if not length or refusal(slot, w.effect, action) != ALLOWED:
            slot.costs[number] = math.inf
        elif action == slot.now.plan[length - 1]:
            slot.costs[number] = length
        else:
            steps = _steps_after(w, slot, action)
            slot.costs[number] = math.inf if steps == FAR else max(1 + steps, length)


@kernel
def _steps_after(w: Workspace, slot: Slot, action: int) -> int:
    state, effect, aim = slot.now.state, w.trial, slot.now.state.aim
    assign(w.saved_state, state)
    predict(slot, effect, action)
    hand, due = effect.hand, due_of(slot.setting.task, state.progress)
    progress, steps = progress_after(w, slot, effect), aim.length
    if progress & due == due != 0:
        steps = 0
    elif effect.flags & (ENDED | WINS):
        steps = FAR
    elif aim.purpose not in (TO_WAIT, TO_CONFIRM) and (
        effect.edit_count or effect.state != effect.start or action >= COMPASS
    ):
        state.x, state.y = place_of(slot.now.grid, effect.state >> 2)
        state.heading, state.hand, state.tally = effect.state & 3, hand, effect.tally
        state.progress = progress
        steps = _steps_from_here(w, slot)
    restore(slot, effect)
    assign(state, w.saved_state)
    return steps


@kernel
def _steps_from_here(w: Workspace, slot: Slot) -> int:
    state, aim = slot.now.state, slot.now.state.aim
    pose_problem(w, slot)
    restrict(w, slot, EVERYTHING & ~withheld_by_risks(w.task, state.signs) | aim.risked)
    w.loose, w.budget, end = False, slot.setting.budget, index_of(w.grid, aim.end_x, aim.end_y)
    if aim.purpose < TO_EXPLORE or aim.purpose in (TO_CLOSE, TO_USE):
        return w.route.length if relax(w, NOT_YET) and pursue(w, slot.now) else FAR
    if end == NOWHERE:
        return FAR
    relax(w, end * 4 + aim.end_heading)
    return min(w.relaxed.steps[end * 4 + aim.end_heading] + (FORWARD < slot.now.plan[0] < COMPASS), FAR)
