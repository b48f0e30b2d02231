"""The upper level of the search: A* over interactions, with the moves between them priced by fields.

A node is a row of integers: a pose, a hand, the progress, and the one cell that differs from its parent.
Ties go to the lower estimate, then to the node made first.
"""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import DONE, DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.kernel import check_signals, kernel, wide
from fogplan_core.limits import MAX_PLAN_LENGTH
from fogplan_core.rules import TILE, RuleTable, interact, kind_of
from fogplan_core.tiles import DOORS, EMPTY, GOAL, NOTHING, OPEN_DOOR, UNSEEN
from fogplan_planner.chokepoint import is_chokepoint
from fogplan_planner.clauses import (
    IN_THE_WAY,
    LOOKOUTS,
    RELEVANT,
    TAGS,
    Cells,
    ClauseTable,
    advance,
)
from fogplan_planner.estimate import estimate, new_distances
from fogplan_planner.fields import (
    CAME,
    FAR,
    ORDER,
    OVER_BUDGET,
    STEPS,
    Field,
    move_between,
    new_field,
    spread,
)
from fogplan_planner.heap import pop, push
from fogplan_planner.relevance import mark_relevant
from fogplan_planner.scene import Scene, front_of


class Breadth(IntEnum):
    NARROW = 0  # the things on the relaxed route, and a few places to drop
    WIDE = 1  # every thing, and more places to drop
    FULL = 2  # every interaction: finds a plan if there is one
    EXACT = 3  # the same with no heuristic: finds a shortest plan


class Ending(IntEnum):
    FOUND = 0
    NO_PLAN = 1  # every node within the breadth was expanded
    GAVE_UP = 2  # out of budget, room or time


class Result(NamedTuple):
    ending: Ending
    nodes: int  # states taken off a queue, at either level
    actions: bytes
    end: int  # the state after the last action
    tile: int  # what the last action faces or, for a drop, puts down
    last_met: int  # the clauses that the last interaction meets


_NARROW, _WIDE, _FULL, _EXACT = (int(breadth) for breadth in Breadth)
_FOUND, _NO_PLAN, _GAVE_UP = (int(ending) for ending in Ending)
_DROP_CELLS = (4, 16, FAR, FAR)
_ROOM = (1 << 10, 1 << 13, 1 << 19, 1 << 19)
# The estimate counts for more as expansions mount, which trades a few steps for a bounded effort.
_WEIGHT_FROM = (12, 48)
# From this many cells on, a budget pays for few expansions, so the estimate leads from the start.
_LARGE_MAP = 64 * 64
_CHOKEPOINT_COST = 3
_NOTABLE = TAGS | RELEVANT | IN_THE_WAY | LOOKOUTS

_Nodes: TypeAlias = NDArray[np.int64]
_PARENT, _STATE, _HAND, _PROGRESS, _ACTION, _CELL, _WAS, _NOW, _COST, _TO_GO, _EDITS, _KEY = range(12)
_ARRIVE = -1  # in place of an action: being there is enough
_NODE_BITS = 20
# Ctrl-C is looked for once in this many bits of nodes: milliseconds apart, and never in a usual search.
_SIGNAL_BITS = 17


def search(
    rules: RuleTable,
    scene: Scene,
    relaxed: Field,
    table: ClauseTable,
    progress: int,
    want: int,
    breadth: Breadth,
    budget: int,
    stop: NDArray[np.uint8],
) -> Result:
    """Find actions that meet the clauses `want`. It never crosses an unknown cell."""
    cells, height, start = scene.cells.copy(), scene.height, scene.state
    hand = mark_relevant(rules, cells, height, scene.hand, relaxed, table, want, start)
    nodes = np.empty((_ROOM[breadth], _KEY + 1), np.int64)
    nodes[0] = (-1, start, hand, progress, _ARRIVE, 0, cells[0], cells[0], 0, 0, 0, 0)
    ending, spent, last, actions = _search(
        rules, cells, height, relaxed, table, want, int(breadth), budget, stop, nodes
    )
    if ending != _FOUND:
        return Result(Ending(ending), spent, b"", start, UNSEEN, 0)
    parent, end, _, met, action, _, was, now = nodes[last, :_COST].tolist()
    tile = (now if action == DROP else was) & TILE
    return Result(Ending.FOUND, spent, actions.tobytes(), end, tile, met & ~nodes.item(parent, _PROGRESS))


