"""Compiles a world to its planning domain."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_AMOUNT
from fogplan_core.record import array_of
from fogplan_core.world import tables as t
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.hierarchical import vital_counter
from fogplan_core.world.rows import once_groups
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.hierarchy import domain as d
from fogplan_planner.hierarchy.domain import MAX_OPERATORS, Domain, Operator
from fogplan_planner.hierarchy.schemas import (
    Schema,
    changed,
    consumers_first,
    ends_episode,
    maker_of,
    read_schemas,
    tiles_of,
)
from fogplan_planner.hierarchy.tuning import TUNING

_MOVEMENTS = {None: d.STILL, False: d.STILL, "chase": d.CHASES, "flee": d.FLEES, "straight": d.FLIES}
_COPIED_TRAITS = "health", "damage", "reload", "lunges", "range", "after", "within", "silently", "fragile"


class CompiledDomain:
    """A `Domain`, with the schema of each operator. It keeps alive all that the record points to."""

    def __init__(self, world: CompiledWorld) -> None:
        self._world, self.domain = world, Domain()
        schemas = list(read_schemas(world))
        if len(schemas) > MAX_OPERATORS:
            raise InvalidInput("world.rules", f"they come to more than {MAX_OPERATORS} for single tiles")
        self.schemas = consumers_first(world, schemas)
        self._stations = sorted({station for schema in self.schemas for station in schema.stations})
        self._write_counters()
        self._write_kinds()
        self._operators = self.domain.operators = array_of(Operator, list(map(self._operator, self.schemas)))
        for schema in self.schemas:
            if schema.tile != ANY:
                self.domain.kinds[schema.tile].has_operator = True
        self._write_builders()
        self._write_walls()

    def _write_counters(self) -> None:
        domain, declared, index = self.domain, self._world.world.declared, self._world.world.names.counters
        domain.counter_count, vital = len(index), vital_counter(declared)
        domain.vital = ANY if vital is None else index[vital]
        for counter in range(len(index)):
            domain.maximum[counter] = self._world.tables.dynamics.counter_max[counter]
        for each in declared.counters:
            domain.weapon_damage[index[each.name]] = each.damage
        ticks = [rule for rule in declared.rules if rule.on == "tick"]
        # A need is a counter that always drains, and whose running out has a consequence.
        matter = {name for rule in ticks for name, _ in amounts(rule.below)}
        rates = defaultdict[str, float](float)  # at which each need drains, in a step
        for rule in ticks:
            for name, amount in amounts(rule.adds):
                if amount < 0 and name in matter and not (rule.count or rule.below):
                    rates[name] -= amount * (rule.chance or 1) / (rule.period or 1)
                    period = int(round(1 / rates[name], 6))
                    domain.drain_period[index[name]] = min(max(period, 1), MAX_AMOUNT)
                elif amount > 0 and name == vital:
                    domain.heals = True
                    for needed, least in amounts(rule.count):
                        domain.healing_least[index[needed]] = least

    def _write_kinds(self) -> None:
        world, domain = self._world, self.domain
        domain.tile_count = world.tables.tile_count
        for tile, named in world.legend.tiles.items():
            kind, traits = domain.kinds[tile], world.traits[tile]
            said: Any = world.legend.traits(tile)
            is_barred = tile == UNSEEN or traits & (t.DEADLY | t.ENDS | t.FORBIDDEN)
            kind.footing = d.BARRED if is_barred else d.FREE if traits & t.WALKABLE else d.SOLID
            kind.is_cover = kind.footing == d.SOLID and bool(traits & t.OPAQUE) and not traits & t.MOVES
            kind.station = 1 << self._stations.index(named.kind) if named.kind in self._stations else 0
            kind.movement, kind.speed = _MOVEMENTS.get(said.get("moves"), d.WANDERS), said.get("speed", 1)
            for trait in _COPIED_TRAITS:
                setattr(kind, trait, said.get(trait, 0))
            kind.shoots = tiles_of(world, said["shoots"])[0] if kind.range else ANY
            kind.grows, kind.wall = changed(world, tile, said.get("grows")), ANY
            kind.is_hostile, kind.has_habitat = bool(kind.damage or kind.range), "among" in said
            for each in tiles_of(world, said["among"]) if kind.has_habitat else ():
                kind.habitat[each] = True
            domain.has_hostiles |= kind.is_hostile
            if "peak" in said and not domain.cycle:
                (domain.peak_start, domain.peak_end), domain.cycle = said["peak"], said["period"]

    def _operator(self, schema: Schema) -> Operator:
        domain, rule, index = self.domain, schema.rule, self._world.world.names.counters
        groups = once_groups(self._world.world.parts.rules)
        operator = Operator(
            action=schema.action,
            tile=schema.tile,
            becomes=schema.becomes,
            stations=sum(1 << self._stations.index(station) for station in schema.stations),
            tries=min(round(1 / (rule.chance or 1)), TUNING.idle_score),
            pays=rule.reward > 0,
            once=1 << groups.index(rule.name or rule) if rule.once else 0,
            ends=ends_episode(self._world, schema),
            until=ANY,
            period=rule.period or 1,
            leader=[each.effect for each in self.schemas].index(schema.effect),
            maker=maker_of(schema, self.schemas),
            refills=ANY,
            bonus=self._bonus(schema),
        )
        for name, counter in index.items():
            operator.least[counter], operator.adds[counter] = (
                schema.least.get(name, 0),
                schema.adds.get(name, 0),
            )
            operator.most[counter] = dict(amounts(rule.below)).get(name, MAX_AMOUNT + 1) - 1
            if operator.adds[counter] > 0 and domain.drain_period[counter]:
                operator.refills = counter
        for name, amount in amounts(rule.repeats_until):
            operator.until, operator.until_amount = index[name], amount
        return operator

    def _bonus(self, schema: Schema) -> int:
        """Tools and weapons come early, and so does what takes long to grow."""
        weapons = {each.name for each in self._world.world.declared.counters if each.damage}
        tools = {name for each in self.schemas for name in each.least if name not in each.adds}
        makes_tool = any(schema.adds.get(name, 0) > 0 for name in weapons | tools)
        delay = 0 if schema.becomes == ANY else self.domain.kinds[schema.becomes].after
        return TUNING.tool_bonus * makes_tool + delay // TUNING.growth_divisor

    def _write_builders(self) -> None:
        self.domain.station_count = len(self._stations)
        for station in range(len(self._stations)):
            builders = (
                each.leader
                for each in self._operators
                if each.becomes != ANY and self.domain.kinds[each.becomes].station == 1 << station
            )
            self.domain.builders[station] = next(builders, ANY)

    def _write_walls(self) -> None:
        """Mark the operators that build cover which the agent can remove again, and those that bridge."""
        kinds, operators = self.domain.kinds, self._operators
        simple = [
            (index, each)
            for index, each in enumerate(operators)
            if ANY not in (each.tile, each.becomes) and not each.stations and each.action != FORWARD
        ]
        removable = {each.tile for _, each in simple if kinds[each.becomes].footing == d.FREE}
        for index, operator in simple:
            was, now = kinds[operator.tile], kinds[operator.becomes]
            is_wall = not was.is_cover and now.is_cover and operator.becomes in removable
            if is_wall and was.wall == ANY:
                was.wall = index
            is_bridge = was.footing != d.FREE and (now.footing == d.FREE or is_wall)
            if min(operator.adds) < 0 and (is_bridge or (is_wall and self.domain.has_hostiles)):
                operators[operator.leader].is_reserved = True


compile_domain = lru_cache(maxsize=256)(CompiledDomain)
