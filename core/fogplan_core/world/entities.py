"""Entities: tiles that move by themselves. They step onto empty cells, and some onto the agent."""

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.record import Record
from fogplan_core.world.chance import Draws, happens
from fogplan_core.world.grid import CARRIED, TILE, Grid, ahead, manhattan
from fogplan_core.world.tables import (
    CHASE,
    DEADLY,
    ENDS,
    FLEE,
    FORBIDDEN,
    LOSES,
    PATROL,
    UNKNOWN_MOVEMENT,
    Tables,
)
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import ENDED, TRESPASSES, Transition, edit

ANY_HEADING = 15  # for a patrol that has not been seen to move, and for every other entity
FROZEN = 0  # in place of headings: a lookahead takes the entity to stay where it is
_STAYS = 4  # beside the four headings, to stay in place


class Entity(Record):
    at: int
    tile: int
    headings: int  # a bit for each that it may have


@kernel
def is_predictable(world: Tables, entity: Entity) -> bool:
    """Whether the entity's next move is certain, wherever the agent goes."""
    has_known_course = is_steady_patrol(world, entity.tile) and count_ones(entity.headings) == 1
    return has_known_course or entity.headings == FROZEN


@kernel
def is_steady_patrol(world: Tables, tile: int) -> bool:
    """Whether an entity patrols, and moves at every step."""
    return world.dynamics.movement[tile] == PATROL and world.dynamics.speed[tile] == 1


@kernel
def move_entity(world: Tables, grid: Grid, transition: Transition, entity: Entity) -> None:
    """Make the entity's move, with the effects of its contact with the agent."""
    agent = transition.after.pose >> 2
    to = next_cell(world, grid, transition.draws, entity, agent)
    if to == entity.at:
        return
    if to == agent:
        traits = world.traits[entity.tile]
        transition.reward += world.dynamics.reward[entity.tile]
        transition.flags |= LOSES if traits & DEADLY else ENDED if traits & ENDS else 0
        transition.flags |= TRESPASSES if traits & FORBIDDEN else 0
    edit(grid, transition, to, grid.cells[to] & ~CARRIED | entity.tile)
    edit(grid, transition, entity.at, grid.cells[entity.at] & ~CARRIED | NOTHING)
    entity.at = to


@kernel
def next_cell(world: Tables, grid: Grid, draws: Draws, entity: Entity, agent: int) -> int:
    """The cell to which an entity moves, which may be its own. A patrol's heading is updated."""
    movement, free = world.dynamics.movement[entity.tile], 0
    if entity.headings == FROZEN or not happens(draws, world.dynamics.speed[entity.tile]):
        return entity.at
    for heading in range(4):
        free |= _is_free(world, grid, entity, entity.at + ahead(heading, grid.height), agent) << heading
    if movement == PATROL:
        # A patrol that is blocked both ways turns on the spot, which does not show which heading it has.
        stuck = entity.headings & ~(free | _reversed(free))
        if happens(draws, count_ones(stuck) / count_ones(entity.headings)):
            entity.headings = _reversed(stuck)
            return entity.at
        heading = _any_of(draws, entity.headings & ~stuck)
        entity.headings = 1 << (heading if free >> heading & 1 else heading ^ 2)
        free &= entity.headings
    elif movement in (CHASE, FLEE):
        distance = manhattan(grid.height, entity.at, agent)
        for heading in range(4):
            is_nearer = manhattan(grid.height, entity.at + ahead(heading, grid.height), agent) < distance
            free &= ~((is_nearer != (movement == CHASE)) << heading)
    heading = _any_of(draws, free | 1 << _STAYS if movement == UNKNOWN_MOVEMENT or not free else free)
    return entity.at if heading == _STAYS else entity.at + ahead(heading, grid.height)


@kernel
def _reversed(headings: int) -> int:
    return (headings << 2 | headings >> 2) & ANY_HEADING


@kernel
def _is_free(world: Tables, grid: Grid, entity: Entity, at: int, agent: int) -> bool:
    """Whether an entity can step onto a cell. The agent blocks one whose contact would have no effect."""
    is_empty = grid.cells[at] & TILE == NOTHING
    if at != agent:
        return is_empty
    has_reward = world.dynamics.reward[entity.tile] != 0
    return world.traits[entity.tile] & (DEADLY | ENDS) != 0 or (is_empty and has_reward)


@kernel
def _any_of(draws: Draws, bits: int) -> int:
    """Draw the index of one of the set bits, each as likely."""
    index = 0
    while not (bits >> index & 1 and happens(draws, 1 / count_ones(bits >> index))):
        index += 1
    return index
