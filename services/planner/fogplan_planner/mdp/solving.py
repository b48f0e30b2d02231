"""Chooses how to solve a belief's Markov decision process, and what to do if that gives no plan.

| The problem | Method |
|---|---|
| chance is harmless on the known map | the classical search |
| small and wholly seen, with chance or prizes | an exact graph, which is cached |
| any other | a pruned graph, deepened and then widened until its solution is good enough |
"""

import math

from fogplan_core.goal.purpose import NO_PURPOSE
from fogplan_core.kernel import kernel
from fogplan_core.planning import Abstention
from fogplan_core.tuning import TUNING
from fogplan_core.world.entities import is_predictable, is_steady_patrol
from fogplan_core.world.episode_flags import TOO_MANY_STATES
from fogplan_core.world.tables import UNKNOWN_MOVEMENT, WANDER
from fogplan_planner.mdp.advice import adopt_policy, flags_on_route, price_choices
from fogplan_planner.mdp.expansion import grow, is_out_of_room
from fogplan_planner.mdp.hash_map import MISSING, get
from fogplan_planner.mdp.loading import begin_exact_graph, begin_pruned_graph, estimate_states, survey
from fogplan_planner.mdp.records import (
    COLLECTS,
    LONG,
    LOOKS,
    NARROW,
    PAYS,
    TERMINAL,
    UNPRUNED,
    WIDE,
    Graph,
    Model,
)
from fogplan_planner.mdp.value_iteration import exploration_gain, row_of, solve, solve_stationary
from fogplan_planner.phases import DECIDE, RESPOND, STOPPED
from fogplan_planner.policy.gate import STANDS
from fogplan_planner.policy.plans import clear_plan
from fogplan_planner.policy.strategies import CHANGED_GOAL, assume_fully_explored
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import DETERMINISED, HOPELESS, SOLVED, Slot
from fogplan_planner.tracking.entities import is_harmless
from fogplan_planner.workspace import Workspace

_GOAL_MET = int(Abstention.GOAL_MET)
_SPARE_STEPS = 32  # of a pruned solution's horizon, beyond twice the depth of its graph
_SWEEPS, _SWEEPS_WITH_CHANCE = 16, 20  # after which a stationary solution is taken not to converge
_POOR_VIEW = 16  # the delay of a viewpoint that shows a single cell


@kernel
def plan_mdp(w: Workspace, model: Model, slot: Slot, cached: Graph) -> int:
    """Plan for a slot, or only price its actions if its plan stands. Returns the next phase.

    `cached` is an earlier exact graph of this world and goal, which may be empty. `model.is_worth_caching`
    says whether the model's own graph is now such a one.
    """
    dynamics, step_state = slot.setting.world.dynamics, slot.step_state
    model.is_worth_caching = False
    survey(model, slot)
    if dynamics.is_determinisable and (not slot.setting.task.all_clauses or _is_chance_harmless(model, slot)):
        return _leave_to_classical_search(slot)
    states = _exact_states(model, slot)
    is_small = states <= _states_worth_solving(model, slot)
    if not is_small and model.has_prizes and not _has_chance(model, slot):
        # An exact solution would be affordable only for the last few prizes, where a pruned one does as well.
        slot.now.state.episode_flags |= TOO_MANY_STATES
    if not (is_small and _solve_exactly(model, slot, cached)):
        _solve_pruned(model, slot)
        is_poor = not model.has_way or row_of(model.graph, 0, model.graph.horizon).risk > TUNING.good_enough
        if is_poor and states <= slot.setting.budget // TUNING.exact_budget_divisor:
            _solve_exactly(model, slot, cached)
    if model.problem.stop[0]:
        return STOPPED
    if model.has_way:
        step_state.mdp_status = SOLVED
        return RESPOND
    if step_state.cause == STANDS or dynamics.is_determinisable:
        return _leave_to_classical_search(slot)
    if dynamics.maximises_return and not step_state.gave_up:
        clear_plan(slot, NO_PURPOSE)
        step_state.abstention = _GOAL_MET
        return RESPOND
    if assume_fully_explored(w, slot) != CHANGED_GOAL:
        step_state.mdp_status = HOPELESS
    return DECIDE


