"""The planning domain: a world's rules as operators over counters, and what its tiles are like."""

from typing import Annotated, TypeAlias

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTERS, MAX_RULES, MAX_STATIONS
from fogplan_core.record import Array, Bytes, Double, Record, Shorts
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_planner.hierarchy.tuning import TUNING

MAX_OPERATORS = MAX_RULES
# A tile's `footing`: a step towards it enters it, only turns the agent to face it, or must not be taken.
FREE, SOLID, BARRED = range(3)
STILL, WANDERS, CHASES, FLEES, FLIES = range(5)  # a tile's `movement`; FLIES is a missile's

Amounts: TypeAlias = Annotated[Shorts, MAX_COUNTERS + 1]  # by counter


class Operator(Record):
    """A rule grounded for one tile, as preconditions and effects. ANY is no condition, or no effect."""

    action: int  # a primitive; FORWARD stands for any step onto the tile
    tile: int  # that the agent faces
    becomes: int
    stations: int  # a bit for each that must be nearby
    least: Amounts  # this and the next are the preconditions: inclusive bounds on each counter
    most: Amounts
    adds: Amounts
    tries: int  # the expected number of attempts until it succeeds
    pays: bool  # it has a positive reward
    once: int  # its bit of `SimState.paid`, or 0
    ends: bool  # it ends the episode
    until: int  # the counter that ends a durative action (`repeats_until`); ANY for any other action
    until_amount: int  # the amount at which it does
    period: int  # the steps between a durative action's effects
    leader: int  # the first of the operators that differ only in their tile; it represents them all
    maker: int  # the operator that places its tile, or a tile that grows into it; or ANY
    refills: int  # the need that it adds to, or ANY
    bonus: int  # steps by which it is preferred whenever it is wanted
    is_reserved: bool  # it builds walls or bridges, so its materials are kept in stock


class Kind(Record):
    """The traits of one tile. A field without a comment is the world file's trait of that name."""

    footing: int  # FREE, SOLID or BARRED
    is_cover: bool  # it is solid and opaque, so it stops missiles
    is_hostile: bool  # it does damage, or shoots
    has_operator: bool  # some operator applies to this tile
    station: int  # its bit of `Operator.stations`, or 0
    wall: int  # the operator that turns it into cover, or ANY
    movement: int  # the trait `moves`, as one of STILL to FLIES
    speed: Double
    health: int
    damage: int
    reload: int
    lunges: bool
    shoots: int
    range: int
    grows: int
    after: int
    within: int
    silently: bool
    fragile: bool
    has_habitat: bool  # it has the trait `among`
    habitat: Annotated[Bytes, TILE_COUNT]  # 1 for each tile of `among`


class Domain(Record):
    """A world's operators, tile traits and counters.

    Each operator comes before those that supply it, so one pass in order chains backwards.
    """

    operators: Array[Operator]
    kinds: Annotated[Array[Kind], TILE_COUNT]
    tile_count: int
    counter_count: int
    maximum: Amounts
    drain_period: Amounts  # for a need, the steps in which it falls by one; otherwise 0
    weapon_damage: Amounts
    vital: int  # the health counter, which damage lowers; or ANY
    heals: bool  # a `tick` rule raises health
    healing_least: Amounts  # the least amount of each counter for which it does
    has_hostiles: bool
    peak_start: int  # this and the next two are the `peak` and the `period` of the first entity with one
    peak_end: int
    cycle: int  # 0 if none has
    station_count: int
    builders: Annotated[Shorts, MAX_STATIONS]  # by station: a leader that makes it, or ANY


@kernel
def is_applicable(domain: Domain, operator: Operator, counters: Shorts) -> bool:
    """Whether the operator's conditions on counters hold."""
    for counter in range(domain.counter_count):
        if not operator.least[counter] <= counters[counter] <= operator.most[counter]:
            return False
    return True


@kernel
def units_used(domain: Domain, operator: Operator) -> int:
    """The sum, over all counters, of what one application of an operator uses up."""
    total = 0
    for counter in range(domain.counter_count):
        total += max(-operator.adds[counter], 0)
    return total


@kernel
def uses_left(domain: Domain, operator: Operator, counters: Shorts) -> int:
    """How often the counters allow an operator that uses some up, to at most 255."""
    uses = 255
    for counter in range(domain.counter_count):
        if operator.adds[counter] < 0:
            uses = min(uses, counters[counter] // -operator.adds[counter])
    return uses


@kernel
def strength(domain: Domain, counters: Shorts) -> int:
    """The damage that the agent does: that of its best weapon, or else 1."""
    damage = 1
    for counter in range(domain.counter_count):
        if counters[counter]:
            damage = max(damage, domain.weapon_damage[counter])
    return damage


@kernel
def injury_price(domain: Domain, health: int) -> int:
    """The cost in steps of having this much health (the vital counter), relative to full health."""
    if domain.vital == ANY:
        return 0
    if health <= 0:
        return TUNING.death_price
    price = TUNING.health_price * (domain.maximum[domain.vital] - health) // health
    return min(price, TUNING.death_price // 2)


@kernel
def attack_damage(domain: Domain, tile: int) -> int:
    """The damage of one attack by an entity, or by its missile."""
    kind = domain.kinds[tile]
    return domain.kinds[kind.shoots].damage if kind.range else kind.damage