@kernel
def _search(
    rules: RuleTable,
    cells: Cells,
    height: int,
    relaxed: Field,
    table: ClauseTable,
    want: int,
    breadth: int,
    budget: int,
    stop: NDArray[np.uint8],
    nodes: _Nodes,
) -> tuple[int, int, int, NDArray[np.uint8]]:
    """Row 0 of `nodes` is the start. Returns the ending, the nodes spent, the last row and the actions."""
    field, distances = new_field(len(cells)), new_distances(relaxed, height)
    heap, known = np.empty(len(nodes), np.int64), np.zeros(2 * len(nodes), np.int32)
    chain, notable = np.empty(len(nodes), np.int64), np.empty(len(cells) + 1, np.int64)
    no_actions = np.empty(0, np.uint8)
    heap[0] = 0
    made, heaped, spent, expansions, reached, loaded, best = 1, 1, 0, 0, 0, 0, 0
    weight = 0 if breadth == _EXACT else 1 if len(cells) < _LARGE_MAP else 4

    while heaped and made < len(nodes):
        if 0 < weight < 4 and expansions in _WEIGHT_FROM:
            weight *= 2
            for index in range(heaped):
                push(heap, index, _priority(nodes, heap[index] & (1 << _NODE_BITS) - 1, weight))
        node = pop(heap, heaped) & (1 << _NODE_BITS) - 1
        heaped -= 1
        spent += 1
        if node == best != 0 or (best and weight > 1):
            break
        if spent >= budget or stop[0]:
            return _GAVE_UP, spent, 0, no_actions
        if node and known[_slot(nodes, known, nodes[node, _KEY])] != node:
            continue

        expansions += 1
        _load(nodes, cells, chain, loaded, node)
        loaded = node
        start, cost = wide(nodes[node, _STATE]), wide(nodes[node, _COST])
        hand, before = wide(nodes[node, _HAND]), wide(nodes[node, _PROGRESS])
        reach = nodes[best, _COST] - cost if best else FAR
        reached = _refill(rules, cells, height, start, hand, reach, budget - spent, field, reached)
        if reached == OVER_BUDGET:
            return _GAVE_UP, budget, 0, no_actions
        if (spent + reached) >> _SIGNAL_BITS != spent >> _SIGNAL_BITS:
            check_signals()
        spent += reached
        marked, hand_wanted = 0, hand & TAGS != 0
        for at in range(len(cells)):
            if cells[at] & _NOTABLE:
                notable[marked] = at
                marked += 1
                hand_wanted |= cells[at] & RELEVANT != 0 and not DOORS >> kind_of(cells[at]) & 1
        drops = _DROP_CELLS[breadth] if hand_wanted or breadth != _NARROW else 0
        tight_drops = drops // 2

        for index in range(reached):
            if stop[0]:
                return _GAVE_UP, spent, 0, no_actions
            if made == len(nodes) or (
                best and cost + field[STEPS, field[ORDER, index]] >= nodes[best, _COST]
            ):
                break
            state = wide(field[ORDER, index])
            at, steps = front_of(state, height), wide(field[STEPS, state])
            front, ground = wide(cells[at]), wide(cells[state >> 2])
            may_drop = hand != NOTHING and kind_of(front) == EMPTY and (drops > 0 or hand & TAGS != 0)
            if not may_drop and not (front | ground) & _NOTABLE and (breadth == _NARROW or front == NOTHING):
                continue
            ended = kind_of(ground) == GOAL and state >> 2 != start >> 2
            arrived = (
                advance(table, before, cells, height, state, at, FORWARD, front, hand) if steps else before
            )

            for action in (_ARRIVE, PICKUP, DROP, TOGGLE, DONE):
                now, held, progress, extra = front, hand, arrived, 0
                if action != _ARRIVE:
                    now, held = interact(rules, action, front, hand)
                    if ended or (now == front and not front & TAGS):
                        continue
                cells[at] = now
                if action != _ARRIVE:
                    either = hand if held == NOTHING else held
                    progress = advance(table, arrived, cells, height, state, at, action, front, either)

                if progress != (before if action == _ARRIVE else arrived):
                    worthwhile = not ended or want & ~progress == 0
                    if now == front and action in (PICKUP, DROP):
                        worthwhile = False
                    elif now == front and action == TOGGLE:
                        worthwhile = progress != advance(
                            table, arrived, cells, height, state, at, DONE, front, held
                        )
                elif now == front:
                    worthwhile = False
                elif action == DROP:
                    tight = weight > 0 and drops > 0 and is_chokepoint(cells, height, at)
                    worthwhile = tight_drops > 0 if tight else drops > 0
                    tight_drops, drops = tight_drops - tight, drops - (worthwhile and not tight)
                    extra = _CHOKEPOINT_COST * tight
                elif kind_of(front) == OPEN_DOOR:
                    worthwhile = front & RELEVANT != 0 or breadth >= _FULL
                else:
                    worthwhile = front & RELEVANT != 0 or breadth >= _WIDE

                total = cost + steps + (action != _ARRIVE) + extra
                if worthwhile and made < len(nodes) and (not best or total < nodes[best, _COST]):
                    edits = nodes[node, _EDITS] ^ _mix(at, front) ^ _mix(at, now)
                    key = edits ^ _mix(-1 - (state << 8 | progress), held)
                    slot = _slot(nodes, known, key)
                    if not known[slot] or total < nodes[known[slot], _COST]:
                        to_go = 0
                        if not want & ~progress:
                            best = made
                        elif weight:
                            notable[marked] = at
                            listed = notable[: marked + (front & _NOTABLE == 0)]
                            to_go = estimate(
                                rules, distances, cells, listed, table, want & ~progress, state >> 2, held
                            )
                        row = (node, state, held, progress, action, at, front, now, total, to_go, edits, key)
                        for column in range(len(row)):
                            nodes[made, column] = row[column]
                        known[slot] = made
                        push(heap, heaped, _priority(nodes, made, weight))
                        made, heaped = made + 1, heaped + 1
                cells[at] = front

    if not best:
        return _GAVE_UP if made == len(nodes) else _NO_PLAN, spent, 0, no_actions
    if nodes[best, _COST] > MAX_PLAN_LENGTH:
        return _GAVE_UP, spent, 0, no_actions

    # Fields are not kept, so each leg is found again, last first.
    actions = np.empty(nodes[best, _COST], np.uint8)
    first, node = len(actions), best
    while node:
        parent, state = wide(nodes[node, _PARENT]), wide(nodes[node, _STATE])
        if parent != loaded:
            _load(nodes, cells, chain, loaded, parent)
            loaded = parent
            reach = nodes[node, _COST] - nodes[parent, _COST]
            start, hand = nodes[parent, _STATE], nodes[parent, _HAND]
            reached = _refill(rules, cells, height, start, hand, reach, budget - spent, field, reached)
            if reached == OVER_BUDGET:
                return _GAVE_UP, budget, 0, no_actions
            spent += reached
        if nodes[node, _ACTION] != _ARRIVE:
            first -= 1
            actions[first] = nodes[node, _ACTION]
        while field[CAME, state] != state:
            first -= 1
            actions[first] = move_between(rules, cells, field[CAME, state], state)
            state = wide(field[CAME, state])
        node = parent
    return _FOUND, spent, best, actions[first:]


