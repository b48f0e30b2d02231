"""The map as this step's routes see it: what is on it, and what it costs to cross each tile."""

from typing import Annotated

from fogplan_core.belief.sim_state import load_sim_state
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.record import LINK, Bytes, Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, COMPASS, FORWARD, RIGHT
from fogplan_core.world.grid import NOWHERE, TILE, ahead, index_of
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import ANY, Tables
from fogplan_core.world.tiles import TILE_COUNT, UNSEEN
from fogplan_planner.hierarchy.domain import (
    FLIES,
    FREE,
    SOLID,
    STILL,
    Domain,
    Operator,
    attack_damage,
    injury_price,
    is_applicable,
    strength,
    units_used,
    uses_left,
)
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot

PROTECTED = 255  # in `danger_costs`: the cell is a wall beside a fragile tile, and must not be cleared
MAX_STEP_COST = 120
_LONGEST_CLEARING = 2  # operators in a row, as in filling a cell and then digging it out


class Terrain(Record):
    """The map, the agent's state and the domain: the input that the planner's three levels share."""

    domain: Annotated[Domain, LINK]
    world: Annotated[Tables, LINK]
    state: SimState
    health: int  # the vital counter's value
    strength: int  # the damage of one of the agent's attacks
    walls_left: int  # how many walls the agent has the materials for
    step: int
    edited: int  # the cell that the last action changed, or NOWHERE
    until_peak: int  # steps until the hostile entities' peak; 0 during it
    peak_left: int  # the steps of it that are still to come; 0 if they have none
    width: int
    height: int
    tiles: Annotated[Bytes, MAX_CELLS]  # with the creatures
    ground: Annotated[Bytes, MAX_CELLS]  # without them
    danger_costs: Annotated[Bytes, MAX_CELLS]  # steps charged for entering a cell that is under threat
    # By tile:
    on_map: Annotated[Ints, TILE_COUNT]  # how many the map has
    growing: Annotated[Ints, TILE_COUNT]  # how many more it will have
    footing: Annotated[Bytes, TILE_COUNT]
    is_barrier: Annotated[Bytes, TILE_COUNT]  # no hostile entity nearby could attack through it
    clearer: Annotated[Ints, TILE_COUNT]  # the first operator that makes it free to enter, or ANY
    clearing_cost: Annotated[Ints, TILE_COUNT]  # steps, with the price of what is used up
    clearings_left: Annotated[Ints, TILE_COUNT]  # how often the counters allow that; ANY if it uses nothing


@kernel
def survey(terrain: Terrain, slot: Slot) -> None:
    """Fill in the terrain from the belief."""
    domain, memory, grid = terrain.domain, slot.now, slot.now.grid
    load_sim_state(memory, terrain.state)
    terrain.health = 1 if domain.vital == ANY else terrain.state.counters[domain.vital]
    terrain.step = memory.state.step
    terrain.strength = strength(domain, terrain.state.counters)
    clock = memory.state.step % max(domain.cycle, 1)
    clock -= domain.cycle if clock >= domain.peak_end else 0
    terrain.until_peak = max(domain.peak_start - clock, 0)
    terrain.peak_left = domain.peak_end - max(clock, domain.peak_start) if domain.cycle else 0
    terrain.width, terrain.height = grid.width, grid.height
    for tile in range(domain.tile_count):
        terrain.on_map[tile] = terrain.growing[tile] = 0
        terrain.footing[tile], terrain.clearer[tile] = domain.kinds[tile].footing, ANY
    for at in range(grid.width * grid.height):
        tile = grid.cells[at] & TILE
        terrain.tiles[at], terrain.ground[at], terrain.danger_costs[at] = tile, tile, 0
        terrain.on_map[tile] += 1
    for index in range(memory.state.creatures_count):
        row = memory.creatures[index]
        at, kind = index_of(grid, row.x, row.y), domain.kinds[row.tile]
        if at != NOWHERE and kind.movement != FLIES:
            terrain.ground[at] = row.ground
            if kind.is_hostile:
                _add_danger_costs(terrain, slot, row.x, row.y, row.tile)
    for index in range(memory.state.timers_count):
        timer = memory.timers[index]
        terrain.growing[timer.tile] += 1
        at = index_of(grid, timer.x, timer.y)
        for heading in range(4 if at != NOWHERE and domain.kinds[timer.changed_to].fragile else 0):
            beside = at + ahead(heading, grid.height)
            if domain.kinds[terrain.tiles[beside]].is_cover:
                terrain.danger_costs[beside] = PROTECTED
    _mark_barriers(terrain, slot)
    for _ in range(_LONGEST_CLEARING):
        for index in range(len(domain.operators)):
            _offer_clearing(terrain, index)


