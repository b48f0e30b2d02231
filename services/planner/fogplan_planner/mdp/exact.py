"""Solves a small problem exactly, or looks its state up in an earlier solution."""

import math

from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.entities import is_predictable
from fogplan_core.world.episode_flags import TOO_MANY_STATES
from fogplan_planner.mdp.advice import read_solution
from fogplan_planner.mdp.expansion import grow, is_out_of_room
from fogplan_planner.mdp.hash_map import MISSING, get
from fogplan_planner.mdp.loading import begin_exact_graph
from fogplan_planner.mdp.records import (
    Graph,
    MdpWorkspace,
)
from fogplan_planner.mdp.survey import estimate_states
from fogplan_planner.mdp.value_iteration import solve
from fogplan_planner.slot import Slot


@kernel
def exact_states(mdp: MdpWorkspace, slot: Slot) -> float:
    """Roughly the size of an exact graph, or infinity if there can be none.

    That is so if part of the state is hidden, or if the problem depends on what a node does not record: the
    places that the goal names, and the actions that have been seen to fail.
    """
    setting, environment = slot.setting, mdp.environment
    is_known = not mdp.has_fog and environment.entity_count == slot.now.state.entities_count
    for index in range(environment.entity_count):
        is_known &= mdp.is_all_in_view or is_predictable(setting.world, environment.entities[index])
    if not is_known or setting.task.has_places or len(setting.trials):
        return math.inf
    return estimate_states(mdp)


@kernel
def solve_exactly(mdp: MdpWorkspace, slot: Slot, cached: Graph) -> bool:
    """Returns False if the graph does not fit in the budget."""
    if slot.now.state.episode_flags & TOO_MANY_STATES:
        return False
    key = begin_exact_graph(mdp, slot)
    root, steps_left = get(cached.index, key) if cached.node_count else MISSING, mdp.objective.steps_left
    if root != MISSING and _covers(mdp, cached, root):
        read_solution(mdp, cached, slot, root, steps_left, TUNING.exact_plan_length)
        return True
    grow(mdp, slot, 0)
    if is_out_of_room(mdp) or not solve(mdp, steps_left):
        slot.now.state.episode_flags |= TOO_MANY_STATES
        return False
    mdp.is_worth_caching = True
    read_solution(mdp, mdp.graph, slot, 0, steps_left, TUNING.exact_plan_length)
    return True


@kernel
def _covers(mdp: MdpWorkspace, graph: Graph, root: int) -> bool:
    """Whether a solution has every sweep that a plan from this node needs, for the steps that are left."""
    steps_left = mdp.objective.steps_left
    spent = graph.nodes[root].depth if mdp.objective.has_deadline else 0
    # A plan's last action reads the row with the fewest steps left, which is the first to be overwritten.
    first_needed = max(min(steps_left - TUNING.exact_plan_length, graph.sweeps), 1)
    return spent + steps_left <= graph.horizon and first_needed > graph.sweeps - graph.kept_sweeps
