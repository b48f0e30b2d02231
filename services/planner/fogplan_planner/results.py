"""What a step leaves for its caller, as a row of numbers."""

from typing import Annotated

from fogplan_core.belief.slot import Slot, state_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Byte, Bytes, Record, Short
from fogplan_core.world.actions import FORWARD, NO_ACTION, RIGHT, TOGGLE
from fogplan_core.world.apply import INTO_FOG, apply, stand
from fogplan_core.world.grid import TILE, front_of, place_of
from fogplan_core.world.tables import DROPS
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.routes import journal, rewind
from fogplan_planner.search.workspace import Workspace

INLINE_PLAN, MOST_DEEDS = 64, 6


class DeedRow(Record):
    action: Byte
    tile: Byte
    steps: Short
    x: int
    y: int


class Result(Record):
    action: int  # in the environment's numbering, as are the next and the plan; NO_ACTION for an abstention
    action_or_idle: int
    nodes: int
    length: int
    x: int
    y: int
    forward: Short  # from the agent to the next deed, or to the subgoal
    right: Short
    abstention: Byte
    cause: Byte
    purpose: Byte
    tile: Byte
    risked: Byte
    remarks: Byte
    ranked: Byte
    deed_count: Byte
    refused: Byte  # by the guard: the primitive, and the tile that it was for
    refused_for: Byte
    plan: Annotated[Bytes, INLINE_PLAN]  # its first actions
    deeds: Annotated[Array[DeedRow], MOST_DEEDS]


@kernel
def report(w: Workspace, slot: Slot, result: Result) -> None:
    aim, turn, world, plan = slot.now.state.aim, slot.turn, slot.setting.world, slot.now.plan
    result.action = world.numbers[plan[aim.length - 1]] if aim.length else NO_ACTION
    result.action_or_idle = result.action if aim.length else world.idle
    result.nodes, result.length, result.x, result.y = turn.spent, aim.length, aim.x, aim.y
    result.abstention, result.cause = turn.abstention, turn.cause
    result.purpose, result.tile = aim.purpose, aim.tile
    result.risked, result.remarks, result.ranked = aim.risked, turn.remarks, turn.ranked
    result.refused, result.refused_for, last_deed = turn.detail, turn.detail_at, -1
    for index in range(min(aim.length, INLINE_PLAN)):
        action = plan[aim.length - 1 - index]
        result.plan[index] = world.numbers[action]
        last_deed = index if action > FORWARD or (action == FORWARD and world.eventful_steps) else last_deed
    _list_deeds(w, slot, result, last_deed)
    state = slot.now.state
    (x, y) = (result.deeds[0].x, result.deeds[0].y) if result.deed_count else (aim.x, aim.y)
    offsets = (x - state.x, y - state.y, state.x - x, state.y - y)
    result.forward, result.right = offsets[state.heading], offsets[(state.heading + 1) & 3]


@kernel
def _list_deeds(w: Workspace, slot: Slot, result: Result, last: int) -> None:
    memory, effect, world, grid = slot.now, w.effect, slot.setting.world, slot.now.grid
    effect.state, effect.hand, effect.tally = state_of(memory), memory.state.hand, memory.state.tally
    result.deed_count = w.search.edit_count = 0
    for index in range(last + 1):
        action = memory.plan[memory.state.aim.length - 1 - index]
        stand(grid, effect, effect.state, effect.hand, effect.tally)
        apply(world, grid, effect, action)
        journal(w, grid)
        if action > RIGHT and (effect.edit_count or effect.hand != effect.held or action == TOGGLE):
            deed = result.deeds[result.deed_count]
            deed.action, deed.steps = effect.action, index
            at = front_of(effect.start, grid.height)
            tile = effect.held if effect.flags & DROPS else effect.faced
            if effect.action == FORWARD and tile & TILE == NOTHING and effect.edit_count:
                at, tile = effect.edits[0].at, effect.edits[0].was
            deed.tile = tile & TILE
            deed.x, deed.y = place_of(grid, at)
            result.deed_count += 1
        if result.deed_count == MOST_DEEDS or effect.flags & INTO_FOG:
            break
    rewind(w, grid)
