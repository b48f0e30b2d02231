"""The lower level of the search: distance fields over (cell, heading).

An exact field uses the moves that change only the pose. A relaxed one also passes, at an extra cost, whatever
the rules could clear, and never has to put anything down.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, FORWARD
from fogplan_core.world.grid import AVOID, NO_ENTRY, RELOCKS, TILE, ahead, front_of, traits_of
from fogplan_core.world.state import SimState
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
    STEP,
    THING,
    WALKABLE,
)
from fogplan_core.world.tiles import UNSEEN
from fogplan_core.world.transition import INTO_FOG, undo
from fogplan_planner.search.heap import pop
from fogplan_planner.search.legality import attempt, is_eventful, is_passable, may_move_into_fog, waste
from fogplan_planner.search.records import ABSENT, UNREACHED, Field, Problem, Relaxation, Search
from fogplan_planner.search.relaxation import add_link, begin_relaxation, face, offer

_MARKS = NO_ENTRY | AVOID | RELOCKS  # that keep a step from being a plain one


@kernel
def clear_field(problem: Problem, field: Field) -> None:
    steps = field.steps
    for pose in range(4 * problem.grid.width * problem.grid.height):
        steps[pose] = UNREACHED
    field.reached = 0


@kernel
def relax(relaxation: Relaxation, until: int) -> bool:
    """Fill the relaxed field, up to the pose `until` if there is one. False if the budget runs out."""
    problem = relaxation.problem
    clear_field(problem, relaxation.field)
    begin_relaxation(relaxation)
    within = _dijkstra(
        relaxation,
        relaxation.field,
        problem.start,
        UNREACHED,
        problem.budget,
        until,
        True,
    )
    problem.budget -= relaxation.field.reached
    return within


@kernel
def refill(search: Search, state: SimState, reach: int, budget: int) -> bool:
    """Fill the exact field anew, with the poses up to `reach` steps away. False if the budget runs out."""
    field = search.field
    for index in range(field.reached):
        field.steps[field.order[index]] = UNREACHED
    return _dijkstra(search.relaxation, field, state, reach, budget, ABSENT, False)


@kernel
def fill_as_far_as(search: Search, pose: int) -> bool:
    """Fill the exact field from the problem's start, up to a pose. Returns whether it got there."""
    problem, field = search.problem, search.field
    clear_field(problem, field)
    _dijkstra(search.relaxation, field, problem.start, UNREACHED, problem.budget, pose, False)
    problem.budget -= field.reached
    return field.reached > 0 and field.order[field.reached - 1] == pose


@kernel
def moves_to(field: Field, pose: int) -> int:
    """The actions on a field's path to a pose. Its steps are more if a rule charges for one."""
    moves = 0
    while field.predecessor[pose] != pose:
        moves, pose = moves + 1, field.predecessor[pose]
    return moves


@kernel
def _dijkstra(
    relaxation: Relaxation,
    field: Field,
    state: SimState,
    reach: int,
    budget: int,
    until: int,
    relaxed: bool,
) -> bool:
    """Fill a field from a state, up to `reach` steps or the pose `until`. False if the budget runs out.

    Most moves cost one step, so a plain queue keeps them sorted, and only dearer ones need the heap.
    """
    problem, start = relaxation.problem, state.pose
    world, cells, height, usual = problem.world, problem.cells, problem.grid.height, problem.world.usual_moves
    steps, predecessor, queue = field.steps, field.predecessor, field.queue
    is_simple = usual & (world.events >> NEAR & 1 == 0)
    steps[start], predecessor[start], queue[0] = 0, start, start
    head, tail, taken, field.heap_size = 0, 1, 0, 0
    while (head < tail or field.heap_size) and taken < budget:
        if field.heap_size and (head == tail or field.heap[0] >> 32 <= steps[queue[head]]):
            entry = pop(field.heap, field.heap_size)
            pose, field.heap_size = entry & 0xFFFFFFFF, field.heap_size - 1
            if entry >> 32 != steps[pose]:
                continue
        else:
            pose, head = queue[head], head + 1
        field.order[taken], taken, field.eventful[pose] = pose, taken + 1, False
        if pose == until:
            break
        at, further = pose >> 2, steps[pose] + 1
        ground = traits_of(world, cells[at])
        if further > reach or (ground & ENDS and at != start >> 2):
            continue
        front = at + ahead(pose & 3, height)
        traits = traits_of(world, cells[front])
        is_plain = traits & PLAIN != 0
        # Nearly every pose faces bare ground or a bare wall, in a world where no rule applies to that.
        is_bare = (traits & (PLAIN | INERT) != 0) & (
            (traits & THING | cells[front] & _MARKS | ground & OPAQUE) == 0
        )
        if not (is_simple & is_bare):
            field.queue_size = tail
            is_plain = _look_closer(relaxation, field, state, pose, relaxed)
            tail = field.queue_size
        # Branch-free updates: which neighbours are new is unpredictable, so branches would be slower.
        for near in (
            pose + (front - at) * 4 * is_plain,
            pose & ~3 | (pose - 1) & 3,
            pose & ~3 | (pose + 1) & 3,
        ):
            is_new = 0 - (usual & (steps[near] > further))
            steps[near] ^= (steps[near] ^ further) & is_new
            predecessor[near] ^= (predecessor[near] ^ pose) & is_new
            queue[tail], tail = near, tail - is_new
    field.reached = taken
    return until != ABSENT or not (head < tail or field.heap_size)


