"""Decides whether the cached plan still stands, and names the cause when it does not."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from fogplan_core.belief import Belief, Purpose
from fogplan_core.planning import ReplanCause
from fogplan_core.ports import HEADING, Candidates, Scores
from fogplan_planner.candidates import gain_left
from fogplan_planner.merge import CHANGED, NEW_CELLS, NEW_WANTED, NEW_WAY

_LOOKING = (Purpose.EXPLORE, Purpose.LOOK_AGAIN, Purpose.OPEN_TO_LOOK)
# A plan this much longer than a straight line may have a short cut in the fog.
_DETOUR = 6


class Change(NamedTuple):
    """What one step did to the premises of a plan."""

    news: int  # of the merge
    progressed: bool
    diverged: bool
    overridden: bool


Gate: TypeAlias = Callable[[Belief, Change], ReplanCause | None]


def why_replan(belief: Belief, change: Change) -> ReplanCause | None:
    """`belief.plan` still begins with the action that has just been taken."""
    news, progressed, diverged, overridden = change
    actions, subgoal, end, _ = belief.plan
    if diverged:
        return ReplanCause.DIVERGENCE
    if not actions:
        return ReplanCause.NO_PLAN
    if overridden:
        return ReplanCause.OVERRIDDEN
    if len(actions) == 1:
        return ReplanCause.EXHAUSTED
    if progressed or news & CHANGED:
        return ReplanCause.SUBGOAL_MOVED
    if news & NEW_WANTED:
        return ReplanCause.FOG
    if subgoal.purpose == Purpose.LOOK_AGAIN and abs(end.x - belief.pose.x) + abs(end.y - belief.pose.y) <= 2:
        return None  # a look round, which nothing else seen on the way makes pointless

    purpose = subgoal.purpose
    if purpose in _LOOKING:
        if news & NEW_WAY:
            return ReplanCause.FOG
        fog_lifted = news & NEW_CELLS or belief.stale_before
        if fog_lifted and purpose != Purpose.OPEN_TO_LOOK and not gain_left(belief):
            return ReplanCause.BOUNDARY
    elif news & NEW_CELLS:
        straight = abs(end.x - belief.pose.x) + abs(end.y - belief.pose.y)
        if news & NEW_WAY or len(actions) > straight + _DETOUR:
            return ReplanCause.FOG
    # A long step stops short of fog in the plan, but not in the world.
    return ReplanCause.FOG if news & NEW_CELLS and belief.ledger.rules else None


def keep_to_the_lookout(belief: Belief, change: Change, candidates: Candidates, scores: Scores) -> Scores:
    """The scores with the old plan's lookout first, if nothing new was seen on the way to it.

    A ranker that is asked again at every step may otherwise turn the agent back and forth for ever.
    """
    actions, subgoal, end, _ = belief.plan
    if change.news & NEW_CELLS or change.overridden or len(actions) < 2 or subgoal.purpose not in _LOOKING:
        return scores
    return np.where((candidates[:, : HEADING + 1] == end).all(axis=1), np.float32(np.inf), scores)
