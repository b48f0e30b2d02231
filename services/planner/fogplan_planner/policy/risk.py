"""What the search may touch. What may be fatal, or cannot be undone, waits for a later stage."""

from fogplan_core.belief.slot import RELOCKING, Memory, Slot, mover_traits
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
    COMMITTING,
    CONTAINER,
    DEADLY,
    DOORWAY,
    DRIFTS,
    ENDS,
    EVERYTHING,
    GAMBLING,
    IRREVERSIBLE,
    LIFTING,
    MOVES,
    OPENING,
    RETESTING,
    SPOILING,
    TOGGLING,
    WINNING,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.explore.visiting import tries_at
from fogplan_planner.search.workspace import GoalMasks, Workspace


@kernel
def withheld_by_risks(task: Task, episode_flags: int) -> int:
    withheld = 0
    for index in range(task.risk_count):
        withheld |= 0 if episode_flags & task.risks[index].until else task.risks[index].permit
    return withheld & EVERYTHING


@kernel
def restrict(w: Workspace, slot: Slot, permits: int) -> None:
    """Mark what is not permitted, and what the ledger has falsified, on the cells of a posed problem."""
    state = slot.now.state
    w.permits, w.restrictions, w.barred_flags = permits, 0, 0 if permits & COMMITTING else IRREVERSIBLE
    _fill_goal_masks(w.goal_masks, w.task, state.progress)
    w.goal_masks.movers = mover_traits(w.task, state.episode_flags)
    w.goal_masks.movers_expected = slot.step_state.movers_expected
    for index in range(w.thing_count):
        at = w.things[index]
        marks = _marks(w, w.cells[at])
        w.cells[at] |= marks
        w.restrictions += marks >> BARRED & 15
        if traits_of(w.world, w.cells[at]) & (DRIFTS | DEADLY) and not permits & GAMBLING:
            _keep_clear(w, at)
    w.hand |= _marks(w, w.hand) & NO_TOGGLE
    w.restrictions += w.hand >> BARRED & 15
    _apply_notes(w, slot.now)


@kernel
def _fill_goal_masks(goal_masks: GoalMasks, task: Task, progress: int) -> None:
    goal_masks.to_lift = goal_masks.to_toggle = goal_masks.to_enter = goal_masks.needed = (
        goal_masks.to_keep_shut
    ) = 0
    goal_masks.to_win, due = False, due_of(task, progress)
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
def _marks(w: Workspace, cell: Word) -> int:
    goal_masks, tags, traits = w.goal_masks, tags_of(w.task, cell), traits_of(w.world, cell)
    withheld = w.world.risky[cell & TILE] & ~w.permits
    marks = w.world.forbidden[cell & TILE] << BARRED & (NO_BUMP | NO_LIFT | NO_TOGGLE)
    if traits & goal_masks.movers:
        marks |= NO_BUMP | NO_LIFT * (goal_masks.movers_expected and not tags & goal_masks.to_lift)
    if withheld & LIFTING and not tags & goal_masks.to_lift:
        marks |= NO_LIFT
    if not tags & goal_masks.to_toggle:
        spoils = tags & goal_masks.to_keep_shut and not w.permits & SPOILING
        if (
            spoils
            or withheld & (TOGGLING | OPENING)
            or (traits & CONTAINER and _is_precious(w, tags & goal_masks.needed))
        ):
            marks |= NO_TOGGLE
    if (
        traits & ENDS
        and not tags & goal_masks.to_enter
        and not (goal_masks.to_win and traits & WINNING)
        and w.task.complete
    ):
        marks |= AVOID
    return marks


@kernel
def _is_precious(w: Workspace, tags: int) -> bool:
    """Whether the goal needs such a thing and, once it may be spoiled, no other would serve."""
    alike = 1 if tags_of(w.task, w.hand) & tags == tags else 0
    for index in range(w.thing_count if tags and w.permits & SPOILING else 0):
        alike += tags_of(w.task, w.cells[w.things[index]]) & tags == tags
    return tags != 0 and (alike <= 1 or not w.permits & SPOILING)


@kernel
def _keep_clear(w: Workspace, at: int) -> None:
    """Stay off ground that may throw the agent to its death, and away from what kills and moves."""
    hunts = traits_of(w.world, w.cells[at]) & (DEADLY | MOVES) == DEADLY | MOVES
    for heading in range(4):
        near = at + ahead(heading, w.grid.height)
        unsafe = traits_of(w.world, w.cells[near]) & DEADLY or w.cells[near] & TILE == UNSEEN
        if hunts or (w.world.drift[w.cells[at] & TILE] >> heading & 1 and unsafe):
            w.cells[near if hunts else at] |= AVOID
            w.restrictions += 1


@kernel
def _apply_notes(w: Workspace, memory: Memory) -> None:
    trials, retesting = w.setting.trials, w.permits & RETESTING != 0
    for index in range(len(trials)):
        trial = trials[index]
        at = index_of(w.grid, trial.x, trial.y)
        if at == NOWHERE or w.cells[at] & TILE == UNSEEN:
            continue
        if trial.action == RELOCKING:
            w.cells[at] |= RELOCKS * (not retesting and traits_of(w.world, w.cells[at]) & DOORWAY != 0)
        elif trial.falsified and not (
            retesting and tries_at(w, memory, trial.x, trial.y, trial.action) < MAX_TRIES
        ):
            w.cells[at] |= _ban(trial.action, trial.hand)


@kernel
def _ban(action: int, hand: int) -> int:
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
