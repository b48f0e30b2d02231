"""The guard: the last check on every action, made on the map with the current view merged in."""

from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.purpose import TO_EXPERIMENT
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.chance import NOMINAL, next_path
from fogplan_core.world.grid import TILE, traits_of
from fogplan_core.world.tables import ANY, BUMP, LIFT, LOSES, TOGGLE_IT, Tables
from fogplan_core.world.tiles import UNSEEN
from fogplan_core.world.transition import BLOCKED, INTO_FOG, TRESPASSES, Transition, undo
from fogplan_planner.slot import Slot

ALLOWED = -1


@kernel
def refusal(slot: Slot, transition: Transition, action: int) -> int:
    """ALLOWED, or else the tile that makes the action unsafe, forbidden, or a needless bump."""
    world, plan_header = slot.setting.world, slot.now.state.plan_header
    refused, faced = hazard(slot, transition, action), transition.faced & TILE
    if refused != ALLOWED or not transition.flags & BLOCKED:
        return refused
    meant = (
        transition.bumped
        or transition.flags & INTO_FOG != 0
        or action >= COMPASS
        or (world.is_dynamic and transition.draws.count + transition.rule_count > 0)
        or (
            plan_header.purpose == TO_EXPERIMENT
            and plan_header.length == 1
            and world.experiment_mask[faced] >> BUMP & 1
        )
    )
    return ALLOWED if meant else faced


@kernel
def hazard(slot: Slot, transition: Transition, action: int) -> int:
    """ALLOWED, or else the tile that makes the action unsafe or forbidden."""
    memory, world, plan_header = slot.now, slot.setting.world, slot.now.state.plan_header
    if world.numbers[action] == ANY:
        return UNSEEN
    _try_out(slot, transition, action, NOMINAL)
    faced = transition.faced & TILE
    # Under the objective "return", a loss is worth what it pays.
    if transition.flags & TRESPASSES or (
        transition.flags & LOSES
        and not world.dynamics.maximises_return
        and _always_loses(slot, transition, action)
    ):
        return transition.entered & TILE if transition.after.pose != transition.before.pose else faced
    if transition.flags & INTO_FOG and (plan_header.length > 1 or action != memory.plan[0]):
        return UNSEEN
    # Where entities have health and damage, a step against one only turns the agent to face it.
    movers = 0 if world.is_hierarchical else mover_traits(slot.setting.task, memory.state.episode_flags)
    return faced if is_ruled_out(world, transition, movers) else ALLOWED


@kernel
def is_ruled_out(world: Tables, transition: Transition, movers: int) -> bool:
    """Whether the goal forbids the action on the tile ahead, or it collides with something that may move."""
    action, faced = transition.action, transition.faced & TILE
    event = (
        BUMP if action == FORWARD else LIFT if action == PICKUP else TOGGLE_IT if action == TOGGLE else ANY
    )
    return (event != ANY and world.forbidden[faced] >> event & 1 != 0) or (
        transition.flags & BLOCKED != 0 and traits_of(world, faced) & movers != 0
    )


@kernel
def _try_out(slot: Slot, transition: Transition, action: int, path: int) -> None:
    """Fill in the transition for one outcome of an action, and leave the map as it is."""
    begin_transition_from_belief(slot.now, transition)
    transition.draws.path = path
    apply(slot.setting.world, slot.now.grid, transition, action)
    undo(slot.now.grid, transition)


@kernel
def _always_loses(slot: Slot, transition: Transition, action: int) -> bool:
    """Whether an action's other outcomes lose too. The transition is its nominal one, before and after."""
    loses, path = True, next_path(transition.draws)
    while path != NOMINAL:
        _try_out(slot, transition, action, path)
        loses, path = loses and transition.flags & LOSES != 0, next_path(transition.draws)
    _try_out(slot, transition, action, NOMINAL)
    return loses
