"""Scores recipes that need stations, the tiles that a rule's `nearby` names.

The agent goes to where the stations stand, or builds the missing ones on the cheapest site.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.grid import ahead, front_of
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import FREE, Operator, is_applicable, units_used
from fogplan_planner.hierarchy.motives import NO_MOTIVE
from fogplan_planner.hierarchy.target import Target, offer
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain
from fogplan_planner.hierarchy.tuning import TUNING


@kernel
def stations_near(terrain: Terrain, at: int) -> int:
    """A bit for each station within one cell."""
    found = 0
    for dx in range(-1, 2):
        for dy in range(-1, 2):
            found |= terrain.domain.kinds[terrain.tiles[at + dx * terrain.height + dy]].station
    return found


@kernel
def offer_recipe(target: Target, terrain: Terrain, index: int, pose: int, score: int, near: int) -> None:
    """Offer a recipe at a pose that has the stations `near`, or else the first step of building the rest."""
    domain, recipe = terrain.domain, terrain.domain.operators[index]
    missing, front = recipe.stations & ~near, front_of(pose, terrain.height)
    if not missing:
        if recipe.tile in (ANY, terrain.tiles[front]):
            offer(target, score, pose, index, NO_MOTIVE, index)
        return
    first, price = ANY, 0
    for station in range(domain.station_count):
        if missing >> station & 1:
            builder = domain.builders[station]
            if builder == ANY or not is_applicable(domain, domain.operators[builder], terrain.state.counters):
                return
            first = builder if first == ANY else first
            price += 2 + TUNING.unit_price * units_used(domain, domain.operators[builder])
    if terrain.danger_costs[front] == PROTECTED or not _can_afford(terrain, recipe, missing):
        return
    tile = terrain.tiles[front]
    builder, clearer = _builder_on(terrain, first, tile), terrain.clearer[tile]
    if builder != ANY:
        price += siting_price(terrain, domain.operators[builder], front)
        offer(target, score + price, pose, builder, NO_MOTIVE, index)
    elif clearer != ANY and _builder_on(terrain, first, domain.operators[clearer].becomes) != ANY:
        offer(target, score + price + terrain.clearing_cost[tile], pose, clearer, first, index)


@kernel
def siting_price(terrain: Terrain, operator: Operator, at: int) -> int:
    """The steps charged for building on a cell: for blocking a passage, and for walls that it will need."""
    if (
        operator.becomes == ANY
        or terrain.footing[operator.becomes] == FREE
        or terrain.footing[operator.tile] != FREE
    ):
        return 0
    openings, passages = 0, 0
    for heading in range(4):
        side, next_side = ahead(heading, terrain.height), ahead((heading + 1) & 3, terrain.height)
        openings += not terrain.is_barrier[terrain.tiles[at + side]]
        is_joined = _is_passable(terrain, at + side + next_side) and _is_passable(terrain, at + next_side)
        passages += _is_passable(terrain, at + side) and not is_joined
    blocks = passages > 1 and terrain.clearer[operator.becomes] == ANY
    walls = (openings - 1) * terrain.domain.kinds[operator.becomes].fragile
    return TUNING.blocking_price * blocks + TUNING.wall_steps * max(walls, 0)


@kernel
def _is_passable(terrain: Terrain, at: int) -> bool:
    """Whether the agent may want to enter or to face a cell."""
    tile = terrain.ground[at]
    return terrain.footing[tile] == FREE or terrain.domain.kinds[tile].has_operator


@kernel
def _can_afford(terrain: Terrain, recipe: Operator, missing: int) -> bool:
    """Whether the counters would still allow the recipe once the missing stations are built, or are full."""
    domain = terrain.domain
    for counter in range(domain.counter_count):
        left = terrain.state.counters[counter]
        for station in range(domain.station_count):
            left += domain.operators[domain.builders[station]].adds[counter] if missing >> station & 1 else 0
        if left < recipe.least[counter] and terrain.state.counters[counter] < domain.maximum[counter]:
            return False
    return True


@kernel
def _builder_on(terrain: Terrain, leader: int, tile: int) -> int:
    """The operator that does on a tile what its leader does, or ANY."""
    operators = terrain.domain.operators
    for index in range(leader, len(operators)):
        if operators[index].leader == leader and operators[index].tile == tile:
            return index
    return ANY
