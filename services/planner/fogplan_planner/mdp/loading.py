"""Loads a belief into a `Model`, and sizes up the problem."""

from fogplan_core.belief.environment import load_environment
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.task import COUNT_SHIFT, FLAGGED, UNDERFOOT, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign, count_ones
from fogplan_core.limits import MAX_COUNT
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import COMPASS, DONE, DROP, FORWARD, OWN, RIGHT
from fogplan_core.world.entities import is_predictable
from fogplan_core.world.episode_flags import SAW_CUE
from fogplan_core.world.grid import SEEN, TILE, traits_of
from fogplan_core.world.state import hash_pair
from fogplan_core.world.tables import (
    ANY,
    CONTAINER,
    DEADLY,
    ENDS,
    FORBIDDEN,
    LOSES,
    PATROL,
    PORTABLE,
    USEFUL,
    WALKABLE,
)
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.explore.fog import may_hide_more
from fogplan_planner.mdp.lookahead import choose_entities
from fogplan_planner.mdp.records import MAX_STATES, NARROW, UNPRUNED, Model, Objective
from fogplan_planner.mdp.states import begin_graph, cell_hash, ground_of
from fogplan_planner.mdp.viewpoints import clear_views
from fogplan_planner.policy.risk import mark_failures
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.forecast import make_forecast

# By which one more patrol multiplies the states. It is low, since patrols' periods have common factors.
_PATROL_STATES = 3
_WIDENING = 16  # the factor by which a LONG or WIDE graph counts prizes for more states than a NARROW one


@kernel
def survey(model: Model, slot: Slot) -> None:
    """Load the belief's map, and note what is on it."""
    problem, world, task = model.problem, slot.setting.world, slot.setting.task
    dynamics = world.dynamics
    load_problem(problem, slot)
    traits, tags, has_ending = 0, tags_of(task, problem.start.hand), False
    has_prizes = dynamics.is_prize[NOTHING] + dynamics.is_prize[problem.start.hand & TILE] != 0
    model.has_hazards = world.flags & LOSES != 0
    for index in range(problem.thing_count):
        cell = problem.cells[problem.things[index]]
        traits, tags = traits | traits_of(world, cell), tags | tags_of(task, cell)
        has_prizes, has_ending = (
            has_prizes or dynamics.is_prize[cell & TILE] != 0,
            has_ending or dynamics.is_ending[cell & TILE] != 0,
        )
        model.has_hazards |= traits_of(world, cell) & ENDS != 0 and not tags_of(task, cell)
    model.has_hazards |= traits & (DEADLY | FORBIDDEN) != 0
    # A thing that a rule names may turn into a prize.
    model.has_prizes = (
        dynamics.maximises_return and dynamics.best_prize > 0 and (has_prizes or traits & USEFUL != 0)
    )
    model.has_ending = has_ending or not dynamics.maximises_return
    model.ignores_heading = not dynamics.heading_matters
    for index in range(task.clause_count):
        clause = task.clauses[index]
        is_known = clause.predicate_kind == FLAGGED or tags & clause.subject != 0
        model.has_ending &= is_known or slot.now.state.progress >> index & 1 != 0
        model.ignores_heading &= clause.predicate_kind in (UNDERFOOT, FLAGGED)
    # Viewpoints that keep showing nothing new are given up.
    is_curious = slot.now.state.watchdog.replans < TUNING.spare_replans or not model.has_ending
    model.has_fog = is_curious and (traits & CONTAINER != 0 or may_hide_more(world, problem.grid))
    model.ignores_heading &= not model.has_fog
    model.movers = mover_traits(task, slot.now.state.episode_flags)
    load_environment(world, slot.now, model.environment)
    in_view = 0
    for at in range(problem.grid.width * problem.grid.height if slot.now.state.entities_count else 0):
        in_view += slot.now.grid.cells[at] >> SEEN == slot.now.state.step + 1
    model.is_all_in_view = in_view + 1 >= slot.now.known  # the agent hides its own cell


@kernel
def estimate_states(model: Model) -> float:
    """Roughly how many states the surveyed problem has."""
    problem, environment, world = model.problem, model.environment, model.problem.world
    cells, factor = 0, 1.0 * world.dynamics.delay_states
    for at in range(problem.grid.width * problem.grid.height):
        cells += traits_of(world, problem.cells[at]) & (WALKABLE | DEADLY) == WALKABLE
    for index in range(problem.thing_count):
        cell = problem.cells[problem.things[index]]
        if (
            traits_of(world, cell) & PORTABLE
            and world.numbers[DROP] != ANY
            and not world.dynamics.is_prize[cell & TILE]
        ):
            factor *= cells
        elif world.dynamics.is_prize[cell & TILE] or problem.task.counted & tags_of(problem.task, cell):
            factor *= 2
    for index in range(environment.entity_count):
        entity = environment.entities[index]
        if world.dynamics.movement[entity.tile] != PATROL:
            factor *= cells
        else:
            factor *= _PATROL_STATES * min(count_ones(entity.headings), 2)
    return factor * cells * (1 if model.ignores_heading else 4)


