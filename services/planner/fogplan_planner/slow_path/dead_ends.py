"""Handles a step for which no fallback has a plan: it revises the belief and searches again, or abstains."""

from fogplan_core.belief import NEVER, Belief, Plan, Purpose, Subgoal
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.value import context_of
from fogplan_core.tuning import TUNING
from fogplan_core.world.episode_flags import LOOKED_AGAIN
from fogplan_planner.goals import default_goal, with_goal
from fogplan_planner.phases import DECIDE, RESPOND
from fogplan_planner.policy.abstention import explain_abstention
from fogplan_planner.policy.goal_relaxation import relaxed_goal
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.tracking.map_corrections import with_map_reset


def retry_or_abstain(call: StepCall, batch: PlannerBatch, index: int) -> int:
    belief, step_state = batch.belief(index), batch.slots[index].step_state
    if step_state.needs_further_goal:
        step_state.needs_further_goal, further = False, default_goal(belief.world, belief.ledger)
        batch.put(index, with_goal(belief, context_of(belief)._replace(goal=further)))
        return DECIDE
    budget = batch.compiled_contexts[index].options.node_budget
    searched = step_state.gated and not belief.watchdog.stalled
    spent = searched and step_state.spent >= budget
    if searched and not spent and (revised := _revised_belief(belief, batch, index)):
        batch.put(index, revised)
        return DECIDE
    # If the gate did not run, neither did a search, and what the last one found still holds.
    failed_budget, risked = belief.plan.failed_budget, belief.plan.risked
    if step_state.gated:
        failed_budget, risked = budget if spent or step_state.gave_up else 0, 0
    plan = Plan(
        subgoal=Subgoal(Purpose.GIVE_UP),
        failed_budget=failed_budget,
        risked=step_state.skipped_blind_choice or risked,
    )
    batch.put(index, belief._replace(plan=plan))
    step_state.abstention, call.decisions.add(index).reason = explain_abstention(batch, index)
    return RESPOND


def _revised_belief(belief: Belief, batch: PlannerBatch, index: int) -> Belief | None:
    """The belief without a suspect map, with a relaxed goal, or with its experiments forgotten; or None."""
    ledger = belief.ledger
    if ledger.map_suspect:
        return with_map_reset(belief)
    if goal := relaxed_goal(batch, index):
        return belief._replace(goal=goal)
    # Experiments are out of date if they are from an earlier episode.
    stale = any(test.step == NEVER for test in belief.tests)
    stale &= bool(belief.goal.stages) or belief.tested < TUNING.few_experiments
    if belief.tests and (is_noisy(ledger) or stale) and ledger.rounds < TUNING.experiment_rounds:
        return belief._replace(
            tests=(),
            episode_flags=belief.episode_flags & ~LOOKED_AGAIN,
            ledger=ledger._replace(rounds=ledger.rounds + 1),
        )
    return None
