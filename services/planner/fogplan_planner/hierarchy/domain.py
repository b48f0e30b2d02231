"""The planning domain: a world's rules as operators over counters, and what its tiles are like."""

from typing import Annotated, TypeAlias

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTERS, MAX_RULES, MAX_STATIONS
from fogplan_core.record import Array, Bytes, Double, Record, Shorts
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_planner.hierarchy.tuning import TUNING

MAX_OPERATORS = MAX_RULES
FREE, SOLID, BARRED = range(3)  # a step towards a tile enters it, only faces it, or must not be taken
STILL, WANDERS, CHASES, FLEES, FLIES = range(5)

Amounts: TypeAlias = Annotated[Shorts, MAX_COUNTERS + 1]  # by counter


class Operator(Record):
    """A rule for one tile, as preconditions and effects. ANY is no condition, or no effect."""

    action: int  # a primitive; FORWARD stands for any step onto the tile
    tile: int  # that the agent faces
    becomes: int
    stations: int  # a bit for each that must be nearby
    least: Amounts
    most: Amounts
    adds: Amounts
    tries: int  # that it takes on average
    pays: bool
    once: int  # its bit of `SimState.paid`, or 0
    ends: bool  # the episode
    until: int  # for a durative action, the counter that ends it,
    until_amount: int  # at this amount,
    period: int  # and the steps between its effects
    leader: int  # the first operator that differs from it only in its tile
    maker: int  # the operator that makes its tile, or what grows into that
    refills: int  # the need that it adds to
    bonus: int  # steps by which it is preferred whenever it is wanted
    is_reserved: bool  # it builds walls or bridges, so its materials are kept in stock


class Kind(Record):
    """What a tile is like. The fields are a world file's traits, unless noted."""

    footing: int  # FREE, SOLID or BARRED
    is_cover: bool  # it is solid and opaque, so it stops missiles
    is_hostile: bool  # it does damage, or shoots
    has_operator: bool  # that is about it
    station: int  # its bit of `Operator.stations`, or 0
    wall: int  # the operator that turns it into cover, or ANY
    movement: int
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
    has_habitat: bool
    habitat: Annotated[Bytes, TILE_COUNT]  # 1 for each tile of `among`


class Domain(Record):
    """Operators come before those that supply them, so one pass in order chains backwards."""

    operators: Array[Operator]
    kinds: Annotated[Array[Kind], TILE_COUNT]
    tile_count: int
    counter_count: int
    maximum: Amounts
    drain_period: Amounts  # for a need, the steps in which it falls by one; otherwise 0
    weapon_damage: Amounts
    vital: int  # the counter that damage lowers, or ANY
    heals: bool  # it rises with time,
    healing_least: Amounts  # while the counters are at least these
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
    """What it costs, in steps, to have this much of the vital counter and not all of it."""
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