@kernel
def _look_closer(relaxation: Relaxation, field: Field, state: SimState, pose: int, relaxed: bool) -> bool:
    """Whether a step forward from a pose is a plain one. If rules may apply instead, it tries the moves."""
    problem = relaxation.problem
    world, cells, height = problem.world, problem.cells, problem.grid.height
    front = front_of(pose, height)
    traits = traits_of(world, cells[front])
    is_plain = world.usual_moves and traits & PLAIN != 0 and not cells[front] & _MARKS
    if is_plain and world.events >> NEAR & 1:
        for heading in range(4):
            is_plain &= traits_of(world, cells[front + ahead(heading, height)]) >> NEAR & 1 == 0
    if is_plain and relaxed:
        face(relaxation, pose, pose & 3)
    is_inert = world.usual_moves and traits & INERT != 0 and not traits_of(world, cells[pose >> 2]) & OPAQUE
    if not (is_plain or is_inert):
        _try_moves(relaxation, field, state, pose, relaxed)
    return is_plain


@kernel
def _try_moves(relaxation: Relaxation, field: Field, state: SimState, pose: int, relaxed: bool) -> None:
    """Expand a pose by applying each move with the transition function, where a rule may be involved."""
    problem = relaxation.problem
    world, transition = problem.world, problem.transition
    for index in range(1 if world.usual_moves else world.move_count):
        action = world.moves[index]
        heading = action - COMPASS if action >= COMPASS else pose & 3
        front = (pose >> 2) + ahead(heading, problem.grid.height)
        steps_on = action == FORWARD or action >= COMPASS
        if relaxed and steps_on:
            face(relaxation, pose, heading)
            # Single steps get wherever longer ones do, and a door that locks again is assumed passable.
            if (
                (problem.exhaustive or problem.cells[front] & RELOCKS)
                and is_passable(problem.world, problem.cells[front] & TILE)
                and not problem.cells[front] & (NO_ENTRY | AVOID)
            ):
                _reach(field, pose, front * 4 + heading, 1)
        may_yield = traits_of(world, problem.cells[front]) & (WALKABLE | 1 << ENTER | 1 << BUMP)
        if (
            action == FORWARD
            and not (may_yield or world.events >> STEP & 1)
            and problem.cells[front] & TILE != UNSEEN
        ):
            continue
        if attempt(problem, state, pose, action):
            undo(problem.grid, transition)
            field.eventful[pose] |= is_eventful(problem)
            if not transition.flags & INTO_FOG and (relaxed or not is_eventful(problem)):
                _reach(field, pose, transition.after.pose, transition.cost + waste(relaxation, False))
            if relaxed and transition.flags & JUMPS:
                add_link(relaxation, front, transition.after.pose >> 2)
        elif (
            relaxed
            and transition.flags & (INTO_FOG | LOSES) == INTO_FOG
            and relaxation.fog_move_pose == ABSENT
        ):
            relaxation.fog_move_pose = pose if may_move_into_fog(problem) else ABSENT


@kernel
def _reach(field: Field, pose: int, target: int, cost: int) -> None:
    """Lower the distance of `target` if a move from `pose` is a shorter path to it."""
    steps = field.steps[pose] + cost
    if cost > 1:
        offer(field, pose, target, steps)
    elif field.steps[target] > steps:
        field.steps[target], field.predecessor[target], field.queue[field.queue_size] = steps, pose, target
        field.queue_size += 1
