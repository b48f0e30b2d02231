"""Solves a problem approximately, on a pruned graph that is deepened and widened as far as needed."""

from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_planner.mdp.advice import flags_on_route, read_solution
from fogplan_planner.mdp.expansion import grow, is_out_of_room
from fogplan_planner.mdp.loading import begin_pruned_graph
from fogplan_planner.mdp.records import (
    AT_VIEWPOINT,
    COLLECTS,
    LONG,
    NARROW,
    PAYS,
    UNPRUNED,
    WIDE,
    MdpWorkspace,
)
from fogplan_planner.mdp.value_iteration import exploration_bonus, row_of, solve, solve_stationary
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot

_SPARE_STEPS = 32  # of a finite horizon, beyond twice the depth of the graph
_MOST_SWEEPS = 12  # of a stationary solution
_LONGEST_DELAY = 16  # the `view_delay` of a pose that shows a single unseen cell


@kernel
def solve_pruned(mdp: MdpWorkspace, slot: Slot, has_chance: bool) -> None:
    """Try each width in turn, and take the plan from the first that gives a useful one."""
    # Under "return", it is usual that nothing more pays. The search is unpruned only if a paid ending is
    # known or cells are unseen, and there is no entity whose moves would use up the budget.
    state = slot.now.state
    is_worth_budget = (mdp.has_ending or mdp.has_fog) and not state.entities_count
    widest = UNPRUNED if is_worth_budget or not slot.setting.world.dynamics.maximises_return else WIDE
    # A narrow graph has only short waits, which may be why the agent is not getting past an entity.
    is_stalling = state.entities_count > 0 and state.watchdog.replans > TUNING.replans_to_stall
    for width in range(WIDE if is_stalling and not (mdp.has_prizes or has_chance) else NARROW, widest + 1):
        if width == LONG and mdp.prize_depth == UNREACHED:
            continue  # it would repeat the NARROW graph
        begin_pruned_graph(mdp, slot, width)
        _deepen(mdp, slot)
        slot.step_state.spent += mdp.expanded
        if mdp.problem.stop[0]:
            return
        if is_out_of_room(mdp) or _is_wide_enough(mdp):
            break
    read_solution(mdp, mdp.graph, slot, 0, mdp.graph.horizon, _longest_plan(mdp))
    slot.step_state.gave_up = is_out_of_room(mdp) or mdp.has_pruned


@kernel
def _is_wide_enough(mdp: MdpWorkspace) -> bool:
    """Whether the solution leads to a reward or a viewpoint, or else nothing was left out."""
    graph, has_dropped_prizes = mdp.graph, mdp.prize_depth != UNREACHED
    if not (mdp.has_pruned or has_dropped_prizes):
        return True
    if not mdp.problem.world.dynamics.maximises_return and row_of(graph, 0, graph.horizon).value > 0:
        return True
    # A route that only ends the episode is not accepted until the further prizes have been looked at.
    sought = COLLECTS if mdp.width == NARROW and has_dropped_prizes else PAYS
    return flags_on_route(mdp, graph.horizon) & (sought | AT_VIEWPOINT) != 0


@kernel
def _longest_plan(mdp: MdpWorkspace) -> int:
    """How many of the policy's actions may be cached as the plan."""
    graph = mdp.graph
    depth = graph.nodes[graph.node_count - 1].depth
    if graph.is_stationary:
        return max(2 * depth, 1)
    # Near its horizon, a policy acts as if the episode were about to end. That may not be so.
    steps = graph.horizon if graph.horizon == mdp.objective.steps_left else depth
    return max(min(steps, graph.kept_sweeps - 1), 1)


@kernel
def _deepen(mdp: MdpWorkspace, slot: Slot) -> None:
    """Grow and solve the graph in turn, until a deeper one could hardly be better."""
    graph, dynamics = mdp.graph, slot.setting.world.dynamics
    margin = first_margin = TUNING.depth_margin + min(dynamics.longest_countdown, TUNING.longest_countdown)
    while True:
        can_grow = grow(mdp, slot, margin)
        depth = graph.nodes[graph.node_count - 1].depth
        _solve_graph(mdp, depth)
        root = row_of(graph, 0, graph.horizon)
        # Entities are met only in the first steps, so after one deepening, more will not lower their risk.
        is_risk_from_entities = not dynamics.is_stochastic and 0 < root.risk < 1
        is_settled = is_risk_from_entities and margin > first_margin and root.value > 0
        if not can_grow or is_settled or mdp.problem.stop[0] or root.value >= _best_beyond(mdp, depth):
            return
        margin = 2 * margin + depth // 2


@kernel
def _solve_graph(mdp: MdpWorkspace, depth: int) -> None:
    """Use the stationary form of value iteration, unless the step limit is near or it does not converge."""
    objective, dynamics = mdp.objective, mdp.problem.world.dynamics
    needed = 2 * depth + _SPARE_STEPS * dynamics.is_stochastic
    is_limit_far = not objective.has_deadline or needed <= objective.steps_left
    # Under "mission", values that are still rising a little will do. Under "return", they may have no limit.
    if is_limit_far and (solve_stationary(mdp, _MOST_SWEEPS) or not dynamics.maximises_return):
        return
    solve(mdp, min(objective.steps_left, 2 * depth + _SPARE_STEPS))


@kernel
def _best_beyond(mdp: MdpWorkspace, depth: int) -> float:
    """The value of the best payoff that a deeper graph could add, less a tolerance."""
    objective = mdp.objective
    waiting = objective.step_reward * (objective.steps_left - depth)
    payoff = (
        objective.best_ending
        if mdp.has_ending
        else waiting + exploration_bonus(objective, waiting, _LONGEST_DELAY)
    )
    tolerance = TUNING.value_tolerance * objective.reward_scale
    return objective.step_reward * depth + objective.discount**depth * payoff - tolerance
