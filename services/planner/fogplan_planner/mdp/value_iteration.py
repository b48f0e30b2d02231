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
    CUTS_OFF,
    LOOKS,
    MAX_POLICY_ROWS,
    TERMINAL,
    Choice,
    Graph,
    Model,
    Objective,
    PolicyRow,
)

_MOST_KEPT_SWEEPS, _SURVIVAL_SWEEPS = 512, 2
# A value that changes by less than this share of one step's cost is left as it is, so that sweeps end.
_PRECISION = 0.05
_MOST_REPEATED = 0.96  # an action that leaves the state as it is more often than this counts as a wait


@kernel
def solve(model: Model, horizon: int) -> bool:
    """Solve the model's graph for `horizon` steps, after which the agent waits. False if it was cut short."""
    graph, objective, active = model.graph, model.objective, model.graph.node_count
    _begin_solution(model, horizon, False)
    while graph.sweeps < horizon:
        if graph.sweeps * graph.edge_count > TUNING.most_backups or model.problem.stop[0]:
            return False
        # No node is reached with more steps left than its depth allows.
        while objective.has_deadline and graph.nodes[active - 1].depth + graph.sweeps >= horizon:
            active -= 1
        if not _sweep(model, active):
            break
    return True


@kernel
def solve_stationary(model: Model, most_sweeps: int) -> bool:
    """Returns whether the values have converged. They do not if a cycle pays."""
    _begin_solution(model, model.objective.steps_left, True)
    while model.graph.sweeps < most_sweeps:
        if not _sweep(model, model.graph.node_count) or model.problem.stop[0]:
            return True
    return False


