"""Estimates the cost of an unadvised interaction without a search, by repairing the advised rollout."""

from fogplan_core.belief.records import pose_of
from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP, PICKUP, TOGGLE
from fogplan_core.world.grid import TILE, place_of
from fogplan_core.world.state import TALLY
from fogplan_core.world.transition import BLOCKED, Transition, is_interaction, undo
from fogplan_planner.policy.guard import ALLOWED, hazard
from fogplan_planner.policy.rollouts import set_up_rollout_search, simulate
from fogplan_planner.search.fields import fill_as_far_as, moves_to
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.update import predict
from fogplan_planner.workspace import Workspace


@kernel
def steps_by_repair(w: Workspace, slot: Slot, advised_cost: int, level: int) -> int:
    """The steps to a `progress_level` if the rollout's interaction is left as it is, or else is undone.

    Returns UNREACHED if neither works.
    """
    by_undoing = advised_cost + 2 if _can_be_undone(w.transition, w.rollout.slot, slot) else UNREACHED
    _repeat_advised_rollout(w, slot)
    # The search walks round a thing, unless lifting it is estimated to be shorter.
    can_ignore = w.rollout.level >= level and w.rollout.steps_to_level <= advised_cost + 1 + TUNING.lift_cost
    return w.rollout.steps_to_level if can_ignore else by_undoing


@kernel
def _repeat_advised_rollout(w: Workspace, slot: Slot) -> None:
    """Walk to the end of the first leg, and take the advised actions from there for as long as they work."""
    rollout, leg, state = w.rollout, w.first_leg, w.rollout.slot.now.state
    set_up_rollout_search(w, slot)
    if not fill_as_far_as(w.search, leg.end):
        return
    state.x, state.y = place_of(w.problem.grid, leg.end >> 2)
    state.heading, rollout.steps = leg.end & 3, rollout.steps + moves_to(w.search.field, leg.end)
    for index in range(leg.moves, rollout.advised_length):
        action = rollout.advised[index]
        if not simulate(w, action) or w.transition.flags & BLOCKED:
            return
        # One that no longer has any effect, such as a drop from an empty hand, would be left out.
        rollout.steps -= PICKUP <= action <= TOGGLE and not is_interaction(w.transition)


@kernel
def _can_be_undone(transition: Transition, twin: Slot, slot: Slot) -> bool:
    """Whether the twin's last transition changed one cell, and one more action restores the slot's state."""
    if transition.edit_count != 1 or pose_of(twin.now) != pose_of(slot.now):
        return False
    at, state = transition.edits[0].at, slot.now.state
    for action in (PICKUP, DROP, TOGGLE):
        predict(twin, transition, action)
        is_restored = (
            transition.edit_count == 1
            and twin.now.grid.cells[at] & TILE == slot.now.grid.cells[at] & TILE
            and transition.after.hand == state.hand
            and transition.after.counters[TALLY] == state.counter
        )
        undo(twin.now.grid, transition)
        if is_restored and hazard(twin, transition, action) == ALLOWED:
            return True
    return False
