"""Which of the things that a goal names are on the map."""

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import Slot
from fogplan_core.goal.task import tags_of
from fogplan_core.kernel import entry
from fogplan_planner.search.problem import pose_problem
from fogplan_planner.search.workspace import WORKSPACES, Workspace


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
