"""Decides whether the cached plan still stands, and names the cause when it does not."""

from fogplan_core.belief.purpose import TO_EXPLORE, TO_LOOK_AGAIN, TO_OPEN_AND_LOOK
from fogplan_core.belief.slot import Slot
from fogplan_core.kernel import kernel
from fogplan_core.planning import ReplanCause
from fogplan_planner.explore.candidates import gain_left
from fogplan_planner.search.workspace import Workspace
from fogplan_planner.tracking.merge import CHANGED, NEW_CELLS, NEW_WANTED, NEW_WAY

STANDS = 0
NO_PLAN, _EXHAUSTED, _SUBGOAL_MOVED, _FOG, _BOUNDARY, _DIVERGENCE, _OVERRIDDEN = map(int, ReplanCause)
_LOOKING = (TO_EXPLORE, TO_LOOK_AGAIN, TO_OPEN_AND_LOOK)
# A plan this much longer than a straight line may have a short cut in the fog.
_DETOUR = 6


@kernel
def why_replan(w: Workspace, slot: Slot) -> int:
    """The plan still begins with the action that has just been taken."""
    turn, state, aim, news = slot.turn, slot.now.state, slot.now.state.aim, slot.turn.news
    if turn.diverged:
        return _DIVERGENCE
    if not aim.length:
        return NO_PLAN
    if turn.overridden:
        return _OVERRIDDEN
    if aim.length == 1:
        return _EXHAUSTED
    if turn.progressed or news & CHANGED:
        return _SUBGOAL_MOVED
    straight = abs(aim.end_x - state.x) + abs(aim.end_y - state.y)
    # A look round ends in a step aside, which nothing seen on the way makes pointless.
    if aim.purpose == TO_LOOK_AGAIN and straight <= 2 and not (news & NEW_WANTED and state.stale_before):
        return STANDS
    if news & NEW_WANTED:
        return _FOG
    if news & NEW_WAY and (aim.purpose in _LOOKING or news & NEW_CELLS):
        return _FOG
    if aim.purpose in _LOOKING:
        if (
            (news & NEW_CELLS or state.stale_before)
            and aim.purpose != TO_OPEN_AND_LOOK
            and not gain_left(w, slot)
        ):
            return _BOUNDARY
    elif news & NEW_CELLS and aim.length > straight + _DETOUR:
        return _FOG
    # A long step stops short of fog in the plan, but not in the world.
    world = slot.setting.world
    return _FOG if news & NEW_CELLS and (world.has_movers or not world.single_steps) else STANDS


@kernel
def keep_to_the_lookout(slot: Slot) -> None:
    """Put the old plan's lookout first, if nothing new was seen on the way to it.

    A ranker that is asked again at every step may otherwise turn the agent back and forth for ever.
    """
    turn, aim = slot.turn, slot.now.state.aim
    turn.kept = -1
    if turn.news & NEW_CELLS or turn.overridden or aim.length < 2 or aim.purpose not in _LOOKING:
        return
    for index in range(turn.candidate_count - 1, -1, -1):
        candidate = slot.candidates[index]
        if candidate.x == aim.end_x and candidate.y == aim.end_y and candidate.heading == aim.end_heading:
            turn.kept = index
