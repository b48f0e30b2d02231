"""Which of the things that a goal names are on the map."""

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import Slot
from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import entry
from fogplan_core.limits import MAX_NODE_BUDGET
from fogplan_core.world.grid import traits_of
from fogplan_core.world.tables import COMMITTING, ENDS, EVERYTHING, GAMBLING, RETESTING, SPOILING
from fogplan_planner.explore.fog import borders_on_fog
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import pose_problem
from fogplan_planner.search.workspace import NOT_YET, WORKSPACES, Workspace


@entry
def _tags_found(w: Workspace, slot: Slot) -> int:
    pose_problem(w, slot)
    tags = tags_of(w.task, w.hand)
    for index in range(w.thing_count):
        tags |= tags_of(w.task, w.cells[w.things[index]])
    return tags


def tags_found(batch: Batch, index: int) -> int:
    """Bit 2i is set if clause i's subject is known, and bit 2i + 1 if its second thing is."""
    w = WORKSPACES.take()
    tags = _tags_found(w, batch.slots[index])
    WORKSPACES.give_back(w)
    return tags


@entry
def _may_reach_fog(w: Workspace, slot: Slot) -> bool:
    pose_problem(w, slot)
    restrict(w, slot, EVERYTHING | GAMBLING | SPOILING | RETESTING | COMMITTING)
    w.loose, w.budget = True, MAX_NODE_BUDGET
    relax(w, NOT_YET)
    found = w.relaxation.leap != NOT_YET
    for order in range(w.relaxed.reached):
        at = w.relaxed.order[order] >> 2
        found |= borders_on_fog(w.grid, at) and not traits_of(w.world, w.cells[at]) & ENDS
    return found


def may_reach_fog(batch: Batch, index: int) -> bool:
    """Whether the relaxation lets the agent step into an unseen cell, so that no search proves anything."""
    w = WORKSPACES.take()
    found = _may_reach_fog(w, batch.slots[index])
    WORKSPACES.give_back(w)
    return found
