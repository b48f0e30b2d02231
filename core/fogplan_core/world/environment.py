"""The part of a step that follows the agent's action: timers, then entities' moves, then `tick` rules."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_ENTITIES
from fogplan_core.record import Array, Record
from fogplan_core.world.apply import NO_RULE, conditions_hold, fire, move_agent
from fogplan_core.world.chance import happens
from fogplan_core.world.entities import ANY_HEADING, Entity, move_entity
from fogplan_core.world.grid import TILE, Grid, ahead
from fogplan_core.world.tables import ANY, LOSES, MOVES, TICK, WINS, Tables
from fogplan_core.world.timers import Timers, run_timers, set_timers
from fogplan_core.world.transition import ENDED, Transition

EPISODE_OVER = ENDED | WINS | LOSES


class Environment(Record):
    """The part of the state that changes without the agent. Each entity's tile is on the grid as well."""

    clock: int  # actions so far, modulo the world's `cycle`
    entity_count: int
    entities: Annotated[Array[Entity], MAX_ENTITIES]
    timers: Timers


@kernel
def finish_step(
    world: Tables, grid: Grid, transition: Transition, environment: Environment, moves_entities: bool
) -> None:
    """Complete a step whose action has been applied. An ending stops it."""
    transition.reward += world.dynamics.step_reward
    environment.clock = (environment.clock + 1) % world.dynamics.cycle
    if environment.timers.count and not transition.flags & EPISODE_OVER:
        run_timers(world, grid, transition, environment.timers)
    _follow_edits(world, grid, transition, environment, 0)
    for index in range(environment.entity_count if moves_entities else 0):
        if not transition.flags & EPISODE_OVER:
            move_entity(world, grid, transition, environment.entities[index])
    if world.dynamics.has_ticks:
        first_edit = transition.edit_count
        _tick(world, grid, transition, environment.clock)
        _follow_edits(world, grid, transition, environment, first_edit)
    set_timers(world, transition, environment.timers)


@kernel
def _tick(world: Tables, grid: Grid, transition: Transition, clock: int) -> None:
    """Fire every `tick` rule that applies, in order. Each is about the ground that the last one left."""
    index = _next_tick_rule(world, grid, transition, -1)
    while index != NO_RULE and not transition.flags & EPISODE_OVER:
        rule, at, heading = world.rules[index], transition.after.pose >> 2, transition.after.pose & 3
        if (
            clock % rule.period == 0
            and rule.beside in (ANY, grid.cells[at + ahead(heading, grid.height)] & TILE)
            and conditions_hold(world, grid, transition, rule, at, heading)
            and happens(transition.draws, rule.chance)
        ):
            fire(world, grid, transition, index, at, heading)
            move_agent(world, grid, transition, False)
            index = _next_tick_rule(world, grid, transition, rule.source)
        else:
            index = _first_tick_rule(world, index + 1, world.first_rule[rule.tile + 1], -1)


@kernel
def _next_tick_rule(world: Tables, grid: Grid, transition: Transition, last_source: int) -> int:
    """The first `tick` rule for the ground under the agent that comes after a given rule of the world."""
    tile = grid.cells[transition.after.pose >> 2] & TILE
    return _first_tick_rule(world, world.first_rule[tile], world.first_rule[tile + 1], last_source)


@kernel
def _first_tick_rule(world: Tables, first: int, end: int, last_source: int) -> int:
    for index in range(first, end):
        if world.rules[index].event == TICK and world.rules[index].source > last_source:
            return index
    return NO_RULE


@kernel
def _follow_edits(
    world: Tables, grid: Grid, transition: Transition, environment: Environment, first_edit: int
) -> None:
    """Remove the entities whose tiles rules have taken away, and add those that rules have made."""
    for index in range(first_edit, transition.edit_count):
        change = transition.edits[index]
        if world.traits[change.was & TILE] & MOVES:
            for each in range(environment.entity_count - 1, -1, -1):
                if environment.entities[each].at == change.at:
                    remove_entity(environment, each)
        if world.traits[change.now & TILE] & MOVES:
            add_entity(environment, change.at, change.now & TILE, ANY_HEADING)


@kernel
def add_entity(environment: Environment, at: int, tile: int, headings: int) -> None:
    if environment.entity_count < MAX_ENTITIES:
        entity = environment.entities[environment.entity_count]
        entity.at, entity.tile, entity.headings = at, tile, headings
        environment.entity_count += 1


@kernel
def remove_entity(environment: Environment, index: int) -> None:
    """Take an entity off the list, and keep the order of the others."""
    environment.entity_count -= 1
    for each in range(index, environment.entity_count):
        assign(environment.entities[each], environment.entities[each + 1])
