"""Value iteration, in two forms.

In the finite-horizon form, sweep k gives each node's value with k steps left. That depends only on its state
and k, and not on the root or the order of the nodes, so a cached solution gives the very actions that a new
one would. The stationary form is for a step limit that is far off. It updates values in place (Gauss-Seidel),
from the deepest node up, and so needs only a few sweeps.

Unseen cells are valued optimistically. A viewpoint may reveal the best ending or the best prize, and
otherwise the agent goes on with what it knows.
"""

import math

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Double
from fogplan_core.tuning import TUNING
from fogplan_planner.mdp.records import (
    AT_VIEWPOINT,
    IS_IRREVERSIBLE,
    MAX_POLICY_ROWS,
    TERMINAL,
    Choice,
    Graph,
    MdpWorkspace,
    Objective,
    PolicyRow,
)

_MOST_KEPT_SWEEPS, _SURVIVAL_SWEEPS = 512, 2
# A value is left as it is, so that sweeps end, if it changes by less than these parts of what one step costs.
_DISCOUNT_PRECISION, _REWARD_PRECISION = 0.05, 0.005
_MOST_REPEATED = 0.96  # an action that leaves the state as it is more often than this counts as a wait


@kernel
def solve(mdp: MdpWorkspace, horizon: int) -> bool:
    """Solve the graph for `horizon` steps, after which the agent waits. False if it was cut short."""
    graph, objective, active = mdp.graph, mdp.objective, mdp.graph.node_count
    _begin_solution(mdp, horizon, False)
    while graph.sweeps < horizon:
        if graph.sweeps * graph.edge_count > TUNING.most_backups or mdp.problem.stop[0]:
            return False
        # No node is reached with more steps left than its depth allows.
        while objective.has_deadline and graph.nodes[active - 1].depth + graph.sweeps >= horizon:
            active -= 1
        if not _sweep(mdp, active):
            break
    return True


@kernel
def solve_stationary(mdp: MdpWorkspace, most_sweeps: int) -> bool:
    """Returns whether the values have converged. They do not if a cycle has a positive reward."""
    _begin_solution(mdp, mdp.objective.steps_left, True)
    while mdp.graph.sweeps < most_sweeps:
        if not _sweep(mdp, mdp.graph.node_count) or mdp.problem.stop[0]:
            return True
    return False