@kernel
def _mark_barriers(terrain: Terrain, slot: Slot) -> None:
    """Mark the tiles that keep attackers out, and count the walls that the agent can afford.

    Any fixed obstacle is a barrier, unless a shooter or a missile is being tracked. Then only cover is.
    """
    domain, counters, has_shooter = terrain.domain, terrain.state.counters, False
    for index in range(slot.now.state.creatures_count):
        kind = domain.kinds[slot.now.creatures[index].tile]
        has_shooter |= kind.range > 0 or kind.movement == FLIES
    terrain.walls_left = 0
    for tile in range(domain.tile_count):
        kind = domain.kinds[tile]
        is_obstacle = kind.footing != FREE and kind.movement == STILL and tile != UNSEEN
        terrain.is_barrier[tile] = kind.is_cover or (is_obstacle and not has_shooter)
        if kind.wall != ANY and is_applicable(domain, domain.operators[kind.wall], counters):
            terrain.walls_left = uses_left(domain, domain.operators[kind.wall], counters)


@kernel
def _add_danger_costs(terrain: Terrain, slot: Slot, x: int, y: int, tile: int) -> None:
    """Charge a share of an attack's price for the cells near an entity, or in its lines of fire."""
    domain, kind = terrain.domain, terrain.domain.kinds[tile]
    hurt = terrain.health - attack_damage(domain, tile)
    price = injury_price(domain, hurt) - injury_price(domain, terrain.health)
    danger_cost = min(1 + price // TUNING.danger_divisor, TUNING.largest_danger_cost)
    for heading in range(4):
        dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
        for distance in range(1, (kind.range or 2) + 1):
            if not _add_danger_cost(
                terrain, index_of(slot.now.grid, x + distance * dx, y + distance * dy), danger_cost
            ):
                break
        if not kind.range:
            _add_danger_cost(terrain, index_of(slot.now.grid, x + dx - dy, y + dy + dx), danger_cost)


@kernel
def _add_danger_cost(terrain: Terrain, at: int, danger_cost: int) -> bool:
    """Add to a cell's danger cost if an attack could reach it. Returns whether one could."""
    is_open = at != NOWHERE and not terrain.domain.kinds[terrain.ground[at]].is_cover
    if is_open:
        terrain.danger_costs[at] = min(terrain.danger_costs[at] + danger_cost, MAX_STEP_COST)
    return is_open


@kernel
def effort_of(terrain: Terrain, operator: Operator) -> int:
    """The steps that an operator takes once the agent is in place, with the price of any fight."""
    if operator.tile == ANY or not terrain.domain.kinds[operator.tile].health:
        return operator.tries
    domain = terrain.domain
    blows = -(-domain.kinds[operator.tile].health // terrain.strength)
    hurt = terrain.health - attack_damage(domain, operator.tile)
    return blows * operator.tries + injury_price(domain, hurt) - injury_price(domain, terrain.health)


@kernel
def _offer_clearing(terrain: Terrain, index: int) -> None:
    """Make an operator its tile's clearer, if it is the cheapest way so far to a free cell."""
    domain, operator, counters = terrain.domain, terrain.domain.operators[index], terrain.state.counters
    tile, becomes = operator.tile, operator.becomes
    if ANY in (tile, becomes) or operator.stations or operator.ends or operator.action == FORWARD:
        return
    is_last = terrain.footing[becomes] == FREE
    if terrain.footing[tile] == FREE or not (is_last or terrain.clearer[becomes] != ANY):
        return
    if not is_applicable(domain, operator, counters):
        return
    used = units_used(domain, operator)
    cost = effort_of(terrain, operator) + (0 if is_last else terrain.clearing_cost[becomes])
    if used and not is_last and _gives_back(domain, domain.operators[terrain.clearer[becomes]], operator):
        used = 0
    cost = min(cost + TUNING.unit_price * used, MAX_STEP_COST)
    if terrain.clearer[tile] == ANY or cost < terrain.clearing_cost[tile]:
        terrain.clearer[tile], terrain.clearing_cost[tile] = index, cost
        terrain.clearings_left[tile] = uses_left(domain, operator, counters) if used else ANY


@kernel
def _gives_back(domain: Domain, later: Operator, earlier: Operator) -> bool:
    """Whether one operator yields all that another has used up."""
    is_covered = True
    for counter in range(domain.counter_count):
        is_covered &= later.adds[counter] + earlier.adds[counter] >= 0
    return is_covered


@kernel
def moved(terrain: Terrain, tiles: Bytes, pose: int, move: int) -> int:
    """The pose after a turn or a step, or NOWHERE if that step must not be taken."""
    if move <= RIGHT:
        return pose & ~3 | (pose + (1 if move == RIGHT else -1)) & 3
    heading = pose & 3 if move == FORWARD else move - COMPASS
    at = (pose >> 2) + ahead(heading, terrain.height)
    footing = terrain.footing[tiles[at]]
    return at * 4 + heading if footing == FREE else pose & ~3 | heading if footing == SOLID else NOWHERE


@kernel
def step_ahead(world: Tables, heading: int) -> int:
    """The primitive that steps onto the cell which the agent faces."""
    return FORWARD if world.numbers[FORWARD] != ANY else COMPASS + heading
