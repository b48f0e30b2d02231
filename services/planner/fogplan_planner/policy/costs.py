"""For each action, the steps to finish the plan's purpose if that action came first."""

import math

from fogplan_core.belief.purpose import TO_CLOSE, TO_CONFIRM, TO_EXPLORE, TO_USE, TO_WAIT
from fogplan_core.belief.slot import Slot, state_of
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import assign, kernel
from fogplan_core.world.actions import COMPASS, DONE, FORWARD
from fogplan_core.world.apply import ENDED, INTO_FOG, Effect, apply, stand, undo
from fogplan_core.world.grid import NOWHERE, index_of, place_of
from fogplan_core.world.tables import COMMITTING, EVERYTHING, WINS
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
    least = _without_done(length, slot.now.plan[0]) or length
    stop, rest = _first_deed(w, slot)
    for number in range(world.action_count):
        action = world.primitives[number]
        if not length or refusal(slot, w.effect, action) != ALLOWED:
            slot.costs[number] = math.inf
        elif action == slot.now.plan[length - 1]:
            slot.costs[number] = least
        else:
            steps = _steps_after(w, slot, action, stop, rest)
            slot.costs[number] = math.inf if steps == FAR else max(1 + steps, least)


@kernel
def _without_done(length: int, last: int) -> int:
    """A closing `done` is left out, since most levels end without it."""
    return length - (last == DONE)


@kernel
def _is_deed(effect: Effect) -> bool:
    return effect.edit_count > 0 or effect.hand != effect.held


@kernel
def _first_deed(w: Workspace, slot: Slot) -> tuple[int, int]:
    """The state in which the plan first changes something, and its steps from there; 0 if it only moves."""
    memory, effect, at = slot.now, w.trial, state_of(slot.now)
    for index in range(memory.state.aim.length - 1, -1, -1):
        stand(memory.grid, effect, at, memory.state.hand, memory.state.tally)
        apply(slot.setting.world, memory.grid, effect, memory.plan[index])
        is_deed = _is_deed(effect) or effect.flags & INTO_FOG != 0
        undo(memory.grid, effect)
        if is_deed:
            return at, index + 1
        at = effect.state
    return at, 0


@kernel
def _steps_after(w: Workspace, slot: Slot, action: int, stop: int, rest: int) -> int:
    state, effect, aim = slot.now.state, w.trial, slot.now.state.aim
    assign(w.saved_state, state)
    predict(slot, effect, action)
    is_deed = _is_deed(effect)
    hand, due = effect.hand, due_of(slot.setting.task, state.progress)
    progress, steps = progress_after(w, slot, effect), _without_done(aim.length, slot.now.plan[0]) or 1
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
        steps = _steps_from_here(w, slot, stop, 0 if is_deed else rest)
    restore(slot, effect)
    assign(state, w.saved_state)
    return steps


@kernel
def _steps_from_here(w: Workspace, slot: Slot, stop: int, rest: int) -> int:
    state, aim = slot.now.state, slot.now.state.aim
    pose_problem(w, slot)
    restrict(w, slot, COMMITTING | EVERYTHING & ~withheld_by_risks(w.task, state.signs) | aim.risked)
    w.loose, w.budget, end = False, slot.setting.budget, index_of(w.grid, aim.end_x, aim.end_y)
    if aim.purpose < TO_EXPLORE or aim.purpose in (TO_CLOSE, TO_USE):
        if not (relax(w, NOT_YET) and pursue(w, slot)):
            return FAR
        return _without_done(w.route.length, w.route.actions[0]) if aim.length > 1 else w.route.length
    if rest:
        # The relaxed field passes a lock or a blocker at a guess, so go by the plan from its first deed on.
        relax(w, stop)
        return min(w.relaxed.steps[stop] + rest, FAR)
    if end == NOWHERE:
        return FAR
    relax(w, end * 4 + aim.end_heading)
    return min(w.relaxed.steps[end * 4 + aim.end_heading] + (FORWARD < slot.now.plan[0] < COMPASS), FAR)
