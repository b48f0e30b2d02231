"""What the map shows when no plan has been found. The abstention and its reason are drawn from this."""

from fogplan_core.belief.slot import Slot
from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.world.grid import traits_of
from fogplan_core.world.tables import COMMITTING, ENDS, EVERYTHING, GAMBLING, RETESTING, SPOILING
from fogplan_planner.explore.fog import borders_on_fog
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem
from fogplan_planner.search.workspace import ABSENT, Workspace


@kernel
def examine_dead_end(w: Workspace, slot: Slot) -> None:
    """Set `tags_found` and `may_reach_fog` in the slot's step state."""
    step_state = slot.step_state
    load_problem(w, slot)
    step_state.tags_found = tags_of(w.task, w.hand)
    for index in range(w.thing_count):
        step_state.tags_found |= tags_of(w.task, w.cells[w.things[index]])

    restrict(w, slot, EVERYTHING | GAMBLING | SPOILING | RETESTING | COMMITTING)
    w.exhaustive, w.budget = True, MAX_NODE_BUDGET
    relax(w, ABSENT)
    step_state.may_reach_fog = w.relaxation.fog_move_state != ABSENT
    for order in range(w.relaxed.reached):
        at = w.relaxed.order[order] >> 2
        step_state.may_reach_fog |= borders_on_fog(w.grid, at) and not traits_of(w.world, w.cells[at]) & ENDS