@kernel
def _priority(nodes: _Nodes, node: int, weight: int) -> int:
    to_go = wide(nodes[node, _TO_GO])
    return ((wide(nodes[node, _COST]) + weight * to_go) << 16 | min(to_go, 0xFFFF)) << _NODE_BITS | node


@kernel
def _mix(place: int, content: int) -> int:
    """64 well-stirred bits, so that a state is known by the exclusive or of its parts."""
    bits = place * 0x2545F4914F6CDD1D ^ content
    for _ in range(3):
        bits = (bits ^ (bits >> 32 & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return bits ^ (bits >> 32 & 0xFFFFFFFF)


@kernel
def _slot(nodes: _Nodes, known: NDArray[np.int32], key: int) -> int:
    """Where the open-addressed table `known` has, or would have, the best node with this key."""
    slot = key & len(known) - 1
    while known[slot] and nodes[known[slot], _KEY] != key:
        slot = (slot + 1) & len(known) - 1
    return slot


@kernel
def _load(nodes: _Nodes, cells: Cells, chain: NDArray[np.int64], loaded: int, node: int) -> None:
    """Turn the cells of one node into those of another."""
    while loaded:
        cells[nodes[loaded, _CELL]] = nodes[loaded, _WAS]
        loaded = nodes[loaded, _PARENT]
    depth = 0
    while node:
        chain[depth] = node
        depth, node = depth + 1, nodes[node, _PARENT]
    for index in range(depth - 1, -1, -1):
        cells[nodes[chain[index], _CELL]] = nodes[chain[index], _NOW]


@kernel
def _refill(
    rules: RuleTable,
    cells: Cells,
    height: int,
    start: int,
    hand: int,
    reach: int,
    budget: int,
    field: Field,
    filled: int,
) -> int:
    for index in range(filled):
        field[STEPS, field[ORDER, index]] = FAR
    return spread(rules, cells, height, start, hand, reach, budget, field)
