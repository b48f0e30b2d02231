"""Chooses how to solve a belief's Markov decision process, and what to do if that gives no plan.

| The problem | Method |
|---|---|
| chance is harmless on the known map | the classical search |
| small and wholly seen, with chance or prizes | `exact.py` |
| any other | `pruned.py`; and if its plan is risky and the problem small, `exact.py` after all |
"""

from fogplan_core.goal.purpose import NO_PURPOSE
from fogplan_core.kernel import kernel
from fogplan_core.planning import Abstention
from fogplan_core.tuning import TUNING
from fogplan_core.world.entities import is_steady_patrol
from fogplan_core.world.episode_flags import TOO_MANY_STATES
from fogplan_core.world.tables import (
    UNKNOWN_MOVEMENT,
    WANDER,
)
from fogplan_planner.mdp.exact import exact_states, solve_exactly
from fogplan_planner.mdp.pruned import solve_pruned
from fogplan_planner.mdp.records import (
    Graph,
    MdpWorkspace,
)
from fogplan_planner.mdp.survey import survey
from fogplan_planner.mdp.value_iteration import row_of
from fogplan_planner.phases import DECIDE, RESPOND, STOPPED
from fogplan_planner.policy.gate import STANDS
from fogplan_planner.policy.plans import clear_plan
from fogplan_planner.policy.strategies import CHANGED_GOAL, assume_fully_explored
from fogplan_planner.slot import DETERMINISED, HOPELESS, SOLVED, Slot
from fogplan_planner.tracking.entities import is_harmless
from fogplan_planner.workspace import Workspace

_GOAL_MET = int(Abstention.GOAL_MET)


@kernel
def plan_mdp(w: Workspace, mdp: MdpWorkspace, slot: Slot, cached: Graph) -> int:
    """Plan for a slot, or only price its actions if the gate has kept its plan. Returns the next phase.

    `cached` is an earlier exact graph of this world and goal, which may be empty. `mdp.is_worth_caching`
    says whether the workspace's own graph is now such a one.
    """
    dynamics, step_state = slot.setting.world.dynamics, slot.step_state
    mdp.is_worth_caching = False
    survey(mdp, slot)
    if dynamics.is_determinisable and (not slot.setting.task.all_clauses or _is_chance_harmless(mdp, slot)):
        return _leave_to_classical_search(slot)
    _solve(mdp, slot, cached)
    if mdp.problem.stop[0]:
        return STOPPED
    if mdp.has_plan:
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
def _solve(mdp: MdpWorkspace, slot: Slot, cached: Graph) -> None:
    """Solve exactly where that is affordable and pruning may lose much, and otherwise on a pruned graph."""
    states, budget, has_chance = exact_states(mdp, slot), slot.setting.budget, _has_chance(mdp, slot)
    fits_budget = states <= budget // TUNING.exact_budget_divisor
    # Without chance, pruning loses only in the order in which things are collected.
    has_tour = not has_chance and (mdp.has_prizes or slot.setting.task.counted != 0)
    is_small = states <= budget // TUNING.deterministic_budget_divisor
    if has_tour and not is_small and slot.step_state.cause != STANDS:
        # An exact solution would be affordable only for the last few things, where a pruned one does as well.
        slot.now.state.episode_flags |= TOO_MANY_STATES
    tries_exact_first = fits_budget if has_chance else is_small and (has_tour or _may_stall_at_patrol(slot))
    if tries_exact_first and solve_exactly(mdp, slot, cached):
        return
    solve_pruned(mdp, slot, has_chance)
    is_risky = row_of(mdp.graph, 0, mdp.graph.horizon).risk > TUNING.negligible_risk
    if fits_budget and (is_risky or not mdp.has_plan):
        solve_exactly(mdp, slot, cached)


@kernel
def _may_stall_at_patrol(slot: Slot) -> bool:
    """Whether it matters that a pruned graph may put off passing a patrol until its forecast has ended.

    It does once the agent is making no progress, and at once under a step limit.
    """
    state, has_limit = slot.now.state, slot.setting.world.dynamics.max_steps > 0
    return state.entities_count > 0 and (has_limit or state.watchdog.replans > TUNING.replans_to_reroute)


@kernel
def _has_chance(mdp: MdpWorkspace, slot: Slot) -> bool:
    """Whether the rules are stochastic, or an entity moves by chance."""
    has_chance = slot.setting.world.dynamics.is_stochastic
    for index in range(mdp.environment.entity_count):
        has_chance |= not is_steady_patrol(slot.setting.world, mdp.environment.entities[index].tile)
    return has_chance


@kernel
def _is_chance_harmless(mdp: MdpWorkspace, slot: Slot) -> bool:
    """Whether slips and entities can only delay the agent, so that it may plan as if there were none."""
    world, state = slot.setting.world, slot.now.state
    if world.dynamics.is_stochastic and (mdp.has_hazards or not world.dynamics.has_uniform_chance):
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
