"""The guarantee against loops. A plan is finite, so every loop passes through a replan.

Replans are counted from the last advance. One that starts where others did blames a transition, so that
the search takes another way, and too many of them end in an abstention.
"""

import numpy as np

from fogplan_core.actions import DONE, FORWARD, LEFT, PICKUP, RIGHT
from fogplan_core.belief import Belief, Headway, Plan
from fogplan_core.evidence import MOST_PATIENCE, is_falsified
from fogplan_core.ledger import DivergenceKind, RuleKind, Trial
from fogplan_core.limits import MAX_RECORDS
from fogplan_core.ports import Verdict
from fogplan_core.rules import learned
from fogplan_core.tiles import NOTHING

# Replans from one pose, with one thing in hand, among the last _REMEMBERED.
ANOTHER_WAY_AT, STALLED_AT, _REMEMBERED = 4, 12, 256
# Replans from anywhere. One more look at everything takes about one for each cell under heavy noise.
REPLANS_A_CELL, SPARE_REPLANS = 4, 64
_ASTRAY = (DivergenceKind.POSE_SLIP, DivergenceKind.CHANGED_EFFECT)


def after_step(old: Belief, belief: Belief, sent: int | None, verdict: Verdict) -> Headway:
    """Note the step's interaction. What the caller does in place of the advice is no loop of ours."""
    headway = belief.headway
    if sent != old.advised and (old.advised is not None or FORWARD <= verdict.action < DONE):
        return Headway(headway.cells, headway.clauses)
    if PICKUP <= verdict.action < DONE:
        return headway._replace(suspect=(*old.pose.front, verdict.action))
    return headway


def before_replan(old: Belief, belief: Belief, sent: int | None, verdict: Verdict) -> Belief:
    """The belief with this replan counted, and with a transition blamed if the agent is going round."""
    headway = belief.headway
    cells = sum(int(np.count_nonzero(chart.tiles)) for chart in (belief.chart, belief.shelved) if chart)
    clauses = belief.progress.bit_count()
    if cells > headway.cells or clauses > headway.clauses:
        return belief._replace(headway=Headway(max(cells, headway.cells), max(clauses, headway.clauses)))
    if headway.stalled:
        return belief

    headway = headway._replace(replans=headway.replans + 1)
    # The ledger bounds its own retries, and among moving balls waiting is no fault.
    retrying = verdict.action != sent and belief.ledger.trials != old.ledger.trials
    visits = 0
    if not retrying and not learned(belief.ledger, RuleKind.BALLS_MOVE):
        x, y, heading = belief.pose
        stand = (x & 0xFF) << 18 | (y & 0xFF) << 10 | heading << 8 | belief.hand
        headway = headway._replace(stands=(*headway.stands, stand)[-_REMEMBERED:])
        visits = headway.stands.count(stand)
    if visits >= STALLED_AT or headway.replans >= REPLANS_A_CELL * headway.cells + SPARE_REPLANS:
        headway = headway._replace(stalled=True)
    elif visits >= ANOTHER_WAY_AT and (suspect := _suspect(old, belief, sent, verdict)):
        belief = _blamed(belief, *suspect)
    return belief._replace(headway=headway)


def _suspect(old: Belief, belief: Belief, sent: int | None, verdict: Verdict) -> tuple[int, int, int] | None:
    """The move that has just gone astray or, failing that, the last interaction."""
    if (old.shelved is None) != (belief.shelved is None) or verdict.pose is None:
        return None
    astray = any(found.kind in _ASTRAY for found in verdict.divergences)
    if astray and sent == FORWARD:
        return *old.pose.front, FORWARD
    if astray and sent in (LEFT, RIGHT):
        return old.pose.x, old.pose.y, sent
    return belief.headway.suspect


def _blamed(belief: Belief, x: int, y: int, action: int) -> Belief:
    ledger, key = belief.ledger, (x, y, action, NOTHING)
    old = next((trial for trial in ledger.trials if trial[:4] == key), Trial(*key, 0, 0))
    others = (trial for trial in ledger.trials if trial != old)
    trials = (*others, old._replace(failures=old.failures + MOST_PATIENCE))[-MAX_RECORDS:]
    return belief._replace(ledger=ledger._replace(trials=trials))


def round_the_other_way(belief: Belief, plan: Plan) -> Plan:
    """Three turns one way make one the other, where that one has been blamed."""
    turn, ledger, (x, y, _) = plan.actions[0], belief.ledger, belief.pose
    if turn > RIGHT:
        return plan
    failing = {trial.action for trial in ledger.trials if trial[:2] == (x, y) and is_falsified(ledger, trial)}
    if turn in failing and turn ^ 1 not in failing:
        return plan._replace(actions=bytes([turn ^ 1] * 3) + plan.actions[1:])
    return plan
