"""What the map shows when no plan has been found. The abstention and its reason are drawn from this."""

from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.world.grid import traits_of
from fogplan_core.world.tables import (
    ENDS,
    MAY_BE_IRREVERSIBLE,
    MAY_RETRY_FAILURES,
    MAY_RISK_DEATH,
    MAY_USE_UP_GOAL_OBJECTS,
    RISK_PERMITS,
)
from fogplan_planner.explore.fog import borders_on_fog
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.records import ABSENT, Relaxation
from fogplan_planner.slot import Slot


@kernel
def examine_dead_end(relaxation: Relaxation, slot: Slot) -> None:
    """Set `tags_found` and `may_reach_fog` in the slot's step state."""
    problem = relaxation.problem
    step_state = slot.step_state
    load_problem(problem, slot)
    step_state.tags_found = tags_of(problem.task, problem.start.hand)
    for index in range(problem.thing_count):
        step_state.tags_found |= tags_of(problem.task, problem.cells[problem.things[index]])

    restrict(
        problem,
        slot,
        RISK_PERMITS | MAY_RISK_DEATH | MAY_USE_UP_GOAL_OBJECTS | MAY_RETRY_FAILURES | MAY_BE_IRREVERSIBLE,
        False,
    )
    problem.exhaustive, problem.budget = True, MAX_NODE_BUDGET
    relax(relaxation, ABSENT)
    step_state.may_reach_fog = relaxation.fog_move_pose != ABSENT
    for order in range(relaxation.field.reached):
        at = relaxation.field.order[order] >> 2
        step_state.may_reach_fog |= (
            borders_on_fog(problem.grid, at) and not traits_of(problem.world, problem.cells[at]) & ENDS
        )
