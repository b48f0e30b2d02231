"""Decides whether the cached plan still stands, and names the cause when it does not."""

from fogplan_core.goal.purpose import TO_EXPLORE, TO_LOOK_AGAIN, TO_OPEN_AND_LOOK
from fogplan_core.kernel import kernel
from fogplan_core.planning import ReplanCause
from fogplan_core.tuning import TUNING
from fogplan_planner.explore.candidates import gain_left
from fogplan_planner.explore.records import Explorer
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import CHANGED, NEW_CELLS, NEW_WANTED, NEW_WAY

STANDS = 0
NO_PLAN, _EXHAUSTED, _SUBGOAL_MOVED, _FOG, _BOUNDARY, _DIVERGENCE, _OVERRIDDEN = map(int, ReplanCause)
_LOOKING = (TO_EXPLORE, TO_LOOK_AGAIN, TO_OPEN_AND_LOOK)


@kernel
def why_replan(explorer: Explorer, slot: Slot) -> int:
    """The `ReplanCause`, or STANDS. The cached plan still begins with the action that was just taken."""
    step_state, state, plan_header, merge_flags = (
        slot.step_state,
        slot.now.state,
        slot.now.state.plan_header,
        slot.step_state.merge_flags,
    )
    if step_state.diverged:
        return _DIVERGENCE
    if not plan_header.length:
        return NO_PLAN
    if step_state.overridden:
        return _OVERRIDDEN
    if plan_header.length == 1:
        return _EXHAUSTED
    if step_state.progressed or merge_flags & CHANGED:
        return _SUBGOAL_MOVED
    straight = abs(plan_header.end_x - state.x) + abs(plan_header.end_y - state.y)
    # A full turn ends in a step aside, which is still needed whatever the turn has shown.
    if (
        plan_header.purpose == TO_LOOK_AGAIN
        and straight <= 2
        and not (merge_flags & NEW_WANTED and state.stale_before)
    ):
        return STANDS
    if merge_flags & NEW_WANTED:
        return _FOG
    if merge_flags & NEW_WAY and (plan_header.purpose in _LOOKING or merge_flags & NEW_CELLS):
        return _FOG
    if plan_header.purpose in _LOOKING:
        if (
            (merge_flags & NEW_CELLS or state.stale_before)
            and plan_header.purpose != TO_OPEN_AND_LOOK
            and not gain_left(explorer, slot)
        ):
            return _BOUNDARY
    elif merge_flags & NEW_CELLS and plan_header.length > straight + TUNING.detour:
        return _FOG
    # New cells can change where a long move ends. In a dynamic world, the merge has told whether they matter.
    world = slot.setting.world
    return _FOG if merge_flags & NEW_CELLS and not (world.single_steps or world.is_dynamic) else STANDS


@kernel
def keep_previous_viewpoint(slot: Slot) -> None:
    """Prefer the old plan's candidate to the ranker's choice, if nothing new was seen on the way to it.

    A ranker that is asked again at every step may otherwise turn the agent back and forth for ever.
    """
    step_state, plan_header = slot.step_state, slot.now.state.plan_header
    step_state.kept = -1
    if (
        step_state.merge_flags & NEW_CELLS
        or step_state.overridden
        or plan_header.length < 2
        or plan_header.purpose not in _LOOKING
    ):
        return
    for index in range(slot.candidate_count - 1, -1, -1):
        candidate = slot.candidates[index]
        if (
            candidate.x == plan_header.end_x
            and candidate.y == plan_header.end_y
            and candidate.heading == plan_header.end_heading
        ):
            step_state.kept = index