@kernel
def begin_exact_graph(model: Model, slot: Slot) -> int:
    """Make the belief's state the root of an empty graph that leaves nothing out. Returns its key."""
    grid = model.problem.grid
    map_hash = _load_root(model, slot, UNPRUNED)
    model.is_exact, model.forecast.steps = True, 0
    model.most_states = min(slot.setting.budget // TUNING.exact_budget_divisor, MAX_STATES)
    for at in range(grid.width * grid.height):
        map_hash ^= cell_hash(at, grid.cells[at])
    return _begin_graph(model, slot, map_hash)


@kernel
def begin_pruned_graph(model: Model, slot: Slot, width: int) -> None:
    """Make the belief's state the root of an empty graph with a forecast, and few entities."""
    map_hash = _load_root(model, slot, width)
    model.is_exact = False
    model.most_states = min(slot.setting.budget // TUNING.pruned_states_divisor, MAX_STATES)
    if width != UNPRUNED:
        narrow = TUNING.prize_states_in_fog if model.has_fog else TUNING.prize_states
        model.prize_states = narrow if width == NARROW else narrow * _WIDENING
    choose_entities(model, slot)
    make_forecast(model.forecast, model.problem, slot, model.environment)
    objective = model.objective
    if model.forecast.is_uncertain or model.follows_hazards:
        # It grows while the agent makes no progress, since waiting for a safer moment is then not helping.
        delays = min(slot.now.state.watchdog.replans / TUNING.patience, TUNING.patience)
        objective.discount = 1 - TUNING.step_share_among_hazards * (1 + delays)
    if model.has_fog and objective.has_deadline and not model.has_ending:
        # What a viewpoint reveals is of less use, the fewer steps are left after it.
        left = objective.steps_left + TUNING.steps_to_unseen_ending
        objective.discount = min(objective.discount, 1 - TUNING.optimism / left)
    if model.has_fog:
        clear_views(model, slot)
    _begin_graph(model, slot, map_hash)


@kernel
def _load_root(model: Model, slot: Slot, width: int) -> int:
    """Load the map without its entities. Returns a hash of what else a graph depends on, beyond its world."""
    problem, world, environment = model.problem, slot.setting.world, model.environment
    load_problem(problem, slot)
    problem.permits = 0
    mark_failures(problem, slot.now)
    load_environment(world, slot.now, environment)
    for index in range(environment.entity_count):
        at = environment.entities[index].at
        problem.cells[at] = ground_of(world, problem.cells[at])
    _set_objective(model.objective, slot)
    _order_actions(model)
    model.width, model.payoff_depth, model.prize_depth, model.prize_states = (
        width,
        UNREACHED,
        UNREACHED,
        MAX_STATES,
    )
    key = hash_pair(problem.grid.left << 32 ^ problem.grid.top, problem.grid.height << 32 | model.movers)
    return hash_pair(key, _count_subjects(model, slot) << 1 | model.objective.has_deadline)


@kernel
def _begin_graph(model: Model, slot: Slot, map_hash: Word) -> int:
    model.is_root_certain = True
    for index in range(model.environment.entity_count):
        model.is_root_certain &= is_predictable(slot.setting.world, model.environment.entities[index])
    return begin_graph(model, map_hash, slot.now.state.progress)


@kernel
def _set_objective(objective: Objective, slot: Slot) -> None:
    dynamics, state = slot.setting.world.dynamics, slot.now.state
    objective.steps_left = dynamics.max_steps - state.step
    objective.has_deadline = 0 < objective.steps_left <= TUNING.longest_horizon
    objective.action_noise = dynamics.action_noise
    objective.awaits_cue = dynamics.has_cues and not state.episode_flags & SAW_CUE
    if dynamics.maximises_return:
        objective.discount, objective.step_reward = 1 - TUNING.tie_share, dynamics.step_reward
        objective.best_ending, objective.unseen_prize = dynamics.best_ending, dynamics.best_prize
        objective.unseen_ending = dynamics.best_ending + dynamics.step_reward * TUNING.steps_to_unseen_ending
        objective.stakes = max(dynamics.best_ending, dynamics.best_prize, abs(dynamics.step_reward))
        receding = min(TUNING.least_horizon + 2 * slot.now.known, TUNING.longest_horizon)
    else:
        share = TUNING.step_share if objective.has_deadline else TUNING.step_share_without_limit
        objective.discount, objective.step_reward = 1 - share, 0
        objective.best_ending, objective.unseen_prize = 1, 0
        objective.unseen_ending = 1 - TUNING.tolerated_risk - share * TUNING.steps_to_unseen_ending
        objective.stakes = 1
        receding = TUNING.longest_horizon
    objective.steps_left = objective.steps_left if objective.has_deadline else receding


@kernel
def _order_actions(model: Model) -> None:
    """Order the actions for ties: those that do least come first, and a step comes before a turn."""
    world, count = model.problem.world, 0
    for rank in range(4):
        for number in range(world.action_count):
            action = world.primitives[number]
            is_move = action <= FORWARD or COMPASS <= action < OWN
            if rank == (3 if action <= RIGHT else 2 if is_move else 0 if action >= DONE else 1):
                model.action_order[count], count = number, count + 1


@kernel
def _count_subjects(model: Model, slot: Slot) -> int:
    """Make the problem's task a copy of the goal in which each "all" is a number. Returns their sum.

    A pruned graph counts only a few things ahead.
    """
    problem, goal, total = model.problem, slot.setting.task, 0
    if not goal.counted:
        return 0
    assign(model.task, goal)
    problem.task, counted = model.task, slot.now.state.progress >> COUNT_SHIFT
    for index in range(goal.clause_count):
        clause, known = model.task.clauses[index], 0
        if clause.count != 1 and not slot.now.state.progress >> index & 1:
            for thing in range(problem.thing_count):
                known += tags_of(goal, problem.cells[problem.things[thing]]) & clause.subject != 0
            known = min(known, TUNING.count_lookahead) if model.width != UNPRUNED else known
            clause.enough = min(counted + max(known, 1), clause.count or MAX_COUNT)
            total += clause.enough
    return total
