"""Keeps a plan for the goal after an unadvised move, by a walk back to the end of its first leg."""

from fogplan_core.goal.progress import advance
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DONE, DROP, PICKUP
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import front_of
from fogplan_core.world.transition import begin_transition, undo
from fogplan_planner.policy.plans import avoid_failing_turn, put_first
from fogplan_planner.search.fields import fill_as_far_as, moves_to
from fogplan_planner.search.legality import attempt, is_eventful
from fogplan_planner.search.records import Leg, Problem, Search
from fogplan_planner.search.routes import move_between
from fogplan_planner.slot import Slot


@kernel
def find_first_leg(problem: Problem, slot: Slot, start: int, leg: Leg) -> None:
    """Follow the slot's plan from a pose, up to its first interaction or progress."""
    transition, length, progress = (
        problem.transition,
        slot.now.state.plan_header.length,
        slot.now.state.progress,
    )
    leg.start = pose = start
    for moves in range(length):
        leg.moves, leg.end, leg.action = moves, pose, slot.now.plan[length - 1 - moves]
        begin_transition(problem.grid, transition, problem.start, pose)
        apply(problem.world, problem.grid, transition, leg.action)
        leg.progress = advance(problem.task, problem.world, problem.grid, transition, progress)
        undo(problem.grid, transition)
        if leg.progress != progress or is_eventful(problem):
            return
        pose = transition.after.pose


@kernel
def rejoin(search: Search, slot: Slot, leg: Leg, most_moves: int) -> bool:
    """Replace the walk of the plan's first leg with one from the slot's pose, which the problem must hold.

    Returns False, and changes nothing, if a search may do better: the agent has left its cell and the walk
    has over `most_moves` moves, or a nearer pose serves as well as the leg's end.
    """
    problem, field, header = search.problem, search.field, slot.now.state.plan_header
    if problem.world.is_dynamic or not fill_as_far_as(search, leg.end):
        return False
    moves, has_only_turned = moves_to(field, leg.end), problem.start.pose >> 2 == leg.start >> 2
    if not (has_only_turned or moves <= most_moves) or header.length + moves - leg.moves > len(slot.now.plan):
        return False
    for order in range(field.reached):
        steps = field.steps[field.order[order]]
        # The plan's own search has passed over any pose that is nearer still.
        is_rival = leg.moves - 1 <= steps < field.steps[leg.end]
        if is_rival and _serves_as_well(problem, leg, field.order[order], slot.now.state.progress):
            return False
    pose, header.length, slot.lists_differ = leg.end, header.length - leg.moves, True
    while field.predecessor[pose] != pose:
        put_first(slot, move_between(problem, problem.start, field.predecessor[pose], pose, False))
        pose = field.predecessor[pose]
    avoid_failing_turn(slot)
    return True


@kernel
def _serves_as_well(problem: Problem, leg: Leg, pose: int, progress: int) -> bool:
    """Whether an action at a pose makes the leg's progress or, if that makes none, has the leg's effect."""
    height, world = problem.grid.height, problem.world
    if leg.progress == progress:
        is_free = leg.action == DROP or front_of(pose, height) == front_of(leg.end, height)
        return is_free and _leads_to(problem, pose, leg.action, progress, progress)
    if PICKUP <= leg.action <= DONE:
        return _leads_to(problem, pose, leg.action, progress, leg.progress)
    for index in range(world.move_count):
        if _leads_to(problem, pose, world.moves[index], progress, leg.progress):
            return True
    return False


@kernel
def _leads_to(problem: Problem, pose: int, action: int, progress: int, wanted: int) -> bool:
    """Whether an action is allowed at a pose, has some effect, and leaves the `wanted` progress."""
    if not attempt(problem, problem.start, pose, action):
        return False
    made = advance(problem.task, problem.world, problem.grid, problem.transition, progress)
    undo(problem.grid, problem.transition)
    return made == wanted and (made != progress or is_eventful(problem))
