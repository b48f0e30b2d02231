"""Updates the progress towards the goal after a step."""

from fogplan_core.engine.slot import mark_dirty
from fogplan_core.goal.progress import IN_HAND, advance, subject_place
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT, FLAGGED, SAYS_DONE, STAYS_OPEN, tags_of
from fogplan_core.inputs import GOES_ON
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.world.actions import DONE, LEFT
from fogplan_core.world.episode_flags import OWES_DONE
from fogplan_core.world.grid import HANDLED, TILE, Grid, ahead, front_of, place_of, traits_of
from fogplan_core.world.tables import LIFTS, WALKABLE, WINS
from fogplan_core.world.transition import Transition
from fogplan_planner.search.problem import exclusions, exclusions_at, load_problem, origin_of
from fogplan_planner.search.records import Problem
from fogplan_planner.slot import Slot

# A `done` that does not end the episode may have slipped, so it is tried this often, or twice that in noise.
_MAX_DONES = 3


@kernel
def track_goal(problem: Problem, slot: Slot, transition: Transition) -> None:
    """Update the belief's progress. `transition` is the step's, and the map is as the step left it."""
    state, task, said_done = slot.now.state, slot.setting.task, slot.seen.sent == DONE
    before = state.progress
    if state.episode_flags & OWES_DONE:
        state.episode_flags &= ~OWES_DONE
        # A clause that was not followed by `done` does not count, so its stage is begun again.
        if not said_done and before & CLAUSE_BITS:
            state.progress &= task.clauses[_highest(before & CLAUSE_BITS)].needs
    if task.flags & STAYS_OPEN and state.progress:
        _unmeet_shut_doors(problem, slot)
    if transition.action == DONE and not said_done:
        transition.action = LEFT
    if not (said_done and slot.setting.done_actions):
        _advance(problem, slot, transition)
    slot.step_state.progressed |= state.progress != before


@kernel
def progress_after(problem: Problem, slot: Slot, transition: Transition) -> int:
    """The progress after an effect whose edits are already on the map.

    If the goal describes things by their place, this loads the search problem to tell which ones qualify.
    """
    memory, task, world = slot.now, slot.setting.task, slot.setting.world
    if not task.has_places:
        return advance(task, world, memory.grid, transition, memory.state.progress)
    if not _is_near_goal(slot, transition):
        return memory.state.progress
    load_problem(problem, slot)
    in_hand = exclusions(problem, memory, memory.state.hand_origin_x, memory.state.hand_origin_y)
    transition.before.hand, transition.after.hand = (
        transition.before.hand | in_hand,
        transition.after.hand | in_hand,
    )
    transition.entered |= exclusions_at(problem, memory, transition.after.pose >> 2)
    transition.faced |= exclusions_at(problem, memory, front_of(transition.before.pose, problem.grid.height))
    transition.taken |= (
        in_hand if transition.flags & LIFTS else exclusions_at(problem, memory, transition.after.pose >> 2)
    )
    for index in range(transition.edit_count):
        edit, marks = transition.edits[index], exclusions_at(problem, memory, transition.edits[index].at)
        edit.was, edit.now = edit.was | marks, edit.now | marks
    return advance(task, world, problem.grid, transition, memory.state.progress)


@kernel
def _is_near_goal(slot: Slot, transition: Transition) -> bool:
    """Whether the step may matter to the goal. Most do not, and need no search problem."""
    grid, fit = slot.now.grid, slot.setting.task.fit
    near = fit[transition.entered & TILE] | fit[grid.cells[transition.before.pose >> 2] & TILE]
    for heading in range(4):
        near |= fit[grid.cells[(transition.after.pose >> 2) + ahead(heading, grid.height)] & TILE]
    return near != 0 or transition.edit_count > 0 or transition.flags & WINS != 0


@kernel
def _advance(problem: Problem, slot: Slot, transition: Transition) -> None:
    """Store the new progress, unless the episode's going on shows that it has not been made."""
    memory, state, task, edits = slot.now, slot.now.state, slot.setting.task, transition.edit_count
    progress = progress_after(problem, slot, transition)
    for index in range(edits, transition.edit_count):
        memory.grid.cells[transition.edits[index].at] |= HANDLED
        mark_dirty(slot, transition.edits[index].at, transition.edits[index].at + 1)
    state.hand |= transition.after.hand & HANDLED * (transition.after.hand & TILE == state.hand & TILE)
    met = progress & ~state.progress & CLAUSE_BITS
    # An experimenting agent is told of each win, so a rule that predicted one here was wrong.
    if task.clauses[0].predicate_kind == FLAGGED and slot.setting.experiment and slot.seen.outcome == GOES_ON:
        return
    if met and task.flags & SAYS_DONE and state.done_count + 1 < _MAX_DONES * (1 + slot.setting.noisy):
        state.done_count += 1
        return
    if met:
        _record_referent(slot, problem.grid if task.has_places else memory.grid, transition, _highest(met))
        state.episode_flags |= OWES_DONE * slot.setting.done_actions
    if met and task.counted and not progress >> COUNT_SHIFT:
        close_count(slot, progress)
    state.progress = progress


@kernel
def close_count(slot: Slot, progress: int) -> None:
    """Store the progress that meets a counting clause, and unmark its objects for the next one."""
    grid = slot.now.grid
    for at in range(grid.width * grid.height):
        grid.cells[at] &= ~HANDLED
    mark_dirty(slot, 0, MAX_CELLS)
    slot.now.state.hand, slot.now.state.progress = slot.now.state.hand & TILE, progress


@kernel
def _record_referent(slot: Slot, grid: Grid, transition: Transition, index: int) -> None:
    """Record the object that met clause `index`, to which a later "it" refers."""
    state, task = slot.now.state, slot.setting.task
    place = subject_place(task, task.clauses[index], slot.setting.world, grid, transition)
    if place == IN_HAND:
        state.referent_x, state.referent_y = state.hand_origin_x, state.hand_origin_y
    elif place >= 0:
        x, y = place_of(grid, place)
        state.referent_x, state.referent_y = origin_of(slot.now, x, y)


@kernel
def _highest(bits: int) -> int:
    """The index of the highest set bit."""
    index = 0
    while bits >> index + 1:
        index += 1
    return index


@kernel
def _unmeet_shut_doors(problem: Problem, slot: Slot) -> None:
    """Mark as unmet each clause whose door had to stay open and has shut."""
    load_problem(problem, slot)
    task, still_open = problem.task, 0
    for index in range(problem.thing_count):
        cell = problem.cells[problem.things[index]]
        still_open |= tags_of(task, cell) * (traits_of(problem.world, cell) & WALKABLE != 0)
    for index in range(task.clause_count):
        if task.clauses[index].flags & STAYS_OPEN and not still_open & task.clauses[index].subject:
            slot.now.state.progress &= ~(1 << index)