@kernel
def _begin_solution(model: Model, horizon: int, is_stationary: bool) -> None:
    """Give each node the value of waiting until the episode ends, unless it has a stationary one already."""
    graph, objective = model.graph, model.objective
    kept = 2 * model.solved_nodes if is_stationary else 0
    graph.horizon, graph.sweeps, graph.is_stationary = horizon, 0, is_stationary
    model.solved_nodes = graph.node_count if is_stationary else 0
    graph.kept_sweeps = 1 if is_stationary else min(MAX_POLICY_ROWS // graph.node_count, _MOST_KEPT_SWEEPS)
    for index in range(2 * graph.node_count):
        value, spent = model.values[index], graph.nodes[index >> 1].depth if is_stationary else horizon
        value.survival = 1
        if index >= kept:
            value.value = value.known = objective.step_reward * (objective.steps_left - spent)
            value.risk = 0
    if graph.has_looks and graph.has_losses:
        _measure_survival(model)


@kernel
def parity_of(graph: Graph, sweep: int) -> int:
    """Which of a node's two `Model.values` a sweep writes."""
    return 0 if graph.is_stationary else sweep & 1


@kernel
def row_of(graph: Graph, node: int, steps_left: int) -> PolicyRow:
    """A node's solution with at least one step left. The sweep for that many must have been kept."""
    return graph.policy[(min(steps_left, graph.sweeps) - 1) % graph.kept_sweeps * graph.node_count + node]


@kernel
def _sweep(model: Model, active: int) -> bool:
    """Back up the first `active` nodes. Returns whether any value has changed."""
    graph, objective = model.graph, model.objective
    first_row, has_changed = graph.sweeps % graph.kept_sweeps * graph.node_count, False
    graph.sweeps += 1
    read, written = parity_of(graph, graph.sweeps - 1), parity_of(graph, graph.sweeps)
    precision = _PRECISION * (objective.stakes * (1 - objective.discount) + abs(objective.step_reward) / 10)
    obeyed = 1 - objective.action_noise
    # In the stationary form, a node from which the episode cannot be ended would lose value for ever.
    step_reward = 0 if graph.is_stationary else objective.step_reward
    allowed_fall = max(step_reward - objective.step_reward, 0)
    for index in range(active - 1, -1, -1):
        node, old, new = graph.nodes[index], model.values[2 * index + read], model.values[2 * index + written]
        best, best_value, best_known, best_risk = TERMINAL, -math.inf, -math.inf, 0.0
        value = known = risk = 0.0
        for each in range(node.first_choice, node.end_choice):
            choice = graph.choices[each]
            q, q_known, q_risk = back_up(model, graph, choice, read)
            value, known, risk = (
                value + choice.noise * q,
                known + choice.noise * q_known,
                risk + choice.noise * q_risk,
            )
            if choice.is_allowed:
                best_known = max(best_known, q_known)
                if q > best_value:
                    best, best_value, best_risk = each, q, q_risk
        if best == TERMINAL:
            value = known = old.known if graph.is_stationary else step_reward + objective.discount * old.known
        else:
            value, known, risk = (
                value + obeyed * best_value,
                known + obeyed * best_known,
                risk + obeyed * best_risk,
            )
            stays = graph.choices[best].stays * obeyed
            if graph.is_stationary and 0 < stays < _MOST_REPEATED:
                # The limit of backing this node up again and again.
                value, known = (
                    old.value + (value - old.value) / (1 - stays),
                    old.known + (known - old.known) / (1 - stays),
                )
        if _differs(old.value, value, precision, allowed_fall) or _differs(
            old.known, known, precision, allowed_fall
        ):
            new.value, new.known, new.risk, has_changed = value, known, risk, True
        elif read != written:
            assign(new, old)
        row = graph.policy[first_row + index]
        row.value, row.risk, row.choice = new.value, new.risk, best
    return has_changed


@kernel
def back_up(model: Model, graph: Graph, choice: Choice, parity: int) -> tuple[float, float, float]:
    """A choice's value, its value without exploration, and its risk, from the values of one parity."""
    value, known, risk = choice.reward, choice.reward, choice.loss + 0.0
    if graph.has_looks and model.objective.awaits_cue:
        value -= choice.cued_reward
    for index in range(choice.first_edge, choice.end_edge):
        edge = graph.edges[index]
        after = model.values[2 * edge.target + parity]
        worth = after.value
        if edge.flags and graph.has_looks:
            gain = worth - after.known
            if edge.flags & LOOKS:
                share = TUNING.doomed_share + (1 - TUNING.doomed_share) * after.survival
                gain = max(gain, share * exploration_gain(model.objective, after.known, edge.delay))
            worth = after.known + gain * (TUNING.irreversible_share if edge.flags & CUTS_OFF else 1)
        value, known, risk = (
            value + edge.weight * worth,
            known + edge.weight * after.known,
            risk + edge.weight * after.risk,
        )
    return value, known, risk


@kernel
def _differs(old: Double, new: Double, precision: Double, allowed_fall: Double) -> bool:
    return new - old > precision or old - new > precision + allowed_fall


@kernel
def exploration_gain(objective: Objective, known: Double, delay: int) -> float:
    """What a viewpoint adds to a state whose value is `known` if the view shows nothing of use."""
    gain = TUNING.optimism * max(objective.unseen_prize, objective.unseen_ending - known)
    return gain * (1 - delay * (1 - objective.discount)) + delay * min(objective.step_reward, 0)


@kernel
def _measure_survival(model: Model) -> None:
    """Fill in each node's `survival`, for both parities."""
    graph = model.graph
    for _ in range(_SURVIVAL_SWEEPS):
        for index in range(model.expanded - 1, -1, -1):
            node, best = graph.nodes[index], 0.0
            for each in range(node.first_choice, node.end_choice):
                choice = graph.choices[each]
                survival = 1.0 - choice.loss
                for place in range(choice.first_edge, choice.end_edge):
                    edge = graph.edges[place]
                    survival -= edge.weight * (1 - model.values[2 * edge.target].survival)
                best = max(best, survival * choice.is_allowed)
            model.values[2 * index].survival = model.values[2 * index + 1].survival = best