@kernel
def _is_chance_harmless(model: Model, slot: Slot) -> bool:
    """Whether slips and entities can only delay the agent, so that it may plan as if there were none."""
    world, state = slot.setting.world, slot.now.state
    if world.dynamics.is_stochastic and (model.has_hazards or not world.dynamics.has_uniform_chance):
        return False
    for index in range(state.entities_count):
        tile = slot.now.entities[index].tile
        has_pattern = world.dynamics.movement[tile] not in (WANDER, UNKNOWN_MOVEMENT)
        # The classical search cannot time its steps, which may be why it is making no progress.
        if has_pattern or not is_harmless(world, tile) or state.watchdog.replans > TUNING.replans_to_stall:
            return False
    return True


@kernel
def _leave_to_classical_search(slot: Slot) -> int:
    slot.step_state.mdp_status, slot.step_state.gave_up = DETERMINISED, False
    return RESPOND if slot.step_state.cause == STANDS else DECIDE


@kernel
def _exact_states(model: Model, slot: Slot) -> float:
    """Roughly the size of an exact graph. It is infinite if the state is not known, or not all in its key."""
    setting, environment = slot.setting, model.environment
    is_known = not model.has_fog and environment.entity_count == slot.now.state.entities_count
    for index in range(environment.entity_count):
        is_known &= model.is_all_in_view or is_predictable(setting.world, environment.entities[index])
    if not is_known or setting.task.has_places or len(setting.trials):
        return math.inf
    return estimate_states(model)


@kernel
def _has_chance(model: Model, slot: Slot) -> bool:
    has_chance = slot.setting.world.dynamics.is_stochastic
    for index in range(model.environment.entity_count):
        has_chance |= not is_steady_patrol(slot.setting.world, model.environment.entities[index].tile)
    return has_chance


@kernel
def _states_worth_solving(model: Model, slot: Slot) -> int:
    """The size up to which an exact graph is tried first. It depends on how much a pruned one may miss."""
    budget = slot.setting.budget
    if _has_chance(model, slot):
        return budget // TUNING.exact_budget_divisor
    has_choice = model.has_prizes or slot.setting.task.counted != 0
    return budget // TUNING.deterministic_budget_divisor if has_choice else 0


@kernel
def _solve_exactly(model: Model, slot: Slot, cached: Graph) -> bool:
    """Returns False if the graph does not fit in the budget."""
    if slot.now.state.episode_flags & TOO_MANY_STATES:
        return False
    key = begin_exact_graph(model, slot)
    root, steps_left = get(cached.index, key) if cached.node_count else MISSING, model.objective.steps_left
    if root != MISSING and _covers(model, cached, root):
        _advise(model, cached, slot, root, steps_left, TUNING.exact_plan_length)
        return True
    grow(model, slot, 0)
    if is_out_of_room(model) or not solve(model, steps_left):
        slot.now.state.episode_flags |= TOO_MANY_STATES
        return False
    model.is_worth_caching = True
    _advise(model, model.graph, slot, 0, steps_left, TUNING.exact_plan_length)
    return True


@kernel
def _covers(model: Model, graph: Graph, root: int) -> bool:
    """Whether a solution has every sweep that a plan from this node needs, for the steps that are left."""
    steps_left = model.objective.steps_left
    spent = graph.nodes[root].depth if model.objective.has_deadline else 0
    first_needed = max(min(steps_left - TUNING.exact_plan_length, graph.sweeps), 1)
    return spent + steps_left <= graph.horizon and first_needed > graph.sweeps - graph.kept_sweeps


