"""What the search may touch. What may be fatal, or cannot be undone, waits for a later tier.

A mission's text does not say whether a wrong pickup or toggle ends the episode. The signs that the
world has given do: every level that punishes one is a single bare room.
"""

from functools import lru_cache

import numpy as np

from fogplan_core.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.belief import (
    SAW_DOOR,
    SAW_LOCK_OR_OBJECT,
    SAW_OCCLUSION,
    SURVIVED_LIFT,
    SURVIVED_TOGGLE,
    Belief,
)
from fogplan_core.evidence import is_falsified
from fogplan_core.kernel import kernel, wide
from fogplan_core.ledger import MAX_TRIES, Trial
from fogplan_core.rules import AVOID, FAILED_KEYS, NO_DROP, NO_ENTRY, NO_LIFT, NO_TOGGLE, RELOCKS, kind_of
from fogplan_core.tiles import BALL, BOX, DOORS, GOAL, KEY, OPEN_DOOR, PORTABLE
from fogplan_planner.clauses import (
    BESIDE,
    HOLD,
    KINDS,
    MATCH,
    OPEN,
    PLACE,
    REACH,
    SAY_DONE,
    SUBJECT,
    VERB,
    Cells,
    ClauseTable,
)
from fogplan_planner.scene import Scene

# Permits, each for things that the clauses now due do not ask for.
LIFT = 1
TOGGLE_DOORS = 2
OPEN_BOXES = 4
SPOIL = 8  # open a box that the goal could use while another would serve, or a door that it wants shut
RETEST = 16  # transitions that have failed, until they have had MAX_TRIES
EVERYTHING = LIFT | TOGGLE_DOORS | OPEN_BOXES

_BANS = {FORWARD: NO_ENTRY, PICKUP: NO_LIFT, DROP: NO_DROP, TOGGLE: NO_TOGGLE}


@lru_cache(maxsize=1024)
def tiers(verbs: frozenset[int], flags: int, signs: int) -> tuple[int, ...]:
    """Sets of permits, each with one more than the last."""
    toggle_may_kill = flags & SAY_DONE and not signs & SAW_OCCLUSION
    door_may_kill = verbs == {OPEN} and not signs & SAW_LOCK_OR_OBJECT
    lift_may_kill = not verbs.isdisjoint((HOLD, PLACE))
    permits = 0
    if signs & (SAW_DOOR | SURVIVED_LIFT) and MATCH not in verbs:
        permits |= LIFT
    if signs & SURVIVED_TOGGLE or not (toggle_may_kill or door_may_kill):
        permits |= TOGGLE_DOORS

    order = (TOGGLE_DOORS, OPEN_BOXES, LIFT) if lift_may_kill else (LIFT, TOGGLE_DOORS, OPEN_BOXES)
    result = [permits]
    for permit in order:
        if not permits & permit:
            permits |= permit
            result.append(permits)
    return tuple(result)


def restricted(
    scene: Scene, belief: Belief, table: ClauseTable, due: int, permits: int, spare_balls: bool
) -> Scene:
    """The scene with what is not permitted, and what the ledger has falsified, marked on its cells."""
    cells = _restrict(scene.cells, scene.hand, table, belief.progress, due, permits, spare_balls)
    for trial in belief.ledger.trials:
        retested = permits & RETEST and tries_at(belief, trial.x, trial.y, trial.action) < MAX_TRIES
        if is_falsified(belief.ledger, trial) and not retested and belief.chart.at(trial.x, trial.y):
            cells[scene.cell(trial.x, trial.y)] |= _ban(trial)
    for x, y in () if permits & RETEST else belief.ledger.relocking:
        if DOORS >> (belief.chart.at(x, y) >> 3) & 1:
            cells[scene.cell(x, y)] |= RELOCKS
    return Scene(cells[:-1], scene.height, scene.state, cells.item(-1), scene.left, scene.top)


def tries_at(belief: Belief, x: int, y: int, action: int) -> int:
    """How often an action has come to nothing on a cell, counting the keys tried on the off chance."""
    trials = [trial for trial in belief.ledger.trials if trial[:3] == (x, y, action)]
    keys = sum(tried[:2] == (x, y) for tried in belief.chart.tried_keys) if action == TOGGLE else 0
    return sum(trial.failures for trial in trials) + max(keys - 1, 0)


def _ban(trial: Trial) -> int:
    if trial.action == TOGGLE and trial.hand >> 3 == KEY:
        return 1 << FAILED_KEYS + (trial.hand & 7)
    return _BANS.get(trial.action, 0)


@kernel
def _restrict(
    tagged: Cells, hand: int, table: ClauseTable, progress: int, due: int, permits: int, spare_balls: bool
) -> Cells:
    """The cells and, after them, the hand."""
    to_lift, to_open, to_enter, needed, keep_shut = 0, 0, 0, 0, 0
    for clause in range(len(table)):
        verb, subject = table[clause, VERB], wide(table[clause, SUBJECT])
        if not progress >> clause & 1:
            needed |= subject | table[clause, BESIDE]
            for tag in (SUBJECT, BESIDE):
                keep_shut |= table[clause, tag] * (table[clause, tag + KINDS] >> OPEN_DOOR & 1 == 0)
        if due >> clause & 1:
            to_lift |= subject * (verb in (HOLD, PLACE))
            to_open |= subject * (verb == OPEN)
            to_enter |= subject * (verb == REACH)

    cells = np.empty(len(tagged) + 1, np.int64)
    for at in range(len(cells)):
        cell = wide(tagged[at]) if at < len(tagged) else hand
        kind = kind_of(cell)
        if PORTABLE >> kind & 1:
            if (
                not cell & to_lift
                and at < len(tagged)
                and (not permits & LIFT or (spare_balls and kind == BALL))
            ):
                cell |= NO_LIFT
            precious = cell & needed != 0
            if kind == BOX and precious and permits & SPOIL:
                alike = wide(hand & cell & needed == cell & needed)
                for other in tagged:
                    alike += other & cell & needed == cell & needed
                precious = alike <= 1
            if kind == BOX and (precious or not permits & OPEN_BOXES):
                cell |= NO_TOGGLE
        elif DOORS >> kind & 1:
            spoils = cell & keep_shut and not permits & SPOIL
            if not cell & to_open and (spoils or not permits & TOGGLE_DOORS):
                cell |= NO_TOGGLE
        elif kind == GOAL and not cell & to_enter:
            cell |= AVOID
        cells[at] = cell
    return cells
