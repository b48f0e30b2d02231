"""The scratch memory of one thread. It holds nothing from one step to the next."""

from typing import Annotated

from fogplan_core.belief.records import State
from fogplan_core.limits import MAX_CELLS
from fogplan_core.record import Bytes, Pool, Record, Words
from fogplan_core.world.transition import Transition
from fogplan_planner.explore.records import Experiments, Explorer
from fogplan_planner.search.journal import Journal
from fogplan_planner.search.records import Problem, Relaxation, Search, Solver
from fogplan_planner.slot import StepState


class Workspace(Record):
    """Only the step's top level takes all of it. Other kernels take the part that they need."""

    problem: Problem
    relaxation: Relaxation
    search: Search
    solver: Solver
    explorer: Explorer
    experiments: Experiments

    transition: Transition  # of the action that is being tracked, guarded or reported
    journal: Journal  # of the plan that is being reported
    trial: Transition  # of an action whose cost is being computed,
    saved_state: State  # and the belief's state before it
    image_tiles: Annotated[Bytes, MAX_CELLS]  # the observation's tiles, in the image's own order
    old_map: Annotated[Words, MAX_CELLS]  # the map's cells while it grows
    blank_step_state: StepState  # stays zero; it is copied to reset a slot's `step_state`


def _link_parts(w: Workspace) -> None:
    w.relaxation.problem = w.search.problem = w.solver.problem = w.problem
    w.explorer.problem = w.experiments.problem = w.problem
    w.search.relaxation = w.solver.relaxation = w.relaxation
    w.explorer.relaxation = w.experiments.relaxation = w.relaxation
    w.solver.search = w.experiments.search = w.search
    w.experiments.solver = w.solver


WORKSPACES = Pool(Workspace, _link_parts)