@kernel
def _solve_pruned(model: Model, slot: Slot) -> None:
    graph, objective, dynamics = model.graph, model.objective, slot.setting.world.dynamics
    # Without a mission to meet, a search that finds nothing is no reason to spend the whole budget.
    for width in range((WIDE if dynamics.maximises_return else UNPRUNED) + 1):
        if width == LONG and model.prize_depth == UNREACHED:
            continue
        begin_pruned_graph(model, slot, width)
        _deepen(model, slot)
        slot.step_state.spent += model.expanded
        if model.problem.stop[0]:
            return
        # To head for the exit is a sound choice only if no prize has been left out.
        sought = COLLECTS | LOOKS if width == NARROW and model.prize_depth != UNREACHED else PAYS | LOOKS
        is_limited = model.has_pruned or model.prize_depth != UNREACHED
        if not is_limited or is_out_of_room(model) or flags_on_route(model, graph.horizon) & sought:
            break
        if not dynamics.maximises_return and row_of(graph, 0, graph.horizon).value > 0:
            break
    # Short of the true end of the episode, the last steps of the horizon would be played as if it were near.
    depth, is_to_the_end = graph.nodes[graph.node_count - 1].depth, graph.horizon == objective.steps_left
    longest = (
        2 * depth
        if graph.is_stationary
        else min(graph.horizon if is_to_the_end else depth, graph.kept_sweeps - 1)
    )
    _advise(model, graph, slot, 0, graph.horizon, max(longest, 1))
    slot.step_state.gave_up = is_out_of_room(model) or model.has_pruned


@kernel
def _deepen(model: Model, slot: Slot) -> None:
    """Grow and solve the graph in turn, until a deeper one could hardly be better."""
    graph, dynamics = model.graph, slot.setting.world.dynamics
    margin = first_margin = TUNING.depth_margin + min(dynamics.longest_countdown, TUNING.longest_countdown)
    while True:
        can_grow = grow(model, slot, margin)
        depth = graph.nodes[graph.node_count - 1].depth
        _solve_graph(model, depth)
        root = row_of(graph, 0, graph.horizon)
        # Only the first few steps meet entities, so depth does not remove a risk that is due to them.
        is_settled = (
            margin > first_margin and not dynamics.is_stochastic and 0 < root.risk < 1 and root.value > 0
        )
        if not can_grow or is_settled or model.problem.stop[0] or root.value >= _best_beyond(model, depth):
            return
        margin = 2 * margin + depth // 2


@kernel
def _solve_graph(model: Model, depth: int) -> None:
    """Use the stationary form of value iteration, unless the step limit is near or a cycle pays."""
    objective, dynamics = model.objective, model.problem.world.dynamics
    needed = 2 * depth + _SPARE_STEPS * dynamics.is_stochastic
    if not objective.has_deadline or needed <= objective.steps_left:
        has_converged = solve_stationary(model, _SWEEPS_WITH_CHANCE if dynamics.is_stochastic else _SWEEPS)
        if has_converged or (dynamics.is_stochastic and not dynamics.maximises_return):
            return
    solve(model, min(objective.steps_left, 2 * depth + _SPARE_STEPS))


@kernel
def _best_beyond(model: Model, depth: int) -> float:
    """The value of the best payoff that a deeper graph could add, less a tolerance."""
    objective = model.objective
    waiting = objective.step_reward * (objective.steps_left - depth)
    payoff = (
        objective.best_ending
        if model.has_ending
        else waiting + exploration_gain(objective, waiting, _POOR_VIEW)
    )
    tolerance = TUNING.good_enough * objective.stakes
    return objective.step_reward * depth + objective.discount**depth * payoff - tolerance


@kernel
def _advise(model: Model, graph: Graph, slot: Slot, root: int, steps_left: int, longest: int) -> None:
    """Take the plan and the costs from a solution, if it has anything to offer. Sets `model.has_way`."""
    row, objective, dynamics = row_of(graph, root, steps_left), model.objective, slot.setting.world.dynamics
    # With nothing to gain, the agent still keeps clear of entities, and sees a known step limit out.
    plays_on = dynamics.maximises_return and (
        objective.has_deadline or row.value != 0 or slot.now.state.entities_count > 0
    )
    slot.step_state.gave_up = False
    # An entity may yet clear the way. If it is harmless, the classical search has more to try meanwhile.
    may_change = model.forecast.steps > 0 or model.follows_hazards
    may_change |= not (model.is_root_certain or dynamics.is_determinisable)
    model.has_way = row.choice != TERMINAL and (
        row.value > 0 or plays_on or (may_change and not model.is_exact)
    )
    if model.has_way and slot.step_state.cause != STANDS:
        adopt_policy(model, graph, slot, root, steps_left, longest)
    if model.has_way and slot.setting.costs:
        price_choices(model, graph, slot, root, steps_left)
