"""A step's result as a record, which kernels write and `decisions.py` reads."""

from typing import Annotated

from fogplan_core.belief.sim_state import load_sim_state
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Byte, Bytes, Record, Short, Shorts
from fogplan_core.world.actions import FORWARD, NO_ACTION, RIGHT, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import TILE, front_of, place_of
from fogplan_core.world.tables import DROPS
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import INTO_FOG, begin_transition
from fogplan_planner.search.journal import log_edits, rewind
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace

INLINE_PLAN, MAX_INTERACTIONS, MAX_MOTIVES = 64, 6, 6


class InteractionRecord(Record):
    """The kernels' form of a `Deed`."""

    action: Byte  # a primitive
    tile: Byte  # what it acts on, or what it drops
    steps: Short  # actions that come before it
    x: int
    y: int


class Result(Record):
    """The numbers behind one `Decision`. Actions are in the environment's numbering, unless noted."""

    action: int  # NO_ACTION for an abstention
    action_or_idle: int  # the same, but the idle action for an abstention
    nodes: int  # expanded in this step
    length: int  # of the whole plan
    x: int  # (x, y) is the subgoal's cell
    y: int
    forward: Short  # this and the next lead from the agent to the next interaction, or else the subgoal
    right: Short
    risk: Short  # as in `Plan`
    abstention: Byte  # an `Abstention`, or 0
    cause: Byte  # a `ReplanCause`, or 0
    purpose: Byte  # this and the next are the subgoal's
    tile: Byte
    risked: Byte  # as in `Plan`
    may_await_done: Byte  # as in `StepState`
    due: Byte  # a bit for each of the goal's clauses that is to be met next
    ranked: Byte  # 1 if candidates were scored
    interaction_count: Byte
    refused: Byte  # the primitive that the guard refused
    refused_for: Byte  # the tile that it would have acted on
    plan: Annotated[Bytes, INLINE_PLAN]  # the first actions
    interactions: Annotated[Array[InteractionRecord], MAX_INTERACTIONS]
    motives: Annotated[Shorts, MAX_MOTIVES]  # of a hierarchical plan; see `hierarchy/motives.py`


@kernel
def report(w: Workspace, slot: Slot, result: Result) -> None:
    """Fill in the result from the slot's plan and step state."""
    state, step_state, world, plan = slot.now.state, slot.step_state, slot.setting.world, slot.now.plan
    header = state.plan_header
    result.action = world.numbers[plan[header.length - 1]] if header.length else NO_ACTION
    result.action_or_idle = result.action if header.length else world.idle
    result.length, result.risked, result.risk = header.length, header.risked, header.risk
    result.purpose, result.tile, result.x, result.y = header.purpose, header.tile, header.x, header.y
    result.nodes, result.abstention, result.cause = step_state.spent, step_state.abstention, step_state.cause
    result.may_await_done, result.ranked = step_state.may_await_done, step_state.ranked
    result.refused, result.refused_for = step_state.refused_action, step_state.refused_tile
    result.due = due_of(slot.setting.task, state.progress)
    last_interaction = -1
    for index in range(min(header.length, INLINE_PLAN)):
        action = plan[header.length - 1 - index]
        result.plan[index] = world.numbers[action]
        if action > FORWARD or (action == FORWARD and world.eventful_steps):
            last_interaction = index
    _list_interactions(w, slot, result, last_interaction)
    x, y = header.x, header.y
    if result.interaction_count:
        x, y = result.interactions[0].x, result.interactions[0].y
    offsets = (x - state.x, y - state.y, state.x - x, state.y - y)
    result.forward, result.right = offsets[state.heading], offsets[(state.heading + 1) & 3]


@kernel
def _list_interactions(w: Workspace, slot: Slot, result: Result, last: int) -> None:
    """Simulate the plan up to its action number `last`, and list the interactions on the way."""
    memory, transition, world, grid = slot.now, w.transition, slot.setting.world, slot.now.grid
    load_sim_state(memory, transition.after)
    result.interaction_count = 0
    for index in range(last + 1):
        action = memory.plan[memory.state.plan_header.length - 1 - index]
        begin_transition(grid, transition, transition.after, transition.after.pose)
        apply(world, grid, transition, action)
        log_edits(w.journal, grid, transition)
        if action > RIGHT and (
            transition.edit_count or transition.after.hand != transition.before.hand or action == TOGGLE
        ):
            interaction = result.interactions[result.interaction_count]
            interaction.action, interaction.steps = transition.action, index
            at = front_of(transition.before.pose, grid.height)
            tile = transition.before.hand if transition.flags & DROPS else transition.faced
            if transition.action == FORWARD and tile & TILE == NOTHING and transition.edit_count:
                at, tile = transition.edits[0].at, transition.edits[0].was
            interaction.tile = tile & TILE
            interaction.x, interaction.y = place_of(grid, at)
            result.interaction_count += 1
        if result.interaction_count == MAX_INTERACTIONS or transition.flags & INTO_FOG:
            break
    rewind(w.journal, grid)
