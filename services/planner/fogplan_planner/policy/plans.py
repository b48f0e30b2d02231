"""Writes the slot's plan."""

from fogplan_core.engine.storage import ACTIONS_PER_CELL
from fogplan_core.goal.purpose import TO_CONFIRM, TO_EXPLORE, TO_LOOK_AGAIN, TO_WAIT
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DONE, DROP, LEFT, PICKUP, RIGHT
from fogplan_core.world.grid import place_of
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.records import Search
from fogplan_planner.slot import Slot


@kernel
def clear_plan(slot: Slot, purpose: int) -> None:
    """Replace the plan with an empty one for a purpose."""
    state, plan_header = slot.now.state, slot.now.state.plan_header
    plan_header.length = plan_header.x = plan_header.y = plan_header.failed_budget = plan_header.risked = 0
    plan_header.purpose, plan_header.tile, plan_header.risk, slot.lists_differ = purpose, UNSEEN, 0, True
    plan_header.end_x, plan_header.end_y, plan_header.end_heading = state.x, state.y, state.heading


@kernel
def put_first(slot: Slot, action: int) -> None:
    """Put an action at the front of the plan."""
    plan_header = slot.now.state.plan_header
    if plan_header.length < len(slot.now.plan):
        slot.now.plan[plan_header.length], plan_header.length = action, plan_header.length + 1


@kernel
def wait(slot: Slot) -> None:
    """Replace the plan with the most harmless action. MiniGrid has no no-op, so that is usually a turn."""
    clear_plan(slot, TO_WAIT)
    put_first(slot, slot.setting.world.primitives[slot.setting.world.idle])


@kernel
def say_done(slot: Slot) -> None:
    """Replace the plan with the action `done`."""
    clear_plan(slot, TO_CONFIRM)
    put_first(slot, DONE)


@kernel
def adopt_route(search: Search, slot: Slot) -> None:
    """Replace the plan with the route that a search has found."""
    route, state, plan_header, plan = search.route, slot.now.state, slot.now.state.plan_header, slot.now.plan
    clear_plan(slot, route.purpose)
    plan_header.end_x, plan_header.end_y = place_of(search.problem.grid, route.end >> 2)
    plan_header.end_heading, plan_header.risked = (
        route.end & 3,
        slot.step_state.permits & slot.step_state.withheld,
    )
    if route.purpose == TO_EXPLORE:
        plan_header.purpose, plan_header.x, plan_header.y = (
            TO_LOOK_AGAIN if state.stale_before else TO_EXPLORE,
            plan_header.end_x,
            plan_header.end_y,
        )
    else:
        plan_header.x, plan_header.y = place_of(search.problem.grid, route.at)
        plan_header.tile = route.tile
    # A route too long for the slot is cut short, with room left for the actions put before it.
    cut = max(route.length + 3 - ACTIONS_PER_CELL * max(state.width * state.height, 160), 0)
    for index in range(cut, route.length):
        # Where `done` has a meaning, a drop onto an occupied cell is the action that does nothing.
        plan[index - cut] = (
            DROP if route.actions[index] == DONE and slot.setting.done_actions else route.actions[index]
        )
    plan_header.length = route.length - cut
    if slot.setting.done_actions and slot.seen.sent == DONE and plan[plan_header.length - 1] == DROP:
        # The level sees what is in the hand only on an action other than `done`.
        put_first(slot, PICKUP)
    avoid_failing_turn(slot)


@kernel
def avoid_failing_turn(slot: Slot) -> None:
    """Replace a first turn that is known to fail here with three turns the other way."""
    state, trials, failing = slot.now.state, slot.setting.trials, 0
    for index in range(len(trials)):
        trial = trials[index]
        if trial.falsified and trial.x == state.x and trial.y == state.y and LEFT <= trial.action <= RIGHT:
            failing |= 1 << trial.action
    turn = slot.now.plan[state.plan_header.length - 1]
    if failing == 1 << turn and slot.setting.world.numbers[turn ^ 1] != ANY:
        state.plan_header.length -= 1
        for _ in range(3):
            put_first(slot, turn ^ 1)
