"""The relaxed test: which clauses are within reach, and which things a plan for them is likely to need."""

import numpy as np

from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import NO_DROP, NO_TOGGLE, RuleTable, can_enter, keys_for, kind_of
from fogplan_core.tiles import BOX, EMPTY, KEY, LOCKED_DOOR, PORTABLE
from fogplan_planner.clauses import (
    BESIDE,
    DIAGONAL,
    FACE,
    FLAGS,
    HOLD,
    IN_THE_WAY,
    LOOKOUT,
    LOOKOUTS,
    MATCH,
    OPEN,
    PEEK,
    PLACE,
    REACH,
    RELEVANT,
    STOW,
    SUBJECT,
    TRY_KEY,
    VERB,
    Cells,
    ClauseTable,
)
from fogplan_planner.fields import CAME, FAR, STEPS, Field, can_lift
from fogplan_planner.scene import ahead, front_of

_NOWHERE = -1


@kernel
def _nearer(field: Field, best: int, state: int) -> int:
    if state == _NOWHERE or field[STEPS, state] == FAR:
        return best
    return state if best == _NOWHERE or field[STEPS, state] < field[STEPS, best] else best


@kernel
def _facing(field: Field, height: int, at: int) -> int:
    """The nearest state that faces a cell."""
    best = _NOWHERE
    for heading in range(4):
        best = _nearer(field, best, (at - ahead(heading, height)) * 4 + heading)
    return best


@kernel
def _subject_state(rules: RuleTable, cells: Cells, height: int, field: Field, verb: int, tag: int) -> int:
    """The nearest state from which the verb can be applied to a thing with the tag."""
    best = _NOWHERE
    for at in range(len(cells)):
        cell = wide(cells[at])
        if not cell & (tag | LOOKOUTS):
            continue
        for heading in range(4):
            if cell & LOOKOUT << heading or (verb == REACH and cell & tag):
                best = _nearer(field, best, at * 4 + heading)
        if not cell & tag or verb == REACH:
            continue
        if verb in (HOLD, PLACE, TRY_KEY, STOW):
            usable = can_lift(rules, cell)
        elif verb in (FACE, MATCH):
            usable = True
        else:
            usable = cell & NO_TOGGLE == 0
            if kind_of(cell) == LOCKED_DOOR:
                # The field enters a lock only if it has reached a key.
                usable = False
                for heading in range(4):
                    usable |= field[STEPS, at * 4 + heading] < FAR
        if usable:
            best = _nearer(field, best, _facing(field, height, at))
    return best


@kernel
def _spot_state(
    rules: RuleTable, cells: Cells, height: int, field: Field, tag: int, diagonal: bool, carried: int
) -> int:
    """The nearest state that faces a place to drop by a tagged thing: a free one, if there is any."""
    free, taken = _NOWHERE, _NOWHERE
    for at in range(len(cells)):
        if not cells[at] & tag or at == carried:
            continue
        if can_lift(rules, cells[at]):
            taken = _nearer(field, taken, _facing(field, height, at))
        for across in range(-1, 2):
            for down in range(-1, 2):
                spot = at + across * height + down
                cell = wide(cells[spot])
                if spot == at or (across and down and not diagonal) or cell & NO_DROP:
                    continue
                if kind_of(cell) == EMPTY or spot == carried:
                    free = _nearer(field, free, _facing(field, height, spot))
                elif can_lift(rules, cell) or (kind_of(cell) == BOX and not cell & NO_TOGGLE):
                    taken = _nearer(field, taken, _facing(field, height, spot))
    return free if free != _NOWHERE else taken


@kernel
def _waypoints(
    rules: RuleTable,
    cells: Cells,
    height: int,
    hand: int,
    field: Field,
    table: ClauseTable,
    clause: int,
    start: int,
) -> tuple[int, int]:
    """Two states that a plan for the clause passes: at its subject, and where it ends."""
    verb, subject, beside = table[clause, VERB], table[clause, SUBJECT], table[clause, BESIDE]
    first = start if hand & subject else _subject_state(rules, cells, height, field, verb, subject)
    if first == _NOWHERE or verb not in (PLACE, TRY_KEY):
        return first, first
    if verb == TRY_KEY:
        return first, _subject_state(rules, cells, height, field, FACE, beside)

    # One object cannot be put next to itself.
    subjects = wide(hand & subject != 0)
    for cell in cells:
        subjects += cell & subject != 0 and can_lift(rules, cell)
    carried = front_of(first, height) if subjects == 1 and not hand & subject else _NOWHERE
    last = _spot_state(rules, cells, height, field, beside, table[clause, FLAGS] & DIAGONAL != 0, carried)
    if last == _NOWHERE and hand & beside and (subjects > 1 or not hand & subject):
        last = first
    return first, last


