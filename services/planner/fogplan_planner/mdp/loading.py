"""Makes a belief's state the root of an empty graph."""

from fogplan_core.belief.environment import load_environment
from fogplan_core.goal.task import COUNT_SHIFT, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_COUNT
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import COMPASS, DONE, FORWARD, OWN, RIGHT
from fogplan_core.world.entities import is_predictable
from fogplan_core.world.state import hash_pair
from fogplan_planner.mdp.lookahead import choose_entities
from fogplan_planner.mdp.objective import discount_delays, set_objective
from fogplan_planner.mdp.records import (
    MAX_STATES,
    NARROW,
    UNPRUNED,
    MdpWorkspace,
)
from fogplan_planner.mdp.states import begin_graph, cell_hash, without_entity
from fogplan_planner.mdp.viewpoints import clear_views
from fogplan_planner.policy.risk import mark_failures
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.forecast import make_forecast

_RANKS = 4
_WIDENING = 16  # a LONG or WIDE graph counts prizes for this many times the states of a NARROW one


@kernel
def begin_exact_graph(mdp: MdpWorkspace, slot: Slot) -> int:
    """Make the belief's state the root of an empty graph that leaves nothing out. Returns its key."""
    grid = mdp.problem.grid
    map_hash = _load_root(mdp, slot, UNPRUNED)
    mdp.is_exact, mdp.forecast.steps = True, 0
    mdp.most_states = min(slot.setting.budget // TUNING.exact_budget_divisor, MAX_STATES)
    for at in range(grid.width * grid.height):
        map_hash ^= cell_hash(at, grid.cells[at])
    return _begin_graph(mdp, slot, map_hash)


@kernel
def begin_pruned_graph(mdp: MdpWorkspace, slot: Slot, width: int) -> None:
    """Make the belief's state the root of an empty graph with a forecast, and few entities."""
    map_hash = _load_root(mdp, slot, width)
    mdp.is_exact = False
    mdp.most_states = min(slot.setting.budget // TUNING.pruned_states_divisor, MAX_STATES)
    if width != UNPRUNED:
        narrow = TUNING.prize_states_in_fog if mdp.has_fog else TUNING.prize_states
        mdp.prize_states = narrow if width == NARROW else narrow * _WIDENING
    choose_entities(mdp, slot)
    make_forecast(mdp.forecast, mdp.problem, slot, mdp.environment)
    discount_delays(mdp, slot)
    if mdp.has_fog:
        clear_views(mdp, slot)
    _begin_graph(mdp, slot, map_hash)


@kernel
def _load_root(mdp: MdpWorkspace, slot: Slot, width: int) -> int:
    """Load the map without its entities. Returns a hash of the settings under which a graph can be reused."""
    problem, world, environment = mdp.problem, slot.setting.world, mdp.environment
    load_problem(problem, slot)
    problem.permits = 0
    mark_failures(problem, slot.now)
    load_environment(world, slot.now, environment)
    for index in range(environment.entity_count):
        at = environment.entities[index].at
        problem.cells[at] = without_entity(world, problem.cells[at])
    set_objective(mdp.objective, slot)
    _order_actions(mdp)
    mdp.width, mdp.prize_states = width, MAX_STATES
    mdp.payoff_depth = mdp.prize_depth = UNREACHED
    key = hash_pair(problem.grid.left << 32 ^ problem.grid.top, problem.grid.height << 32 | mdp.movers)
    return hash_pair(key, _count_subjects(mdp, slot) << 1 | mdp.objective.has_deadline)


@kernel
def _begin_graph(mdp: MdpWorkspace, slot: Slot, map_hash: Word) -> int:
    mdp.is_root_certain = True
    for index in range(mdp.environment.entity_count):
        mdp.is_root_certain &= is_predictable(slot.setting.world, mdp.environment.entities[index])
    return begin_graph(mdp, map_hash, slot.now.state.progress)


@kernel
def _order_actions(mdp: MdpWorkspace) -> None:
    """List the actions in the order in which they win ties."""
    world, count = mdp.problem.world, 0
    for rank in range(_RANKS):
        for number in range(world.action_count):
            if _rank_in_ties(world.primitives[number]) == rank:
                mdp.action_order[count], count = number, count + 1


@kernel
def _rank_in_ties(action: int) -> int:
    """First the actions that often do nothing, and so may serve as a wait; then steps; then turns."""
    if action <= RIGHT:
        return 3
    if action == FORWARD or COMPASS <= action < OWN:
        return 2
    return 1 if action < DONE else 0


@kernel
def _count_subjects(mdp: MdpWorkspace, slot: Slot) -> int:
    """Make the problem's task a copy of the goal in which each "all" is a number. Returns their sum.

    A pruned graph counts only a few things ahead.
    """
    problem, goal, total = mdp.problem, slot.setting.task, 0
    if not goal.counted:
        return 0
    assign(mdp.task, goal)
    problem.task, counted = mdp.task, slot.now.state.progress >> COUNT_SHIFT
    for index in range(goal.clause_count):
        clause, known = mdp.task.clauses[index], 0
        if clause.count != 1 and not slot.now.state.progress >> index & 1:
            for thing in range(problem.thing_count):
                known += tags_of(goal, problem.cells[problem.things[thing]]) & clause.subject != 0
            known = min(known, TUNING.count_lookahead) if mdp.width != UNPRUNED else known
            clause.enough = min(counted + max(known, 1), clause.count or MAX_COUNT)
            total += clause.enough
    return total
