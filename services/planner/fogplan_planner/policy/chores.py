"""The stages that neither pursue the goal nor look. Each says whether it has done anything."""

from fogplan_core.belief.purpose import TO_EXPERIMENT
from fogplan_core.belief.signs import EXPLORED
from fogplan_core.belief.slot import Slot, mover_traits
from fogplan_core.goal.task import CLAUSE_BITS, NEAREST, PUT, due_of, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DROP
from fogplan_core.world.grid import PICKED, SEEN, traits_of
from fogplan_planner.policy.plans import wait
from fogplan_planner.search.solving import new_errand, run_errand
from fogplan_planner.search.workspace import Workspace
from fogplan_planner.tracking.progress import close_count, hides_more


@kernel
def any_thing(w: Workspace, traits: int) -> bool:
    found = False
    for index in range(w.thing_count):
        found |= traits_of(w.world, w.cells[w.things[index]]) & traits != 0
    return found


@kernel
def wait_for_movers(w: Workspace, slot: Slot) -> bool:
    """One in view may go away. If it stays through a turn, it is scenery and can be lifted."""
    state = slot.now.state
    for index in range(w.thing_count):
        cell = slot.now.grid.cells[w.things[index]]
        if traits_of(w.world, cell) & mover_traits(w.task, state.signs) and cell >> SEEN == state.step + 1:
            wait(slot)
            return True
    slot.turn.wary = not any_thing(w, mover_traits(w.task, state.signs))
    return False


@kernel
def feel_the_hand(w: Workspace) -> bool:
    """A hand that the view hides may have been full from the start. A drop on an empty cell tells."""
    clause = new_errand(w, w.errand, 1 << DROP, PUT, TO_EXPERIMENT)
    clause.carried, clause.target, w.hand = clause.subject, 0, w.world.stand_in | PICKED
    return run_errand(w)


@kernel
def call_it_explored(w: Workspace, slot: Slot) -> bool:
    """With nothing left to look at, the nearest thing is the nearest known, and "all" is all that are."""
    state, task = slot.now.state, w.task
    is_news, state.signs = not state.signs & EXPLORED, state.signs | EXPLORED
    due, places = due_of(task, state.progress), 0
    for index in range(task.clause_count):
        clause, left = task.clauses[index], tags_of(task, w.hand) & task.clauses[index].subject
        places |= task.places[2 * index] | task.places[2 * index + 1]
        for thing in range(w.thing_count):
            left |= tags_of(task, w.cells[w.things[thing]]) & clause.subject
        is_last = (state.progress | clause.group) & CLAUSE_BITS == task.complete
        if due >> index & 1 and not clause.count and not left and not (is_last and hides_more(w)):
            close_count(slot, state.progress & CLAUSE_BITS | clause.group)
            slot.turn.progressed = True
            return True
    return is_news and (places & NEAREST != 0 or not task.complete)


@kernel
def may_carry_something(slot: Slot) -> bool:
    """Whether the goal is about something that could be in the hand, or something could not be lifted."""
    task, carried = slot.setting.task, len(slot.setting.notes)
    for index in range(task.clause_count):
        carried |= task.clauses[index].carried
    return carried != 0 or slot.seen.row < slot.seen.height - 1