@kernel
def within_reach(
    rules: RuleTable,
    cells: Cells,
    height: int,
    hand: int,
    field: Field,
    table: ClauseTable,
    due: int,
    start: int,
) -> tuple[int, int]:
    """Of the clauses `due`: those that pass the relaxed test, and those whose subject alone does."""
    whole, begun = 0, 0
    for clause in range(len(table)):
        if due >> clause & 1:
            first, last = _waypoints(rules, cells, height, hand, field, table, clause, start)
            whole |= (last != _NOWHERE) << clause
            begun |= (first != _NOWHERE) << clause
    return whole, begun & ~whole


@kernel
def relaxed_steps(
    rules: RuleTable,
    cells: Cells,
    height: int,
    hand: int,
    field: Field,
    table: ClauseTable,
    due: int,
    start: int,
) -> int:
    """The relaxed distance to the nearest of the clauses `due`, by its further waypoint; FAR if none."""
    nearest = FAR
    for clause in range(len(table)):
        if due >> clause & 1:
            first, last = _waypoints(rules, cells, height, hand, field, table, clause, start)
            if last != _NOWHERE:
                nearest = min(nearest, max(wide(field[STEPS, first]), wide(field[STEPS, last])))
    return nearest


@kernel
def mark_relevant(
    rules: RuleTable,
    cells: Cells,
    height: int,
    hand: int,
    field: Field,
    table: ClauseTable,
    want: int,
    start: int,
) -> int:
    """Mark the clauses' subjects, what stands on the relaxed routes to them, and those locks' keys.

    Returns the hand, marked too.
    """
    ends = np.empty(2 * len(table) + len(cells), np.int64)
    count = 0
    for clause in range(len(table)):
        if not want >> clause & 1:
            continue
        verb, subject = table[clause, VERB], table[clause, SUBJECT]
        first, last = _waypoints(rules, cells, height, hand, field, table, clause, start)
        if last == _NOWHERE:
            continue
        ends[count], ends[count + 1] = first, last
        count += 2
        if verb not in (REACH, FACE, MATCH):
            for at in range(len(cells)):
                if cells[at] & subject:
                    cells[at] |= RELEVANT
        faced = front_of(last, height)
        if verb == PLACE and PORTABLE >> kind_of(cells[faced]) & 1:
            cells[faced] |= RELEVANT
        elif kind_of(cells[faced]) == LOCKED_DOOR and verb in (OPEN, PEEK):
            ends[count - 1] = faced * 4 + (last & 3)

    keys = 0
    while count:
        count -= 1
        state = wide(ends[count])
        while state >> 2 != start >> 2 and field[STEPS, state] < FAR:
            cell = wide(cells[state >> 2])
            if not can_enter(rules, cell) and not cell & IN_THE_WAY:
                cells[state >> 2] |= RELEVANT | IN_THE_WAY
                if kind_of(cell) == LOCKED_DOOR and keys_for(rules, cell) & ~keys:
                    colours = keys_for(rules, cell) & ~keys
                    keys |= colours
                    nearest = _mark_keys(rules, cells, height, field, colours)
                    if nearest != _NOWHERE and not (kind_of(hand) == KEY and colours >> (hand & 7) & 1):
                        ends[count] = nearest
                        count += 1
            state = wide(field[CAME, state])

    needed = kind_of(hand) == KEY and keys >> (hand & 7) & 1 != 0
    for clause in range(len(table)):
        needed |= want >> clause & 1 != 0 and hand & table[clause, SUBJECT] != 0
    return hand | RELEVANT if needed else hand


@kernel
def _mark_keys(rules: RuleTable, cells: Cells, height: int, field: Field, colours: int) -> int:
    """Returns the nearest state that faces one of them."""
    nearest = _NOWHERE
    for at in range(len(cells)):
        cell = wide(cells[at])
        if kind_of(cell) == KEY and colours >> (cell & 7) & 1 and can_lift(rules, cell):
            cells[at] |= RELEVANT
            nearest = _nearer(field, nearest, _facing(field, height, at))
    return nearest