@kernel
def _begin_solution(mdp: MdpWorkspace, horizon: int, is_stationary: bool) -> None:
    """Give each node the value of waiting until the episode ends, unless it has a stationary one already."""
    graph, objective = mdp.graph, mdp.objective
    kept = 2 * mdp.solved_nodes if is_stationary else 0
    graph.horizon, graph.sweeps, graph.is_stationary = horizon, 0, is_stationary
    mdp.solved_nodes = graph.node_count if is_stationary else 0
    graph.kept_sweeps = 1 if is_stationary else min(MAX_POLICY_ROWS // graph.node_count, _MOST_KEPT_SWEEPS)
    for index in range(2 * graph.node_count):
        value, spent = mdp.values[index], graph.nodes[index >> 1].depth if is_stationary else horizon
        value.survival = 1
        if index >= kept:
            value.value = value.base = objective.step_reward * (objective.steps_left - spent)
            value.risk = 0
    if graph.has_viewpoints and graph.has_losses:
        _measure_survival(mdp)


@kernel
def parity_of(graph: Graph, sweep: int) -> int:
    """Which of a node's two `MdpWorkspace.values` a sweep writes."""
    return 0 if graph.is_stationary else sweep & 1


@kernel
def row_of(graph: Graph, node: int, steps_left: int) -> PolicyRow:
    """A node's solution with at least one step left. The sweep for that many must have been kept."""
    return graph.policy[(min(steps_left, graph.sweeps) - 1) % graph.kept_sweeps * graph.node_count + node]


@kernel
def _sweep(mdp: MdpWorkspace, active: int) -> bool:
    """Back up the first `active` nodes. Returns whether any value has changed."""
    graph, objective = mdp.graph, mdp.objective
    first_row, has_changed = graph.sweeps % graph.kept_sweeps * graph.node_count, False
    graph.sweeps += 1
    read, written = parity_of(graph, graph.sweeps - 1), parity_of(graph, graph.sweeps)
    precision = _DISCOUNT_PRECISION * objective.reward_scale * (
        1 - objective.discount
    ) + _REWARD_PRECISION * abs(objective.step_reward)
    noiseless = 1 - objective.action_noise
    # In the stationary form, a node that cannot end the episode loses one step's reward in every sweep. So
    # that the sweeps end, a fall of that size does not count as a change.
    step_reward = 0 if graph.is_stationary else objective.step_reward
    allowed_fall = max(step_reward - objective.step_reward, 0)
    for index in range(active - 1, -1, -1):
        node, old, new = graph.nodes[index], mdp.values[2 * index + read], mdp.values[2 * index + written]
        best, best_value, best_base, best_risk = TERMINAL, -math.inf, -math.inf, 0.0
        value = base = risk = 0.0
        for each in range(node.first_choice, node.end_choice):
            choice = graph.choices[each]
            q, q_base, q_risk = back_up(mdp, graph, choice, read)
            value, base, risk = (
                value + choice.noise * q,
                base + choice.noise * q_base,
                risk + choice.noise * q_risk,
            )
            if choice.is_allowed:
                best_base = max(best_base, q_base)
                if q > best_value:
                    best, best_value, best_risk = each, q, q_risk
        if best == TERMINAL:
            value = base = old.base if graph.is_stationary else step_reward + objective.discount * old.base
        else:
            value, base, risk = (
                value + noiseless * best_value,
                base + noiseless * best_base,
                risk + noiseless * best_risk,
            )
            stays = graph.choices[best].stays * noiseless
            if graph.is_stationary and 0 < stays < _MOST_REPEATED:
                # The action often leaves the state as it is, so solve for its fixed point at once.
                value, base = (
                    old.value + (value - old.value) / (1 - stays),
                    old.base + (base - old.base) / (1 - stays),
                )
        if _differs(old.value, value, precision, allowed_fall) or _differs(
            old.base, base, precision, allowed_fall
        ):
            new.value, new.base, new.risk, has_changed = value, base, risk, True
        elif read != written:
            assign(new, old)
        row = graph.policy[first_row + index]
        row.value, row.risk, row.choice = new.value, new.risk, best
    return has_changed


@kernel
def back_up(mdp: MdpWorkspace, graph: Graph, choice: Choice, parity: int) -> tuple[float, float, float]:
    """A choice's value, its value without any exploration bonus, and its risk."""
    value, base, risk = choice.reward, choice.reward, choice.loss + 0.0
    if graph.has_viewpoints and mdp.objective.awaits_cue:
        value -= choice.cued_reward
    for index in range(choice.first_edge, choice.end_edge):
        edge = graph.edges[index]
        after = mdp.values[2 * edge.target + parity]
        worth = after.value
        if edge.flags and graph.has_viewpoints:
            bonus = worth - after.base
            if edge.flags & AT_VIEWPOINT:
                factor = TUNING.doomed_factor + (1 - TUNING.doomed_factor) * after.survival
                bonus = max(bonus, factor * exploration_bonus(mdp.objective, after.base, edge.delay))
            worth = after.base + bonus * (TUNING.irreversible_factor if edge.flags & IS_IRREVERSIBLE else 1)
        value, base, risk = (
            value + edge.weight * worth,
            base + edge.weight * after.base,
            risk + edge.weight * after.risk,
        )
    return value, base, risk


@kernel
def _differs(old: Double, new: Double, precision: Double, allowed_fall: Double) -> bool:
    return new - old > precision or old - new > precision + allowed_fall


@kernel
def exploration_bonus(objective: Objective, base: Double, delay: int) -> float:
    """The exploration bonus of a viewpoint, from its value without one and its `view_delay`."""
    bonus = TUNING.optimism * max(objective.unseen_prize, objective.unseen_ending - base)
    return bonus * (1 - delay * (1 - objective.discount)) + delay * min(objective.step_reward, 0)


@kernel
def _measure_survival(mdp: MdpWorkspace) -> None:
    """Fill in each node's `survival`, for both parities."""
    graph = mdp.graph
    for _ in range(_SURVIVAL_SWEEPS):
        for index in range(graph.node_count - 1, -1, -1):
            node = graph.nodes[index]
            best = 0.0 if node.end_choice else 1.0
            for each in range(node.first_choice, node.end_choice):
                choice = graph.choices[each]
                survival = 1.0 - choice.loss
                for place in range(choice.first_edge, choice.end_edge):
                    edge = graph.edges[place]
                    survival -= edge.weight * (1 - mdp.values[2 * edge.target].survival)
                best = max(best, survival * choice.is_allowed)
            mdp.values[2 * index].survival = mdp.values[2 * index + 1].survival = best
