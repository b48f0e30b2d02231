"""The record of one transition, and the edits to the grid that it makes."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Array, Double, Record, Shorts, Word
from fogplan_core.world.actions import LEFT
from fogplan_core.world.chance import NOMINAL, Draws
from fogplan_core.world.grid import NOWHERE, Grid, front_of
from fogplan_core.world.state import SimState, differs_beyond_pose
from fogplan_core.world.tables import Instruction
from fogplan_core.world.tiles import NOTHING

# Flags of a transition, above those of the rules that fired.
BLOCKED = 1 << 20  # a step forward met something solid at once
INTO_FOG = 1 << 21  # the outcome depends on an unseen cell, so only its first part is predicted
ENDED = 1 << 22  # the agent is on a tile that ends the episode
TRESPASSES = 1 << 23  # it entered a tile that the goal forbids

MAX_EDITS = 1024
MAX_FIRED_RULES = 16


class Edit(Record):
    """A change to one cell."""

    at: int
    was: Word
    now: Word


class TimedFiring(Record):
    """A TIMED rule that has fired, for which timers have still to be set."""

    rule: int
    at: int
    side: int
    is_delayed: bool  # its effects are still to come; otherwise they are these edits
    first_edit: int
    end_edit: int


class Transition(Record):
    """One transition: an action, the state before it, and what came of it."""

    action: int  # a compass move counts as FORWARD
    before: SimState  # for a compass move, after its turn
    after: SimState
    cost: int  # in steps
    reward: Double
    draws: Draws  # set its `path` after `begin_transition`, for an outcome other than the nominal one
    flags: int
    beyond_x: int  # with INTO_FOG: from the agent's cell to where a jump lands, if its rule says so
    beyond_y: int
    bumped: bool  # a `bump` rule fired
    faced: Word  # the front cell before the action
    entered: Word  # the cell under the agent, before its own rule changed it
    taken: Word  # what was lifted or collected, or NOTHING
    crossed: Word  # the AVOID marks of the cells entered
    rule_count: int
    rules: Annotated[Shorts, MAX_FIRED_RULES]  # the ground rules that fired
    timed_count: int
    timed: Annotated[Array[TimedFiring], MAX_FIRED_RULES]

    # Motion that rules have asked for. It is carried out once the rule has had its other effects.
    steps_left: int
    step_heading: int
    jump_from: int  # the cell of the rule that asked for `jump`, or NOWHERE if none is due
    jump: Instruction

    edit_count: int
    first_open_edit: int  # edits from here on are the firing rule's own, and may still be amended
    edits: Annotated[Array[Edit], MAX_EDITS]


@kernel
def begin_transition(grid: Grid, transition: Transition, state: SimState, pose: int) -> None:
    """Begin a transition in which nothing has happened yet, from a state with the agent put at `pose`."""
    assign(transition.after, state)
    transition.after.pose = pose
    assign(transition.before, transition.after)
    transition.action, transition.cost, transition.flags, transition.bumped = LEFT, 1, 0, False
    transition.beyond_x = transition.beyond_y = transition.rule_count = transition.edit_count = (
        transition.steps_left
    ) = 0
    transition.faced, transition.entered = grid.cells[front_of(pose, grid.height)], grid.cells[pose >> 2]
    transition.taken, transition.crossed, transition.reward, transition.timed_count = NOTHING, 0, 0, 0
    transition.draws.path, transition.draws.count, transition.draws.probability = NOMINAL, 0, 1
    transition.step_heading, transition.jump_from, transition.first_open_edit = pose & 3, NOWHERE, MAX_EDITS


@kernel
def edit(grid: Grid, transition: Transition, at: int, cell: Word) -> None:
    """Change a cell, so that `undo` can restore it. One rule's successive changes to a cell are one edit."""
    last = transition.edit_count - 1
    if last >= transition.first_open_edit and transition.edits[last].at == at:
        grid.cells[at], transition.edit_count = transition.edits[last].was, last
    if cell != grid.cells[at] and transition.edit_count < MAX_EDITS:
        entry = transition.edits[transition.edit_count]
        entry.at, entry.was, entry.now = at, grid.cells[at], cell
        transition.edit_count += 1
        grid.cells[at] = cell


@kernel
def is_interaction(transition: Transition) -> bool:
    """Whether a transition changes the state in more than the pose."""
    return transition.edit_count > 0 or differs_beyond_pose(transition.before, transition.after)


@kernel
def undo(grid: Grid, transition: Transition) -> None:
    """Restore the cells that a transition has changed."""
    for index in range(transition.edit_count - 1, -1, -1):
        grid.cells[transition.edits[index].at] = transition.edits[index].was
