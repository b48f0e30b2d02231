"""Decides which transitions a search may use: the safe ones that no mark on the map forbids."""

from fogplan_core.goal.task import ACTED_ON, FLAGGED, Task, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import COMPASS, DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import (
    AVOID,
    FAILED_TOOL,
    NO_BUMP,
    NO_DROP,
    NO_ENTRY,
    NO_LIFT,
    NO_TOGGLE,
    RELOCKS,
    TILE,
    ahead,
    front_of,
    index_of,
    place_of,
    traits_of,
)
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import (
    ANY,
    DEADLY,
    FORBIDDEN,
    IS_EMPTY,
    JUMPS,
    LOCK,
    LOSES,
    MAY_RETRY_FAILURES,
    MAY_RISK_DEATH,
    MAY_USE_UP_GOAL_OBJECTS,
    NEAR,
    OPAQUE,
    PORTABLE,
    PUSHES,
    SLIDES,
    WALKABLE,
    WINS,
    Tables,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_core.world.transition import (
    BLOCKED,
    INTO_FOG,
    TRESPASSES,
    Transition,
    begin_transition,
    is_interaction,
    undo,
)
from fogplan_planner.search.records import Problem, Relaxation


@kernel
def attempt(problem: Problem, state: SimState, pose: int, action: int) -> bool:
    """Apply an action to a state with the agent put at `pose`, and say whether a plan may use it.

    If so, its edits stand until `undo`.
    """
    transition = problem.transition
    begin_transition(problem.grid, transition, state, pose)
    apply(problem.world, problem.grid, transition, action)
    if (
        _is_safe(problem, action)
        and is_permitted(problem)
        and (not len(problem.task.spoils) or not _spoils(problem))
    ):
        return True
    undo(problem.grid, transition)
    return False


@kernel
def is_eventful(problem: Problem) -> bool:
    """Whether the last attempted transition changes more than the pose."""
    return is_interaction(problem.transition) or problem.transition.flags & (WINS | INTO_FOG) != 0


@kernel
def is_passable(world: Tables, tile: int) -> bool:
    """Whether a tile is safe to walk on as it is."""
    return world.traits[tile] & (WALKABLE | DEADLY | FORBIDDEN) == WALKABLE


@kernel
def _is_safe(problem: Problem, action: int) -> bool:
    """Whether the transition neither loses, nor is barred, nor steps at something solid for no reason."""
    transition, first = problem.transition, problem.task.clauses[0]
    if transition.flags & (LOSES | TRESPASSES | problem.barred_flags) or transition.crossed & AVOID:
        return False
    if (
        problem.barred_flags
        and transition.after.pose >> 2 != transition.before.pose >> 2
        and problem.world.no_return[transition.entered & TILE]
    ):
        return False
    if (
        transition.action == DROP
        and transition.after.pose == transition.before.pose
        and problem.cells[transition.after.pose >> 2] != transition.entered
    ):
        return False  # a recipe's product would lie under the agent
    if transition.flags & INTO_FOG:
        return first.predicate_kind == FLAGGED and first.gains == INTO_FOG and may_move_into_fog(problem)
    if not transition.flags & BLOCKED:
        return True
    # A compass move into something solid is how such an agent turns.
    harmless = transition.faced & TILE != UNSEEN and not transition.faced & (NO_BUMP | NO_ENTRY)
    return harmless and (action >= COMPASS or transition.bumped or _is_asked_for(problem.task, transition))


@kernel
def _is_asked_for(task: Task, transition: Transition) -> bool:
    """Whether the task is to bump into this very tile, with what is in hand."""
    clause = task.clauses[0]
    return (
        clause.predicate_kind == ACTED_ON
        and clause.actions == 1 << FORWARD
        and tags_of(task, transition.faced) & clause.subject != 0
        and tags_of(task, transition.before.hand) & clause.partner == clause.partner
    )


@kernel
def may_move_into_fog(problem: Problem) -> bool:
    """Whether the effect, whose outcome depends on an unseen cell, may be used as a last resort.

    It may if a tile causes it: a slide, a jump, a push, or a step off opaque ground, from which nothing can
    be seen. Any other step into fog is a blind choice.
    """
    transition = problem.transition
    from_opaque = (
        traits_of(problem.world, problem.cells[transition.before.pose >> 2]) & OPAQUE != 0
        and not problem.setting.shelved_cells
    )
    return not is_blocked_in_fog(problem) and (
        _is_push_into_fog(transition)
        or from_opaque
        or transition.flags & (SLIDES | JUMPS) != 0
        or not refuses_blind_choices(problem.setting.task)
    )


@kernel
def is_blocked_in_fog(problem: Problem) -> bool:
    """Whether the transition needs an unseen cell to be free, and an earlier try has shown that it is not."""
    transition, height = problem.transition, problem.grid.height
    if transition.flags & (INTO_FOG | BLOCKED) != INTO_FOG | BLOCKED:
        return False
    beyond = ahead(transition.before.pose & 3, height) * _is_push_into_fog(transition)
    return _is_occupied(problem, front_of(transition.before.pose, height) + beyond)


@kernel
def _is_push_into_fog(transition: Transition) -> bool:
    """Whether a transition with INTO_FOG would push a seen tile into an unseen cell."""
    return transition.flags & BLOCKED != 0 and transition.faced & TILE != UNSEEN


@kernel
def _is_occupied(problem: Problem, at: int) -> bool:
    """Whether the ledger has found that an unseen cell is not free. It records that as a failed DROP."""
    trials, (x, y) = problem.setting.trials, place_of(problem.grid, at)
    for index in range(len(trials)):
        trial = trials[index]
        if trial.falsified and trial.action == DROP and trial.x == x and trial.y == y:
            return not problem.permits & MAY_RETRY_FAILURES or trial.failures >= MAX_TRIES
    return False


@kernel
def refuses_blind_choices(task: Task) -> bool:
    """Whether one of the world's risks withholds gambles."""
    refuses = False
    for index in range(task.risk_count):
        refuses |= task.risks[index].permit == MAY_RISK_DEATH
    return refuses


@kernel
def is_permitted(problem: Problem) -> bool:
    """Whether the front cell's marks allow the action."""
    transition, faced = problem.transition, problem.transition.faced
    if transition.action == FORWARD:
        return not (transition.flags & (PUSHES | BLOCKED) and faced & NO_BUMP) and (
            not faced & RELOCKS or has_tool(problem.world, faced, transition.before.hand)
        )
    if transition.action == TOGGLE:
        return not faced & NO_TOGGLE and not (
            faced & FAILED_TOOL
            and has_failed(
                problem, front_of(transition.before.pose, problem.grid.height), transition.before.hand
            )
        )
    return not faced & (
        NO_LIFT if transition.action == PICKUP else NO_DROP if transition.action == DROP else 0
    )


@kernel
def _spoils(problem: Problem) -> bool:
    """Whether the transition wastes something that the goal needs, without the permit for that.

    It may use the thing up, or make it on a cell where it cannot be used.
    """
    transition, spoils = problem.transition, False
    if not problem.permits & MAY_USE_UP_GOAL_OBJECTS:
        for index in range(transition.rule_count):
            spoils |= problem.task.spoils[transition.rules[index]] != 0
        for index in range(transition.edit_count):
            spoils |= _lacks_clearance(problem, transition.edits[index].at)
    return spoils


@kernel
def _lacks_clearance(problem: Problem, at: int) -> bool:
    """Whether a side from which the tile on a cell has to be used is not free, and cannot be cleared."""
    sides, lacks = problem.setting.task.clearance[problem.cells[at] & TILE], False
    for side in range(4):
        if sides >> side & 1:
            neighbour = problem.cells[at + ahead(side, problem.grid.height)]
            lacks |= not traits_of(problem.world, neighbour) & (IS_EMPTY | PORTABLE)
    return lacks


@kernel
def has_failed(problem: Problem, at: int, tool: Word) -> bool:
    """Whether the ledger has found that a tool does not work on a cell."""
    trials, failed = problem.setting.trials, False
    for index in range(len(trials)):
        trial = trials[index]
        failed |= (
            trial.falsified and trial.hand == tool & TILE and index_of(problem.grid, trial.x, trial.y) == at
        )
    return failed


@kernel
def has_tool(world: Tables, cell: Word, hand: Word) -> bool:
    """Whether the hand holds a tool that would open this thing, if it locked itself again."""
    if hand != NOTHING:
        for index in range(len(world.rules)):
            rule = world.rules[index]
            same_thing = world.family[rule.tile] == world.family[cell & TILE]
            if same_thing and rule.holding == hand & TILE and traits_of(world, rule.tile) & LOCK:
                return True
    return False


@kernel
def waste(relaxation: Relaxation, planned: bool) -> int:
    """The penalty for a move that converts a thing by passing next to it.

    With `planned`, useful ones are free.
    """
    problem = relaxation.problem
    cost = 0
    for index in range(problem.transition.rule_count):
        rule = problem.world.rules[problem.transition.rules[index]]
        if (
            rule.event == NEAR
            and rule.becomes != ANY
            and not (planned and relaxation.relevant_tiles[rule.becomes])
        ):
            cost += TUNING.waste_cost
    return cost
