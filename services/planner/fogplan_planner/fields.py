"""The lower level of the search: distance fields over (cell, heading).

A field is int32 [3, states]. Row STEPS has each state's distance, or FAR; CAME the state before it;
ORDER the states as they left the queue. Ties go to forward, then left, then right.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import (
    AVOID,
    ENTERABLE,
    NO_ENTRY,
    NO_TOGGLE,
    RELOCKS,
    STRIDE,
    RuleTable,
    can_enter,
    interact,
    keys_for,
    kind_of,
    turn_on,
    walk,
)
from fogplan_core.tiles import BOX, COLOUR_COUNT, GOAL, KEY, LAVA, LOCKED_DOOR, NOTHING, SHUT_DOOR, WALL
from fogplan_planner.clauses import Cells
from fogplan_planner.heap import pop, push
from fogplan_planner.scene import ahead, front_of

Field: TypeAlias = NDArray[np.int32]
STEPS, CAME, ORDER = range(3)
FAR = 1 << 28
OVER_BUDGET = -1

# What the relaxed field charges for getting an obstacle out of the way, on top of the step.
_DOOR_TOLL = 1
_BOX_TOLL = 4
_LIFT_TOLL = 5
_FULL_HAND_TOLL = 3


@kernel
def new_field(cell_count: int) -> Field:
    field = np.empty((3, cell_count * 4), np.int32)
    for state in range(cell_count * 4):
        field[STEPS, state] = FAR
    return field


@kernel
def forward_from(rules: RuleTable, cells: Cells, height: int, state: int) -> int:
    """The state after a step forward; the same state if that step goes nowhere, or must not be taken."""
    at = walk(rules, cells, state >> 2, ahead(state & 3, height))
    if kind_of(cells[at]) == LAVA or cells[at] & AVOID:
        return state
    return at * 4 + (state & 3)


@kernel
def _fits(rules: RuleTable, hand: int, lock: int) -> bool:
    return kind_of(hand) == KEY and keys_for(rules, lock) >> (hand & 7) & 1 != 0


@kernel
def spread(
    rules: RuleTable, cells: Cells, height: int, start: int, hand: int, reach: int, budget: int, field: Field
) -> int:
    """Fill a clean field with the states up to `reach` moves away. Returns how many, or OVER_BUDGET."""
    safe = rules[ENTERABLE] & ~(1 << LAVA)
    long_stride = rules[STRIDE] > 1
    field[STEPS, start], field[CAME, start], field[ORDER, 0] = 0, start, start
    taken, queued = 0, 1
    while taken < queued:
        if taken >= budget:
            return OVER_BUDGET
        state = wide(field[ORDER, taken])
        taken += 1
        steps = field[STEPS, state] + 1
        # Entering a goal square ends the episode.
        if steps > reach or (kind_of(cells[state >> 2]) == GOAL and state >> 2 != start >> 2):
            continue
        onward, front = state, front_of(state, height)
        cell = wide(cells[front])
        barred = cell & (NO_ENTRY | AVOID) or (cell & RELOCKS and not _fits(rules, hand, cell))
        if safe >> kind_of(cell) & 1 and not barred:
            onward = forward_from(rules, cells, height, state) if long_stride else front * 4 + (state & 3)
        for near in (onward, state & ~3 | (state - 1) & 3, state & ~3 | (state + 1) & 3):
            if field[STEPS, near] == FAR:
                field[STEPS, near], field[CAME, near], field[ORDER, queued] = steps, state, near
                queued += 1
    return taken


@kernel
def can_lift(rules: RuleTable, cell: int) -> bool:
    return interact(rules, PICKUP, cell, NOTHING)[1] != NOTHING


@kernel
def spread_relaxed(
    rules: RuleTable, cells: Cells, height: int, start: int, hand: int, budget: int
) -> tuple[Field, int]:
    """A field that passes through whatever could be opened or lifted, at a toll, and never drops anything.

    A lock yields once a key for it has been reached. So no plan gets where this field does not.
    Returns the field and how many states it holds, or OVER_BUDGET.
    """
    field = new_field(len(cells))
    safe = rules[ENTERABLE] & ~(1 << LAVA)
    long_stride = rules[STRIDE] > 1
    hand_toll = 0 if hand == NOTHING else _FULL_HAND_TOLL
    # Moves cost one, so a plain queue keeps them sorted; only tolls need the heap.
    queue, heap = np.empty(len(cells) * 4, np.int32), np.empty(len(cells) * 4, np.int64)
    at_locks = np.empty(len(cells) * 4, np.int32)
    key_states = np.empty(COLOUR_COUNT, np.int64)
    held = 1 << (hand & 7) if kind_of(hand) == KEY else 0
    field[STEPS, start], field[CAME, start], queue[0] = 0, start, start
    head, tail, heaped, waiting, taken, keys = 0, 1, 0, 0, 0, 0

    while head < tail or heaped:
        if heaped and (head == tail or heap[0] >> 32 <= field[STEPS, queue[head]]):
            entry = pop(heap, heaped)
            heaped -= 1
            state = entry & 0xFFFFFFFF
            if entry >> 32 != field[STEPS, state]:
                continue
        else:
            state = wide(queue[head])
            head += 1
        if taken >= budget:
            return field, OVER_BUDGET
        field[ORDER, taken] = state
        taken += 1
        if kind_of(cells[state >> 2]) == GOAL and state >> 2 != start >> 2:
            continue

        steps = wide(field[STEPS, state])
        onward, front = state, front_of(state, height)
        cell = wide(cells[front])
        kind = kind_of(cell)
        if safe >> kind & 1:
            if not cell & (NO_ENTRY | AVOID):
                onward = forward_from(rules, cells, height, state) if long_stride else front * 4 + (state & 3)
        elif kind > WALL:
            toll, recheck = 0, waiting
            if can_lift(rules, cell):
                toll = _LIFT_TOLL + hand_toll
                if kind == KEY and not keys >> (cell & 7) & 1:
                    keys |= 1 << (cell & 7)
                    key_states[cell & 7] = state
                    recheck = 0
            if cell & NO_TOGGLE:
                pass
            elif kind == BOX:
                toll = _BOX_TOLL
            elif kind == SHUT_DOOR or (kind == LOCKED_DOOR and keys_for(rules, cell) & held):
                toll = _DOOR_TOLL
            elif kind == LOCKED_DOOR:
                at_locks[waiting] = state
                waiting += 1
            if toll and not cell & (NO_ENTRY | AVOID):
                heaped = _offer(field, heap, heaped, height, state, steps + toll + 1)
            for lock in range(waiting - 1, recheck - 1, -1):
                facing = wide(at_locks[lock])
                fitting = keys_for(rules, cells[front_of(facing, height)]) & keys
                if fitting:
                    arrival = _with_key(field, height, facing, key_states, fitting) + hand_toll
                    heaped = _offer(field, heap, heaped, height, facing, arrival + _DOOR_TOLL + 1)
                    waiting -= 1
                    at_locks[lock] = at_locks[waiting]

        for near in (onward, state & ~3 | (state - 1) & 3, state & ~3 | (state + 1) & 3):
            if field[STEPS, near] > steps + 1:
                field[STEPS, near], field[CAME, near], queue[tail] = steps + 1, state, near
                tail += 1
    return field, taken


@kernel
def _offer(field: Field, heap: NDArray[np.int64], size: int, height: int, facing: int, steps: int) -> int:
    inside = front_of(facing, height) * 4 + (facing & 3)
    if steps >= field[STEPS, inside]:
        return size
    field[STEPS, inside], field[CAME, inside] = steps, facing
    push(heap, size, steps << 32 | inside)
    return size + 1


@kernel
def _with_key(field: Field, height: int, facing: int, key_states: NDArray[np.int64], colours: int) -> int:
    """An estimate of the steps to face a lock by way of the nearest of some keys."""
    best = FAR
    for colour in range(COLOUR_COUNT):
        if colours >> colour & 1:
            key, lock = wide(key_states[colour]) >> 2, facing >> 2
            to_key, to_lock = wide(field[STEPS, key_states[colour]]), wide(field[STEPS, facing])
            apart = abs(key // height - lock // height) + abs(key % height - lock % height)
            best = min(best, to_key + max(apart, abs(to_lock - to_key)) + 3)
    return best


@kernel
def move_between(rules: RuleTable, cells: Cells, before: int, after: int) -> int:
    if before & 3 == after & 3:
        return FORWARD
    return turn_on(rules, cells[before >> 2], RIGHT if (before + 1) & 3 == after & 3 else LEFT)


@kernel
def plain_route(
    rules: RuleTable, cells: Cells, height: int, hand: int, field: Field, end: int, toggle: bool
) -> NDArray[np.uint8]:
    """The actions along a relaxed field to `end`, then a toggle if asked for.

    Empty unless the route is real: nothing on it but doors that open for the hand as it is.
    """
    length, state = 0, end
    while field[CAME, state] != state:
        length, state = length + 1, wide(field[CAME, state])
    states = np.empty(length + 1, np.int64)
    states[length] = end
    for back in range(length, 0, -1):
        states[back - 1] = field[CAME, states[back]]

    actions = np.empty(2 * length + 1, np.uint8)
    count = 0
    for index in range(length + toggle):
        state = states[index]
        action = move_between(rules, cells, state, states[index + 1]) if index < length else TOGGLE
        front = wide(cells[front_of(state, height)])
        if action == TOGGLE or (action == FORWARD and not can_enter(rules, front)):
            opened, hand = interact(rules, TOGGLE, front, hand)
            if opened == front or (action == FORWARD and (kind_of(front) == BOX or rules[STRIDE] > 1)):
                return actions[:0]
            actions[count] = TOGGLE
            count += 1
        if action != TOGGLE:
            actions[count] = action
            count += 1
    return actions[:count]
