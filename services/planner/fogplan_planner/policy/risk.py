"""Marks on the search's map what the permits rule out, and what is known to fail."""

from fogplan_core.belief.records import Memory
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.task import CHANGED, FLAGGED, KEEPS_SHUT, PASSED, UNDERFOOT, Task, due_of, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.world.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.grid import (
    AVOID,
    BARRED,
    FAILED_TOOL,
    NO_BUMP,
    NO_DROP,
    NO_ENTRY,
    NO_LIFT,
    NO_TOGGLE,
    NOWHERE,
    RELOCKS,
    TILE,
    ahead,
    index_of,
    traits_of,
)
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import (
    CONTAINER,
    DEADLY,
    DOORWAY,
    ENDS,
    IRREVERSIBLE,
    LIFTING,
    MAY_BE_IRREVERSIBLE,
    MAY_RETRY_FAILURES,
    MAY_RISK_DEATH,
    MAY_USE_UP_GOAL_OBJECTS,
    OPENING,
    RISK_PERMITS,
    TOGGLING,
    WINNING,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.explore.visiting import tries_at
from fogplan_planner.search.records import GoalMasks, Problem
from fogplan_planner.slot import Slot


@kernel
def withheld_by_risks(task: Task, episode_flags: int) -> int:
    """The permits that the task's risks still withhold, given what the episode has shown."""
    withheld = 0
    for index in range(task.risk_count):
        withheld |= 0 if episode_flags & task.risks[index].until else task.risks[index].permit
    return withheld & RISK_PERMITS


@kernel
def restrict(problem: Problem, slot: Slot, permits: int, look_ahead: bool) -> None:
    """Mark on a loaded problem's cells what is not permitted, and what the ledger has falsified.

    What the clauses now due ask for is permitted. With `look_ahead`, so is what later ones ask for.
    """
    state = slot.now.state
    problem.permits, problem.restrictions, problem.barred_flags = (
        permits,
        0,
        0 if permits & MAY_BE_IRREVERSIBLE else IRREVERSIBLE,
    )
    _fill_goal_masks(problem.goal_masks, problem.task, state.progress, look_ahead)
    problem.goal_masks.movers = mover_traits(problem.task, state.episode_flags)
    problem.goal_masks.movers_expected = slot.step_state.movers_expected
    for index in range(problem.thing_count):
        at = problem.things[index]
        marks = _marks(problem, problem.cells[at])
        problem.cells[at] |= marks
        problem.restrictions += marks >> BARRED & 15
        if traits_of(problem.world, problem.cells[at]) & DEADLY and not permits & MAY_RISK_DEATH:
            _avoid_slips_onto(problem, at)
    problem.start.hand |= _marks(problem, problem.start.hand) & NO_TOGGLE
    problem.restrictions += problem.start.hand >> BARRED & 15
    mark_failures(problem, slot.now)


@kernel
def _fill_goal_masks(goal_masks: GoalMasks, task: Task, progress: int, look_ahead: bool) -> None:
    goal_masks.to_lift = goal_masks.to_toggle = goal_masks.to_enter = goal_masks.needed = (
        goal_masks.to_keep_shut
    ) = 0
    goal_masks.to_win, due = False, ~progress if look_ahead else due_of(task, progress)
    for index in range(task.clause_count):
        clause = task.clauses[index]
        if not progress >> index & 1:
            goal_masks.needed |= clause.subject | clause.partner
            goal_masks.to_keep_shut |= (clause.subject | clause.partner) * (clause.flags & KEEPS_SHUT != 0)
        if due >> index & 1:
            goal_masks.to_lift |= clause.carried
            goal_masks.to_toggle |= clause.subject * (
                clause.predicate_kind == CHANGED or clause.actions == 1 << TOGGLE
            )
            goal_masks.to_enter |= clause.subject * (clause.predicate_kind in (UNDERFOOT, PASSED))
            goal_masks.to_win |= clause.predicate_kind == FLAGGED


@kernel
def _marks(problem: Problem, cell: Word) -> int:
    """The NO_BUMP, NO_LIFT, NO_TOGGLE and AVOID marks for one thing."""
    goal_masks, tags, traits = problem.goal_masks, tags_of(problem.task, cell), traits_of(problem.world, cell)
    withheld = problem.world.risky[cell & TILE] & ~problem.permits
    marks = problem.world.forbidden[cell & TILE] << BARRED & (NO_BUMP | NO_LIFT | NO_TOGGLE)
    if traits & goal_masks.movers:
        marks |= NO_BUMP | NO_LIFT * (goal_masks.movers_expected and not tags & goal_masks.to_lift)
    if withheld & LIFTING and not tags & goal_masks.to_lift:
        marks |= NO_LIFT
    if not tags & goal_masks.to_toggle:
        spoils = tags & goal_masks.to_keep_shut and not problem.permits & MAY_USE_UP_GOAL_OBJECTS
        if (
            spoils
            or withheld & (TOGGLING | OPENING)
            or (traits & CONTAINER and _must_stay_intact(problem, tags & goal_masks.needed))
        ):
            marks |= NO_TOGGLE
    if (
        traits & ENDS
        and not tags & goal_masks.to_enter
        and not (goal_masks.to_win and traits & WINNING)
        and problem.task.all_clauses
    ):
        marks |= AVOID
    return marks


@kernel
def _must_stay_intact(problem: Problem, tags: int) -> bool:
    """Whether the goal needs a container with these tags. With MAY_USE_UP_GOAL_OBJECTS, one is enough."""
    alike = 1 if tags_of(problem.task, problem.start.hand) & tags == tags else 0
    if tags and problem.permits & MAY_USE_UP_GOAL_OBJECTS:
        for index in range(problem.thing_count):
            alike += tags_of(problem.task, problem.cells[problem.things[index]]) & tags == tags
    return tags != 0 and (alike <= 1 or not problem.permits & MAY_USE_UP_GOAL_OBJECTS)


@kernel
def _avoid_slips_onto(problem: Problem, at: int) -> None:
    """Mark as AVOID the neighbours of a deadly cell from which chance may move the agent."""
    for heading in range(4):
        near = at + ahead(heading, problem.grid.height)
        if problem.world.dynamics.is_slippery[problem.cells[near] & TILE]:
            problem.cells[near] |= AVOID
            problem.restrictions += 1


@kernel
def mark_failures(problem: Problem, memory: Memory) -> None:
    """Mark the transitions that the ledger has falsified, and the doors that lock again."""
    trials, retesting = problem.setting.trials, problem.permits & MAY_RETRY_FAILURES != 0
    for index in range(len(trials)):
        trial = trials[index]
        at = index_of(problem.grid, trial.x, trial.y)
        if at == NOWHERE or problem.cells[at] & TILE == UNSEEN:
            continue
        if trial.relocks:
            problem.cells[at] |= RELOCKS * (
                not retesting and traits_of(problem.world, problem.cells[at]) & DOORWAY != 0
            )
        elif trial.falsified and not (
            retesting and tries_at(problem, memory, trial.x, trial.y, trial.action) < MAX_TRIES
        ):
            problem.cells[at] |= _failure_marks(trial.action, trial.hand)


@kernel
def _failure_marks(action: int, hand: int) -> int:
    """The marks for a cell on which an action fails."""
    if action == TOGGLE:
        return NO_TOGGLE if hand == NOTHING else FAILED_TOOL
    return (
        NO_ENTRY | NO_BUMP
        if action == FORWARD
        else NO_LIFT
        if action == PICKUP
        else NO_DROP
        if action == DROP
        else 0
    )
