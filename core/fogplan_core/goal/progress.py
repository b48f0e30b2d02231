"""How a transition advances a goal."""

from fogplan_core.goal.task import (
    ACTED_ON,
    AROUND,
    AT_VIEWPOINT,
    CHANGED,
    CLAUSE_BITS,
    CLEARS_WAY,
    COUNT_SHIFT,
    DIAGONAL,
    EMPTY_HANDED,
    FLAGGED,
    IN_FRONT,
    MADE,
    PASSAGE,
    PASSED,
    PUT,
    TAKEN,
    UNDERFOOT,
    Predicate,
    Task,
    tags_of,
)
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.limits import MAX_COUNT
from fogplan_core.world.actions import OWN
from fogplan_core.world.geometry import is_chokepoint
from fogplan_core.world.grid import HANDLED, NOWHERE, TILE, VIEWPOINT, Grid, ahead, front_of, traits_of
from fogplan_core.world.tables import ANY, DROPS, LIFTS, OPAQUE, PUSHES, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition, edit

IN_HAND = -2


@kernel
def advance(task: Task, world: Tables, grid: Grid, transition: Transition, progress: int) -> int:
    """The goal's progress after a transition, whose edits are on the grid.

    A thing that meets a counted clause is marked HANDLED, so that it counts once.
    """
    before = progress
    for index in range(task.clause_count):
        clause = task.clauses[index]
        if progress >> index & 1 or clause.needs & ~progress or clause.apart & progress & ~before:
            continue
        # An action of the world's own can meet any clause that does not name one action.
        if not (
            clause.actions >> transition.action & 1
            or (transition.action >= OWN and count_ones(clause.actions) > 1)
        ):
            continue
        place = subject_place(task, clause, world, grid, transition)
        if clause.predicate_kind == PASSED:
            progress, place = _track_passage(task, clause, transition, progress, place)
        if place == NOWHERE:
            continue
        if clause.count != 1:
            progress += (progress >> COUNT_SHIFT < MAX_COUNT) << COUNT_SHIFT
            _mark_handled(grid, transition, place)
        if clause.count == 1:
            progress |= clause.group
        elif progress >> COUNT_SHIFT == clause.enough:
            progress = progress & CLAUSE_BITS | clause.group
    return progress


@kernel
def subject_place(task: Task, clause: Predicate, world: Tables, grid: Grid, transition: Transition) -> int:
    """Where the subject is if a clause's predicate holds after a transition: a cell, IN_HAND or NOWHERE."""
    predicate_kind, at, front = (
        clause.predicate_kind,
        transition.after.pose >> 2,
        front_of(transition.after.pose, grid.height),
    )
    if predicate_kind == AT_VIEWPOINT:
        return at if grid.cells[at] & VIEWPOINT << (transition.after.pose & 3) else NOWHERE
    if predicate_kind == FLAGGED:
        return at if transition.flags & clause.gains else NOWHERE
    if predicate_kind == UNDERFOOT:
        return at if tags_of(task, transition.entered) & clause.subject else NOWHERE
    if predicate_kind == IN_FRONT:
        return front if tags_of(task, grid.cells[front]) & clause.subject else NOWHERE
    if predicate_kind == AROUND:
        return _neighbour(task, clause, grid, at, clause.subject)
    if predicate_kind == PASSED:
        return (
            transition.before.pose >> 2
            if tags_of(task, grid.cells[transition.before.pose >> 2]) & clause.subject
            else NOWHERE
        )
    if predicate_kind in (TAKEN, MADE):
        gained = transition.after.hand if transition.after.hand != transition.before.hand else NOTHING
        if tags_of(task, gained) & clause.subject:
            return IN_HAND
        if predicate_kind == TAKEN:
            return at if tags_of(task, transition.taken) & clause.subject else NOWHERE
    if (
        predicate_kind != PUT
        and clause.partner
        and not tags_of(task, transition.before.hand) & clause.partner
    ):
        return NOWHERE
    if predicate_kind == ACTED_ON:
        fits = tags_of(task, transition.faced) & clause.subject
        ready = transition.before.hand == NOTHING or not clause.flags & EMPTY_HANDED
        return front_of(transition.before.pose, grid.height) if fits and ready else NOWHERE
    return _edited_subject(task, clause, world, grid, transition)


@kernel
def _edited_subject(task: Task, clause: Predicate, world: Tables, grid: Grid, transition: Transition) -> int:
    """The edited cell that meets a predicate about a change, or NOWHERE."""
    for index in range(transition.edit_count):
        change = transition.edits[index]
        if clause.predicate_kind == CHANGED:
            was, now = traits_of(world, change.was), traits_of(world, change.now)
            # To carry a thing off is not to open it, unless that clears the view.
            lost = was & ~now & (OPAQUE if transition.flags & LIFTS else -1)
            if tags_of(task, change.was) & clause.subject and (
                lost & clause.loses or now & ~was & clause.gains
            ):
                return change.at
        elif (clause.predicate_kind == MADE or transition.flags & (DROPS | PUSHES)) and tags_of(
            task, change.now
        ) & clause.subject:
            if clause.partner and _neighbour(task, clause, grid, change.at, clause.partner) == NOWHERE:
                continue
            if not (clause.flags & CLEARS_WAY and is_chokepoint(world, grid, change.at)):
                return change.at
    return NOWHERE


@kernel
def _neighbour(task: Task, clause: Predicate, grid: Grid, at: int, tag: int) -> int:
    """A neighbour of a cell whose thing has a tag, on a side that the clause allows; or NOWHERE."""
    for heading in range(4):
        near = at + ahead(heading, grid.height)
        if clause.sides >> heading & 1 and tags_of(task, grid.cells[near]) & tag:
            return near
        corner = near + ahead((heading + 1) & 3, grid.height)
        if clause.flags & DIAGONAL and tags_of(task, grid.cells[corner]) & tag:
            return corner
    return NOWHERE


@kernel
def _track_passage(
    task: Task, clause: Predicate, transition: Transition, progress: int, left: int
) -> tuple[int, int]:
    """Track a "go through" clause. Returns the progress, and the subject's cell if it has been passed.

    The heading of entry is kept in the progress. To leave by any side but that of entry is to pass through.
    """
    if transition.after.pose >> 2 == transition.before.pose >> 2:
        return progress, NOWHERE
    heading, entered_by = transition.after.pose & 3, (progress >> PASSAGE & 7) - 1
    through = left != NOWHERE and entered_by != ANY and heading != entered_by ^ 2
    if left != NOWHERE:
        progress &= ~(7 << PASSAGE)
    if tags_of(task, transition.entered) & clause.subject and not through:
        progress = progress & ~(7 << PASSAGE) | heading + 1 << PASSAGE
    return progress, left if through else NOWHERE


@kernel
def _mark_handled(grid: Grid, transition: Transition, place: int) -> None:
    if place == IN_HAND:
        transition.after.hand |= HANDLED
    elif grid.cells[place] & TILE != NOTHING:
        edit(grid, transition, place, grid.cells[place] | HANDLED)
