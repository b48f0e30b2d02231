"""The scratch memory of one thread. It holds nothing from one step to the next."""

from typing import Annotated

from fogplan_core.engine.storage import ACTIONS_PER_CELL
from fogplan_core.limits import MAX_CELLS, MAX_PLAN_LENGTH
from fogplan_core.record import Bytes, Pool, Record, Words
from fogplan_core.world.transition import Transition
from fogplan_planner.explore.records import Experiments, Explorer
from fogplan_planner.search.journal import Journal
from fogplan_planner.search.records import Leg, Problem, Relaxation, Search, Solver
from fogplan_planner.slot import Slot, StepState


class Rollout(Record):
    """A copy of a slot, in which the agent's next steps are simulated."""

    slot: Slot
    cells: Annotated[Words, MAX_CELLS]  # the memory of its map,
    plan: Annotated[Bytes, ACTIONS_PER_CELL * MAX_CELLS]  # and of its plan
    steps: int  # simulated so far
    nodes: int  # that its searches have expanded
    level: int  # the highest `progress_level` so far,
    steps_to_level: int  # and the steps up to it; 0 if that is the start's
    # The actions of the rollout that began with the advised one, as far as they fit.
    is_advised: bool
    advised_length: int
    advised: Annotated[Bytes, MAX_PLAN_LENGTH]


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
    first_leg: Leg  # of the slot's plan
    rollout: Rollout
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
    w.rollout.slot.now.grid.cells, w.rollout.slot.now.plan = w.rollout.cells, w.rollout.plan


WORKSPACES = Pool(Workspace, _link_parts)
