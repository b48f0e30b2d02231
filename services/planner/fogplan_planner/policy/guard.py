"""The guard: the last check on every action, made on the map with the current view merged in."""

from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.purpose import TO_EXPERIMENT
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import TILE, traits_of
from fogplan_core.world.tables import ANY, BUMP, LIFT, LOSES, TOGGLE_IT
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
    begin_transition_from_belief(memory, transition)
    apply(world, memory.grid, transition, action)
    undo(memory.grid, transition)
    faced = transition.faced & TILE
    if transition.flags & (LOSES | TRESPASSES):
        return transition.entered & TILE if transition.after.pose != transition.before.pose else faced
    if transition.flags & INTO_FOG and (plan_header.length > 1 or action != memory.plan[0]):
        return UNSEEN
    event = (
        BUMP
        if transition.action == FORWARD
        else LIFT
        if action == PICKUP
        else TOGGLE_IT
        if action == TOGGLE
        else ANY
    )
    if event != ANY and world.forbidden[faced] >> event & 1:
        return faced
    risky = traits_of(world, faced) & mover_traits(slot.setting.task, memory.state.episode_flags)
    return faced if transition.flags & BLOCKED and risky else ALLOWED
