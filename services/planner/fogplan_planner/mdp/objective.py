"""Sets the discount, the horizon and the value of unseen cells, for either objective."""

from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.episode_flags import SAW_CUE
from fogplan_planner.mdp.records import (
    MdpWorkspace,
    Objective,
)
from fogplan_planner.slot import Slot


@kernel
def set_objective(objective: Objective, slot: Slot) -> None:
    dynamics, state = slot.setting.world.dynamics, slot.now.state
    objective.steps_left = dynamics.max_steps - state.step
    objective.has_deadline = 0 < objective.steps_left <= TUNING.longest_horizon
    objective.action_noise = dynamics.action_noise
    objective.awaits_cue = dynamics.has_cues and not state.episode_flags & SAW_CUE
    if dynamics.maximises_return:
        objective.discount, objective.step_reward = 1 - TUNING.tie_breaking_rate, dynamics.step_reward
        objective.best_ending, objective.unseen_prize = dynamics.best_ending, dynamics.best_prize
        objective.unseen_ending = dynamics.best_ending + dynamics.step_reward * TUNING.steps_to_unseen_ending
        objective.reward_scale = max(dynamics.best_ending, dynamics.best_prize, abs(dynamics.step_reward))
        receding_horizon = min(TUNING.least_horizon + 2 * slot.now.known, TUNING.longest_horizon)
    else:
        rate = TUNING.discount_rate if objective.has_deadline else TUNING.discount_rate_without_limit
        objective.discount, objective.step_reward = 1 - rate, 0
        objective.best_ending, objective.unseen_prize = 1, 0
        objective.unseen_ending = 1 - TUNING.tolerated_risk - rate * TUNING.steps_to_unseen_ending
        objective.reward_scale = 1
        receding_horizon = TUNING.longest_horizon
    objective.steps_left = objective.steps_left if objective.has_deadline else receding_horizon


@kernel
def discount_delays(mdp: MdpWorkspace, slot: Slot) -> None:
    """Lower a pruned graph's discount factor where a delay has a cost that the graph does not show."""
    objective = mdp.objective
    if mdp.forecast.is_uncertain or mdp.follows_hazards:
        # This grows while the agent makes no progress, since waiting for a safer moment is then not helping.
        increases = min(slot.now.state.watchdog.replans / TUNING.patience, TUNING.patience)
        objective.discount = 1 - TUNING.discount_rate_among_hazards * (1 + increases)
    if mdp.has_fog and objective.has_deadline and not mdp.has_ending:
        # What a viewpoint reveals is of less use, the fewer steps are left after it.
        left = objective.steps_left + TUNING.steps_to_unseen_ending
        objective.discount = min(objective.discount, 1 - TUNING.optimism / left)
