"""The lower level of the search: distance fields over (cell, heading).

An exact field holds the moves that change nothing else. A relaxed one also passes whatever the rules
could clear, at a toll, and never has to put anything down.
"""

from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.world.actions import COMPASS, FORWARD
from fogplan_core.world.apply import INTO_FOG, undo
from fogplan_core.world.grid import AVOID, NO_ENTRY, RELOCKS, TILE, ahead, traits_of
from fogplan_core.world.tables import (
    BUMP,
    ENDS,
    ENTER,
    INERT,
    JUMPS,
    LOSES,
    NEAR,
    OPAQUE,
    PLAIN,
    THING,
    WALKABLE,
)
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.heap import pop
from fogplan_planner.search.legality import attempt, is_eventful, is_passable, may_move_into_fog, waste
from fogplan_planner.search.relaxation import begin_relaxation, face, note_link, offer
from fogplan_planner.search.workspace import ABSENT, UNREACHED, Field, Workspace


@kernel
def clear_field(w: Workspace, field: Field) -> None:
    steps = field.steps
    for state in range(4 * w.grid.width * w.grid.height):
        steps[state] = UNREACHED
    field.reached = 0


@kernel
def relax(w: Workspace, until: int) -> bool:
    """Fill the relaxed field, up to the state `until` if there is one. False if the budget runs out."""
    clear_field(w, w.relaxed)
    begin_relaxation(w)
    within = _spread(w, w.relaxed, w.start, w.hand, w.counter, UNREACHED, w.budget, until, True)
    w.budget -= w.relaxed.reached
    return within


@kernel
def refill(w: Workspace, start: int, hand: Word, counter: int, reach: int, budget: int) -> bool:
    """Fill the exact field anew, with the states up to `reach` steps away. False if the budget runs out."""
    field = w.exact
    for index in range(field.reached):
        field.steps[field.order[index]] = UNREACHED
    return _spread(w, field, start, hand, counter, reach, budget, ABSENT, False)


@kernel
def _spread(
    w: Workspace,
    field: Field,
    start: int,
    hand: Word,
    counter: int,
    reach: int,
    budget: int,
    until: int,
    relaxed: bool,
) -> bool:
    """Most moves cost one, so a plain queue keeps them sorted; only dearer ones need the heap."""
    world, cells, height, usual = w.world, w.cells, w.grid.height, w.world.usual_moves
    steps, predecessor, queue, nearness = field.steps, field.predecessor, w.queue, world.events >> NEAR & 1
    steps[start], predecessor[start], queue[0] = 0, start, start
    head, tail, taken, w.heap_size = 0, 1, 0, 0
    while (head < tail or w.heap_size) and taken < budget:
        if w.heap_size and (head == tail or w.heap[0] >> 32 <= steps[queue[head]]):
            entry = pop(w.heap, w.heap_size)
            state, w.heap_size = entry & 0xFFFFFFFF, w.heap_size - 1
            if entry >> 32 != steps[state]:
                continue
        else:
            state, head = queue[head], head + 1
        field.order[taken], taken, w.eventful[state] = state, taken + 1, False
        if state == until:
            break
        at, further = state >> 2, steps[state] + 1
        ground = traits_of(world, cells[at])
        if further > reach or (ground & ENDS and at != start >> 2):
            continue
        front = at + ahead(state & 3, height)
        traits = traits_of(world, cells[front])
        plain = usual & (traits & PLAIN != 0) & (cells[front] & (NO_ENTRY | AVOID | RELOCKS) == 0)
        for heading in range(4 if plain and nearness else 0):
            plain &= traits_of(world, cells[front + ahead(heading, height)]) >> NEAR & 1 == 0
        if plain & relaxed & (traits & THING != 0):
            face(w, state, state & 3)
        if (not plain) & ((not usual) | (traits & INERT == 0) | (ground & OPAQUE != 0)):
            w.queue_size = tail
            _try_moves(w, field, state, hand, counter, relaxed)
            tail = w.queue_size
        # Which neighbours are new is past foretelling, so selecting beats branching.
        for near in (
            front * 4 + (state & 3) if plain else state,
            state & ~3 | (state - 1) & 3,
            state & ~3 | (state + 1) & 3,
        ):
            is_new = 0 - (usual & (steps[near] > further))
            steps[near] ^= (steps[near] ^ further) & is_new
            predecessor[near] ^= (predecessor[near] ^ state) & is_new
            queue[tail], tail = near, tail - is_new
    field.reached = taken
    return until != ABSENT or not (head < tail or w.heap_size)


@kernel
def _try_moves(w: Workspace, field: Field, state: int, hand: Word, counter: int, relaxed: bool) -> None:
    world, effect = w.world, w.effect
    for index in range(1 if world.usual_moves else world.move_count):
        action = world.moves[index]
        heading = action - COMPASS if action >= COMPASS else state & 3
        front = (state >> 2) + ahead(heading, w.grid.height)
        steps_on = action == FORWARD or action >= COMPASS
        if relaxed and steps_on:
            face(w, state, heading)
            # Single steps get wherever longer ones do, and a lock that relocks is taken on trust.
            if (
                (w.exhaustive or w.cells[front] & RELOCKS)
                and is_passable(w, w.cells[front] & TILE)
                and not w.cells[front] & (NO_ENTRY | AVOID)
            ):
                _reach(w, field, state, front * 4 + heading, 1)
        may_yield = traits_of(world, w.cells[front]) & (WALKABLE | 1 << ENTER | 1 << BUMP)
        if action == FORWARD and not may_yield and w.cells[front] & TILE != UNSEEN:
            continue
        if attempt(w, state, hand, counter, action):
            undo(w.grid, effect)
            w.eventful[state] |= is_eventful(w)
            if not effect.flags & INTO_FOG and (relaxed or not is_eventful(w)):
                _reach(w, field, state, effect.state, effect.cost + waste(w, False))
            if relaxed and effect.flags & JUMPS:
                note_link(w, front, effect.state >> 2)
        elif (
            relaxed
            and effect.flags & (INTO_FOG | LOSES) == INTO_FOG
            and w.relaxation.fog_move_state == ABSENT
        ):
            w.relaxation.fog_move_state = state if may_move_into_fog(w) else ABSENT


@kernel
def _reach(w: Workspace, field: Field, state: int, target: int, cost: int) -> None:
    steps = field.steps[state] + cost
    if cost > 1:
        offer(w, field, state, target, steps)
    elif field.steps[target] > steps:
        field.steps[target], field.predecessor[target], w.queue[w.queue_size] = steps, state, target
        w.queue_size += 1
