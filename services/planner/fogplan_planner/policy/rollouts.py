"""Rollouts: simulations of the agent's own next steps, on a copy of its belief."""

from fogplan_core.engine.storage import copy_memory
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT
from fogplan_core.inputs import WON
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import copy, count_ones
from fogplan_core.limits import MAX_CELLS, MAX_COUNT
from fogplan_core.world.actions import DONE
from fogplan_core.world.episode_flags import OWES_DONE
from fogplan_core.world.state import hash_pair, hash_state
from fogplan_core.world.tables import ANY, LOSES, MAY_BE_IRREVERSIBLE, RISK_PERMITS, WINS
from fogplan_core.world.transition import ENDED, INTO_FOG
from fogplan_planner.policy.plans import adopt_route, say_done
from fogplan_planner.policy.risk import withheld_by_risks
from fogplan_planner.policy.strategies import pursue_goal, set_up_search
from fogplan_planner.search.records import UNREACHED, Problem
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.progress import track_goal
from fogplan_planner.tracking.update import apply_move, dead_reckon, predict
from fogplan_planner.workspace import Workspace


@kernel
def progress_level(progress: int) -> int:
    """A goal's progress as one ordered number: the clauses met, and then the things counted."""
    return count_ones(progress & CLAUSE_BITS) * 2 * MAX_COUNT + (progress >> COUNT_SHIFT)


@kernel
def roll_out_advice(w: Workspace, slot: Slot) -> None:
    """Roll the slot's own plan out, as far into the mission as can be planned, and record the actions."""
    begin_rollout(w, slot)
    w.rollout.is_advised, w.rollout.advised_length = True, 0
    roll_out(w, slot, progress_level(slot.setting.task.all_clauses), slot.setting.budget)


@kernel
def begin_rollout(w: Workspace, slot: Slot) -> None:
    """Copy the slot's belief, with its plan."""
    rollout, twin = w.rollout, w.rollout.slot
    copy_memory(twin.now, slot.now, 0, MAX_CELLS, True)
    # The copy of the slot sees nothing, so each prediction is taken as true, a predicted win included.
    # Its `done` is never tried again, as a real agent's is when the episode does not end.
    twin.setting, twin.seen.direction, twin.seen.hand, twin.seen.outcome = slot.setting, ANY, ANY, WON
    twin.now.state.done_count, twin.step_state.movers_expected = UNREACHED, slot.step_state.movers_expected
    rollout.steps = rollout.steps_to_level = rollout.nodes = 0
    rollout.level, rollout.is_advised = progress_level(slot.now.state.progress), False


@kernel
def simulate(w: Workspace, action: int) -> bool:
    """Take an action in the rollout. False if the episode ends, or the outcome depends on an unseen cell."""
    rollout, twin = w.rollout, w.rollout.slot
    twin.seen.sent, twin.step_state.progressed = action, False
    if rollout.is_advised and rollout.steps < len(rollout.advised):
        rollout.advised[rollout.steps], rollout.advised_length = action, rollout.steps + 1
    dead_reckon(twin, w.transition)
    if w.transition.flags & (INTO_FOG | LOSES):
        return False
    predict(twin, w.transition, twin.move.action)
    apply_move(twin, w.transition)
    track_goal(w.problem, twin, w.transition)
    rollout.steps, level = rollout.steps + 1, progress_level(twin.now.state.progress)
    if level > rollout.level:
        # A closing `done` is not counted, since most levels do not need it.
        rollout.level, rollout.steps_to_level = level, max(rollout.steps - (action == DONE), 1)
    return not w.transition.flags & (ENDED | WINS)


@kernel
def roll_out(w: Workspace, slot: Slot, level: int, nodes: int) -> None:
    """Follow the rollout's plan, and replan when the gate would, until a `progress_level` is reached.

    It stops sooner if it has no plan for the goal, or has expanded this many nodes.
    """
    rollout, twin, header = w.rollout, w.rollout.slot, w.rollout.slot.now.state.plan_header
    while rollout.level < level and (header.length or (rollout.nodes < nodes and _replan(w, slot))):
        header.length -= 1
        if not simulate(w, twin.now.plan[header.length]):
            return
        header.length *= not twin.step_state.progressed


@kernel
def set_up_rollout_search(w: Workspace, slot: Slot) -> None:
    """Load the rollout's belief as the search problem. It may take the risks that the slot's plan takes."""
    twin = w.rollout.slot
    withheld = withheld_by_risks(twin.setting.task, twin.now.state.episode_flags)
    twin.step_state.permits = (
        RISK_PERMITS & ~withheld | slot.now.state.plan_header.risked | MAY_BE_IRREVERSIBLE
    )
    set_up_search(w.problem, twin, twin.step_state.permits)
    w.problem.budget = twin.setting.budget


@kernel
def _replan(w: Workspace, slot: Slot) -> bool:
    """Give the rollout a plan for the goal, from the slot's cache if it is there. False if there is none."""
    twin, header = w.rollout.slot, w.rollout.slot.now.state.plan_header
    if twin.now.state.episode_flags & OWES_DONE:
        say_done(twin)
        return True
    set_up_rollout_search(w, slot)
    key = _hash_search(w.problem, twin)
    cached = slot.cached_plans[key % len(slot.cached_plans)]
    if cached.key == key:
        header.length = cached.length
        copy(twin.now.plan, cached.actions, 0, cached.length)
    else:
        if pursue_goal(w.solver, twin):
            adopt_route(w.search, twin)
        cached.key, cached.nodes, cached.length = 0, twin.setting.budget - w.problem.budget, header.length
        if header.length <= len(cached.actions) and not w.problem.stop[0]:
            copy(cached.actions, twin.now.plan, 0, header.length)
            cached.key = key
    w.rollout.nodes += cached.nodes
    return header.length > 0


@kernel
def _hash_search(problem: Problem, twin: Slot) -> int:
    """A hash of what a search for the goal depends on. It is never 0."""
    state, grid, key = twin.now.state, problem.grid, hash_state(problem.start)
    for number in (
        twin.setting.serial,
        state.progress,
        state.moved_count,
        problem.permits * 2 + (twin.seen.sent == DONE and twin.setting.done_actions),
        grid.height,
        grid.left,
        grid.top,
    ):
        key = hash_pair(key, number)
    for at in range(grid.width * grid.height):
        key ^= hash_pair(at, problem.cells[at])
    return key or 1
