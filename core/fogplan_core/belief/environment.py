"""Copies entities and timers between a belief and the records that the transition function reads."""

from fogplan_core.belief.records import Memory
from fogplan_core.kernel import kernel
from fogplan_core.world.environment import Environment, add_entity
from fogplan_core.world.grid import NOWHERE, TILE, index_of, place_of
from fogplan_core.world.tables import MOVES, Tables
from fogplan_core.world.timers import Timers


@kernel
def load_environment(world: Tables, memory: Memory, environment: Environment) -> None:
    """Load the timers, and the entities that the map shows. Rows that do not fit the map are left out."""
    grid, timers = memory.grid, environment.timers
    environment.clock, environment.entity_count = max(memory.state.step, 0) % world.dynamics.cycle, 0
    for index in range(memory.state.entities_count):
        entity = memory.entities[index]
        at = index_of(grid, entity.x, entity.y)
        is_shown = entity.is_on_map and at != NOWHERE and grid.cells[at] & TILE == entity.tile
        if is_shown and world.traits[entity.tile] & MOVES:
            add_entity(environment, at, entity.tile, entity.headings)
    timers.count = 0
    for index in range(memory.state.timers_count):
        row, timer = memory.timers[index], timers.pending[timers.count]
        timer.steps, timer.at, timer.rule = row.steps, index_of(grid, row.x, row.y), row.rule
        timer.side, timer.tile, timer.changed_to = row.side, row.tile, row.changed_to
        timers.count += timer.at != NOWHERE


@kernel
def start_counters(world: Tables, memory: Memory) -> None:
    """Give the named counters the values with which an episode begins."""
    memory.state.counter_values_count = world.dynamics.counter_count - 1
    for index in range(memory.state.counter_values_count):
        memory.counter_values[index] = world.dynamics.counter_start[index + 1]


@kernel
def store_timers(memory: Memory, timers: Timers) -> None:
    memory.state.timers_count = timers.count
    for index in range(timers.count):
        row, timer = memory.timers[index], timers.pending[index]
        row.x, row.y = place_of(memory.grid, timer.at)
        row.steps, row.rule, row.side = timer.steps, timer.rule, timer.side
        row.tile, row.changed_to = timer.tile, timer.changed_to
