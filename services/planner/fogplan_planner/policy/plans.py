"""Writes the slot's plan."""

from fogplan_core.belief.purpose import TO_CONFIRM, TO_EXPLORE, TO_LOOK_AGAIN, TO_WAIT
from fogplan_core.belief.slot import Slot
from fogplan_core.belief.storage import PLAN_A_CELL
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DONE, DROP, LEFT, PICKUP, RIGHT
from fogplan_core.world.grid import place_of
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.workspace import Workspace


@kernel
def clear_plan(slot: Slot, purpose: int) -> None:
    state, aim = slot.now.state, slot.now.state.aim
    aim.length = aim.x = aim.y = aim.failed_budget = aim.risked = 0
    aim.purpose, aim.tile, slot.lists_differ = purpose, UNSEEN, True
    aim.end_x, aim.end_y, aim.end_heading = state.x, state.y, state.heading


@kernel
def put_first(slot: Slot, action: int) -> None:
    aim = slot.now.state.aim
    if aim.length < len(slot.now.plan):
        slot.now.plan[aim.length], aim.length = action, aim.length + 1


@kernel
def wait(slot: Slot) -> None:
    """MiniGrid has no action that does nothing everywhere, so waiting is turning where that can be done."""
    clear_plan(slot, TO_WAIT)
    put_first(slot, slot.setting.world.primitives[slot.setting.world.idle])


@kernel
def say_done(slot: Slot) -> None:
    clear_plan(slot, TO_CONFIRM)
    put_first(slot, DONE)


@kernel
def adopt_route(w: Workspace, slot: Slot) -> None:
    route, state, aim, plan = w.route, slot.now.state, slot.now.state.aim, slot.now.plan
    clear_plan(slot, route.purpose)
    aim.end_x, aim.end_y = place_of(w.grid, route.end >> 2)
    aim.end_heading, aim.risked = route.end & 3, slot.turn.permits & slot.turn.withheld
    if route.purpose == TO_EXPLORE:
        aim.purpose, aim.x, aim.y = TO_LOOK_AGAIN if state.stale_before else TO_EXPLORE, aim.end_x, aim.end_y
    else:
        aim.x, aim.y = place_of(w.grid, route.at)
        aim.tile = route.tile
    # A route too long for the slot is cut short, with room left for the actions put before it.
    cut = max(route.length + 3 - PLAN_A_CELL * max(state.width * state.height, 160), 0)
    for index in range(cut, route.length):
        # Where `done` has a meaning, a drop onto an occupied cell is the action that does nothing.
        plan[index - cut] = (
            DROP if route.actions[index] == DONE and slot.setting.done_actions else route.actions[index]
        )
    aim.length = route.length - cut
    if slot.setting.done_actions and slot.seen.sent == DONE and plan[aim.length - 1] == DROP:
        # The level sees what is in the hand only on an action other than `done`.
        put_first(slot, PICKUP)
    _turn_the_other_way(slot)


@kernel
def _turn_the_other_way(slot: Slot) -> None:
    """Three turns one way make one the other, where that one has been blamed."""
    state, notes, failing = slot.now.state, slot.setting.notes, 0
    for index in range(len(notes)):
        note = notes[index]
        if note.falsified and note.x == state.x and note.y == state.y and LEFT <= note.action <= RIGHT:
            failing |= 1 << note.action
    turn = slot.now.plan[state.aim.length - 1]
    if failing == 1 << turn and slot.setting.world.numbers[turn ^ 1] != ANY:
        state.aim.length -= 1
        for _ in range(3):
            put_first(slot, turn ^ 1)
