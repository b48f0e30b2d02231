"""Grounds a world's rules as schemas, and sorts them for backward chaining.

A schema here is already ground, unlike a PDDL action schema. It is the Python form of one `Operator`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fogplan_core.world.actions import FORWARD, OWN, TOGGLE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.legend import converted
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import ANY, DEADLY, ENDS, ENTER, FORBIDDEN, TOGGLE_IT


class Schema(NamedTuple):
    """A rule grounded for one tile."""

    rule: Rule
    action: int
    tile: int  # ANY if the rule is about every tile
    becomes: int  # ANY if the tile stays
    product: int  # what that grows into, or else the same
    least: dict[str, int]
    adds: dict[str, int]  # `sets` counts as adding what it sets
    stations: frozenset[str]

    @property
    def effect(self) -> Rule:
        """What the schemas that differ only in their tile have in common."""
        return self.rule._replace(tile="")


def tiles_of(world: CompiledWorld, text: str) -> list[int]:
    """The tiles of a class that an observation can show. Without a colour channel, all have colour 0."""
    parts, tiles = world.world.parts, world.legend.matching(world.world.names.read(text))
    if "colour" in parts.encoding.channels:
        return tiles
    colour = dict(parts.colours).get(0, "colour0")
    return [tile for tile in tiles if world.legend.tiles[tile].colour == colour] or tiles


def changed(world: CompiledWorld, tile: int, text: object) -> int:
    """The tile that a class makes of another; ANY if there is no class, or the legend lacks that tile."""
    if not text or tile == ANY:
        return ANY
    was = world.legend.tiles[tile]
    new = converted(world.world.names.read(str(text)), was, was)
    return next((number for number, each in world.legend.tiles.items() if each == new), ANY)


def read_schemas(world: CompiledWorld) -> Iterator[Schema]:
    """A schema for each tile of each rule that the agent can trigger, and for each tile that pays."""
    declared, names = world.world.declared, world.world.names
    paying = [Rule("enter", row.tile, reward=row.reward) for row in declared.tiles if row.reward]
    actions = {"enter": FORWARD} | {name: OWN + number for name, number in names.own_actions.items()}
    actions |= {"toggle": TOGGLE} if "toggle" in world.actions else {}
    for rule in (*declared.rules, *paying):
        if rule.on not in actions or rule.ends == "lost":
            continue
        for tile in [ANY] if rule.tile == "anything" else tiles_of(world, rule.tile):
            if tile != ANY and _is_barred(world, rule, tile):
                continue
            becomes = changed(world, tile, rule.becomes)
            grown = (
                ANY if becomes == ANY else changed(world, becomes, world.legend.traits(becomes).get("grows"))
            )
            yield Schema(
                rule,
                actions[rule.on],
                tile,
                becomes,
                product=becomes if grown == ANY else grown,
                least={name: least for name, least in amounts(rule.count) if least},
                adds={name: amount for name, amount in (*amounts(rule.sets), *amounts(rule.adds)) if amount},
                stations=frozenset(names.read(station).kind for station in rule.nearby),
            )


def _is_barred(world: CompiledWorld, rule: Rule, tile: int) -> bool:
    if rule.on == "enter":
        return bool(world.traits[tile] & (DEADLY | FORBIDDEN) or world.tables.forbidden[tile] >> ENTER & 1)
    return rule.on == "toggle" and bool(world.tables.forbidden[tile] >> TOGGLE_IT & 1)


def ends_episode(world: CompiledWorld, schema: Schema) -> bool:
    is_entered = schema.action == FORWARD and schema.tile != ANY
    return bool(schema.rule.ends or (is_entered and world.traits[schema.tile] & ENDS))


def maker_of(schema: Schema, schemas: Sequence[Schema]) -> int:
    """The first schema that makes this one's tile from something other than what this one yields, or ANY."""
    for index, other in enumerate(schemas):
        is_inverse = any(amount < 0 < schema.adds.get(name, 0) for name, amount in other.adds.items())
        is_made = other.product == schema.tile != ANY and other.tile != schema.tile
        if is_made and not is_inverse and min(other.adds.values(), default=0) < 0:
            return index
    return ANY


def consumers_first(world: CompiledWorld, schemas: Sequence[Schema]) -> list[Schema]:
    """The schemas by falling level in the relaxed planning graph. Those that can never apply are left out."""
    kinds = {number: tile.kind for number, tile in world.legend.tiles.items()}
    starts = {counter.name: counter.start for counter in world.world.declared.counters}
    levels, makers = [math.inf] * len(schemas), [maker_of(schema, schemas) for schema in schemas]

    def level_of(index: int) -> float:
        schema, others = schemas[index], list(zip(schemas, levels, strict=True))
        supports = [] if makers[index] == ANY else [levels[makers[index]]]
        for name, least in schema.least.items():
            unsupplied = 0 if starts.get(name, 0) >= least else math.inf
            suppliers = [level for other, level in others if other.adds.get(name, 0) > 0]
            supports.append(min([*suppliers, unsupplied]))
        for station in schema.stations:
            builders = (level for other, level in others if kinds.get(other.becomes) == station)
            supports.append(min(builders, default=0))
        return 1 + max(supports, default=0)

    while (revised := list(map(level_of, range(len(schemas))))) != levels:
        levels = revised
    order = sorted(range(len(schemas)), key=lambda index: -levels[index])
    return [schemas[index] for index in order if levels[index] < math.inf]
