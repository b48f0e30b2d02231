"""Forecasts the hazard from deadly entities, by cell and step.

The forecast does not depend on what the agent does, so each entity adds to the cost of planning and does not
multiply it. The planner makes up for that by checking its plan against a new forecast at every step.
"""

import math
from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.record import Array, Double, Floats, Record
from fogplan_core.tuning import TUNING
from fogplan_core.world.apply import apply
from fogplan_core.world.entities import is_predictable
from fogplan_core.world.environment import Environment
from fogplan_core.world.grid import TILE, ahead, manhattan
from fogplan_core.world.tables import CHASE, DEADLY
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import begin_transition
from fogplan_planner.search.records import Problem
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entity_motion import (
    CERTAIN,
    EntityMotion,
    Position,
    Positions,
    keep_row,
    load_positions,
    propagate,
    replace_tile,
)

_STEPS_TO_TURN = 2
_STEPS = TUNING.patrol_forecast_steps
_COLUMNS = _STEPS + 4  # of the map that a forecast covers, on either side of the agent


class Forecast(Record):
    steps: int  # the last step at which the agent could be on a cell with a hazard
    is_uncertain: bool  # some of it is due to chance
    reward: float  # the lowest that contact with one of the entities pays
    first_cell: int  # it covers `cell_count` cells from this one
    cell_count: int
    # By step from 0, and then by cell: the weighted probability that an entity is there after that step.
    occupancy: Annotated[Floats, (_STEPS + 1) * (2 * _COLUMNS + 1) * MAX_MAP_SIDE]
    motion: EntityMotion
    positions: Annotated[Array[Positions], 2]  # after even and after odd steps


@kernel
def make_forecast(forecast: Forecast, problem: Problem, slot: Slot, followed: Environment) -> None:
    """Forecast the deadly entities other than those that a search follows, and take them off the map."""
    world, grid, agent = problem.world, problem.grid, problem.start.pose >> 2
    forecast.steps, forecast.is_uncertain, forecast.reward = 0, False, 0
    forecast.first_cell = (agent // grid.height - _COLUMNS) * grid.height
    forecast.cell_count = (2 * _COLUMNS + 1) * grid.height
    positions, kept = forecast.positions[0], 0
    load_positions(world, slot.now, positions)
    for index in range(positions.count):
        row = positions.rows[index]
        is_followed = False
        for each in range(followed.entity_count if row.is_on_map else 0):
            is_followed |= followed.entities[each].at == row.state.at
        if world.traits[row.state.tile] & DEADLY and not is_followed:
            replace_tile(grid, row.state.at, row.state.tile if row.is_on_map else NOTHING, NOTHING)
            forecast.reward = min(forecast.reward, world.dynamics.reward[row.state.tile])
            kept = keep_row(positions, index, kept)
    positions.count = kept
    for step in range(_STEPS + 1):
        _record(forecast, problem, step)
        if not forecast.positions[step & 1].count:
            break
        propagate(
            world, grid, forecast.motion, forecast.positions[step & 1], forecast.positions[~step & 1], agent
        )


@kernel
def _record(forecast: Forecast, problem: Problem, step: int) -> None:
    """Write one step's occupancy. Keep only the rows that can still meet the agent within the forecast."""
    positions, first, kept = forecast.positions[step & 1], step * forecast.cell_count, 0
    for index in range(first, first + forecast.cell_count):
        forecast.occupancy[index] = 0
    if step:
        _add_attacks(forecast, problem, step)
    for index in range(positions.count):
        row = positions.rows[index]
        is_sure = _is_sure(problem, row)
        distance = manhattan(problem.grid.height, row.state.at, problem.start.pose >> 2)
        last = _STEPS if is_sure else TUNING.forecast_steps
        _occupy(forecast, step, row.state.at, _weight(problem, row, step) * row.probability)
        if distance <= step + 1 or not problem.world.single_steps:
            forecast.steps = max(forecast.steps, step)
            forecast.is_uncertain |= not is_sure
        # The agent may cover `last` cells in all, and the entity one for each step that is left.
        if step < last and distance <= 2 * last - step and row.probability >= TUNING.least_probability:
            kept = keep_row(positions, index, kept)
    positions.count = kept


@kernel
def _add_attacks(forecast: Forecast, problem: Problem, step: int) -> None:
    """Add to a step the moves that depend on where the agent will be.

    A chaser steps onto the agent from any side. Any deadly entity may enter a cell that is not empty, such as
    a floor tile, if the agent is on it.
    """
    positions, dynamics, grid = forecast.positions[~step & 1], problem.world.dynamics, problem.grid
    for index in range(positions.count):
        row = positions.rows[index]
        state, is_chaser = row.state, dynamics.movement[row.state.tile] == CHASE
        chance = _weight(problem, row, step) * row.probability * dynamics.speed[state.tile]
        chance /= 1 if is_chaser else count_ones(state.headings)
        for heading in range(4):
            at = state.at + ahead(heading, grid.height)
            if state.headings >> heading & 1 and (is_chaser or grid.cells[at] & TILE != NOTHING):
                _occupy(forecast, step, at, chance)


@kernel
def _is_sure(problem: Problem, row: Position) -> bool:
    return row.probability > CERTAIN and is_predictable(problem.world, row.state)


@kernel
def _weight(problem: Problem, row: Position, step: int) -> float:
    return 1.0 if _is_sure(problem, row) else math.pow(TUNING.forecast_decay, max(step - 1, 0))


@kernel
def _occupy(forecast: Forecast, step: int, at: int, probability: Double) -> None:
    if 0 <= at - forecast.first_cell < forecast.cell_count:
        forecast.occupancy[step * forecast.cell_count + at - forecast.first_cell] += probability


@kernel
def contact_probability(forecast: Forecast, step: int, start: int, end: int) -> float:
    """The chance of meeting a deadly entity on a move between two cells. `step` counts from 1."""
    if step > forecast.steps or not 0 <= end - forecast.first_cell < forecast.cell_count:
        return 0.0
    index = step * forecast.cell_count + end - forecast.first_cell
    is_there = forecast.occupancy[index - forecast.cell_count] if end != start else 0.0
    return min(is_there + forecast.occupancy[index], 1.0)


@kernel
def is_plan_safe(forecast: Forecast, problem: Problem, slot: Slot) -> bool:
    """Whether the rest of the cached plan, and a turn after it, meet no hazard. It edits the problem."""
    transition, length, total = problem.transition, slot.now.state.plan_header.length, 0.0
    begin_transition(problem.grid, transition, problem.start, problem.start.pose)
    for step in range(1, min(forecast.steps + 1, length + _STEPS_TO_TURN)):
        begin_transition(problem.grid, transition, transition.after, transition.after.pose)
        if step < length:
            apply(problem.world, problem.grid, transition, slot.now.plan[length - 1 - step])
        total += contact_probability(forecast, step, transition.before.pose >> 2, transition.after.pose >> 2)
    return total <= TUNING.negligible_risk
