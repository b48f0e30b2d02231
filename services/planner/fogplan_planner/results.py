"""What a step leaves for its caller, as a row of numbers."""

from typing import Annotated

from fogplan_core.belief.sim_state import load_sim_state
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Byte, Bytes, Record, Short
from fogplan_core.world.actions import FORWARD, NO_ACTION, RIGHT, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import TILE, front_of, place_of
from fogplan_core.world.tables import DROPS
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import INTO_FOG, init_effect
from fogplan_planner.search.journal import log_edits, rewind
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace

INLINE_PLAN, MAX_INTERACTIONS = 64, 6


class InteractionRecord(Record):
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
    may_await_done: Byte
    ranked: Byte
    interaction_count: Byte
    refused: Byte  # by the guard: the primitive, and the tile that it was for
    refused_for: Byte
    plan: Annotated[Bytes, INLINE_PLAN]  # its first actions
    interactions: Annotated[Array[InteractionRecord], MAX_INTERACTIONS]


@kernel
def report(w: Workspace, slot: Slot, result: Result) -> None:
    plan_header, step_state, world, plan = (
        slot.now.state.plan_header,
        slot.step_state,
        slot.setting.world,
        slot.now.plan,
    )
    result.action = world.numbers[plan[plan_header.length - 1]] if plan_header.length else NO_ACTION
    result.action_or_idle = result.action if plan_header.length else world.idle
    result.nodes, result.length, result.x, result.y = (
        step_state.spent,
        plan_header.length,
        plan_header.x,
        plan_header.y,
    )
    result.abstention, result.cause = step_state.abstention, step_state.cause
    result.purpose, result.tile = plan_header.purpose, plan_header.tile
    result.risked, result.may_await_done, result.ranked = (
        plan_header.risked,
        step_state.may_await_done,
        step_state.ranked,
    )
    result.refused, result.refused_for, last_interaction = (
        step_state.refused_action,
        step_state.refused_tile,
        -1,
    )
    for index in range(min(plan_header.length, INLINE_PLAN)):
        action = plan[plan_header.length - 1 - index]
        result.plan[index] = world.numbers[action]
        last_interaction = (
            index if action > FORWARD or (action == FORWARD and world.eventful_steps) else last_interaction
        )
    _list_interactions(w, slot, result, last_interaction)
    state = slot.now.state
    (x, y) = (
        (result.interactions[0].x, result.interactions[0].y)
        if result.interaction_count
        else (plan_header.x, plan_header.y)
    )
    offsets = (x - state.x, y - state.y, state.x - x, state.y - y)
    result.forward, result.right = offsets[state.heading], offsets[(state.heading + 1) & 3]


@kernel
def _list_interactions(w: Workspace, slot: Slot, result: Result, last: int) -> None:
    memory, effect, world, grid = slot.now, w.effect, slot.setting.world, slot.now.grid
    load_sim_state(memory, effect.after)
    result.interaction_count = 0
    for index in range(last + 1):
        action = memory.plan[memory.state.plan_header.length - 1 - index]
        init_effect(grid, effect, effect.after, effect.after.pose)
        apply(world, grid, effect, action)
        log_edits(w.journal, grid, effect)
        if action > RIGHT and (
            effect.edit_count or effect.after.hand != effect.before.hand or action == TOGGLE
        ):
            interaction = result.interactions[result.interaction_count]
            interaction.action, interaction.steps = effect.action, index
            at = front_of(effect.before.pose, grid.height)
            tile = effect.before.hand if effect.flags & DROPS else effect.faced
            if effect.action == FORWARD and tile & TILE == NOTHING and effect.edit_count:
                at, tile = effect.edits[0].at, effect.edits[0].was
            interaction.tile = tile & TILE
            interaction.x, interaction.y = place_of(grid, at)
            result.interaction_count += 1
        if result.interaction_count == MAX_INTERACTIONS or effect.flags & INTO_FOG:
            break
    rewind(w.journal, grid)
