"""A log of edits to a grid, so that several actions in a row can be undone."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Array, Record
from fogplan_core.world.grid import Grid
from fogplan_core.world.transition import Edit, Transition, undo


class Journal(Record):
    count: int
    edits: Annotated[Array[Edit], 1 << 17]


@kernel
def log_edits(journal: Journal, grid: Grid, transition: Transition) -> bool:
    """Keep an effect's edits for `rewind`. If the journal is full, undo them and return False."""
    if journal.count + transition.edit_count > len(journal.edits):
        undo(grid, transition)
        return False
    for index in range(transition.edit_count):
        assign(journal.edits[journal.count], transition.edits[index])
        journal.count += 1
    return True


@kernel
def rewind(journal: Journal, grid: Grid) -> None:
    """Undo every logged edit, and empty the journal."""
    for index in range(journal.count - 1, -1, -1):
        grid.cells[journal.edits[index].at] = journal.edits[index].was
    journal.count = 0
