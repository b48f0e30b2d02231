"""Grounding: from rules over classes of tiles to rules over single tiles."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_AMOUNT, MAX_GROUND_RULES
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, HEADING_NAMES
from fogplan_core.world.effects import PRIMITIVE_EFFECTS
from fogplan_core.world.effects.base import Operation, Relaxed, Site, amounts
from fogplan_core.world.legend import Legend
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.rows import DRIFT_CHANCE, Rule, non_default_fields, once_groups
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    DROP_ON,
    ENTER,
    JUMPS,
    LEAVE,
    LIFT,
    MEET,
    NEAR,
    NEARBY,
    ON_OWN_CELL,
    PLACED,
    SLIDES,
    SOMETHING,
    STRIDES,
    TICK,
    TIMED,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN


class Ground(NamedTuple):
    """A ground rule: one with a single tile in place of each class. ANY is no condition."""

    event: int
    tile: int
    holding: int
    beside: int
    side: int
    conditions: tuple[tuple[int, int, int], ...]  # a counter, and its least and greatest value
    at: tuple[int, int] | None
    chance: float
    period: int
    after: int
    lasts: int
    flags: int
    operations: tuple[tuple[int, Operation], ...]  # each with its index in PRIMITIVE_EFFECTS
    relaxed: Relaxed
    source: int  # the index of the rule that it is a case of; ANY if it follows from a trait

    def operation(self, flag: int) -> Operation | None:
        """Its operation that has a flag, such as JUMPS, if it has one."""
        return next((operation for _, operation in self.operations if operation.flags & flag), None)

    @property
    def event_bit(self) -> int:
        """The trait that says that a tile has a rule for its event; 0 for an event that has none."""
        return 1 << self.event if self.event <= LEAVE else 0

    @property
    def least_tally(self) -> int:
        """The least value of the unnamed counter with which it fires."""
        return max((low for counter, low, _ in self.conditions if counter == TALLY), default=0)

    @property
    def conversions(self) -> list[tuple[int, int]]:
        """Each tile of the grid that the rule changes, with the tile that it becomes."""
        relaxed = self.relaxed
        pairs = [(self.tile, relaxed.becomes), (self.beside, relaxed.beside_becomes), *relaxed.changes]
        return [(was, now) for was, now in pairs if now != ANY]

    @property
    def products(self) -> tuple[int, int, int]:
        """The tiles that it leaves on its own cell, in hand, and on the neighbouring cell."""
        return self.relaxed.becomes, self.relaxed.hand, self.relaxed.beside_becomes

    @property
    def is_recipe(self) -> bool:
        """Whether it uses a thing up to make another, and may do so in passing."""
        return self.event in (NEAR, MEET, LIFT) and max(self.products) != ANY

    @property
    def is_exhaustible(self) -> bool:
        """Whether applying it to every such tile terminates. Of two states that alternate, one is said to."""
        if self.event == LIFT:
            return self.relaxed.hand == NOTHING
        return self.event < DROP_ON and (self.relaxed.becomes == NOTHING or self.relaxed.becomes > self.tile)

    @property
    def is_one_way(self) -> bool:
        """Whether it moves the agent in a way that the same rule need not let it reverse.

        That is an entry from one side or one that spends its own condition, a move in a compass direction,
        and a jump that does not land on the rule's own tile.
        """
        spends = (
            self.holding != ANY and self.relaxed.hand != ANY
        ) or self.relaxed.adds < 0 < self.least_tally
        slide, jump = self.operation(SLIDES), self.operation(JUMPS)
        return (
            (self.event == ENTER and (self.side != ANY or spends))
            or (slide is not None and slide.heading != ANY)
            or (jump is not None and self.tile not in dict(jump.changes))
        )

    @property
    def is_conditional(self) -> bool:
        return self.holding != ANY or self.side != ANY or bool(self.conditions) or self.at is not None


def ground_rules(legend: Legend, rules: Sequence[Rule]) -> list[Ground]:
    """Every case of the rules, by tile and then by precedence. The palette grows to hold their products."""
    size = -1
    while size < len(legend.palette):
        size, found = len(legend.palette), list[Ground]()
        closed: set[tuple[int, ...]] = set()
        for source, rule in enumerate(rules):
            rows = [row for row in _instances(legend, rule, source) if not _is_shadowed(row, closed)]
            closed.update(_scope(row, rule.only) for row in rows if rule.only or _always_fires(row))
            found += rows
            if len(found) > MAX_GROUND_RULES:
                raise _too_many()
    portable = [tile for tile in legend.tiles if legend.traits(tile).get("portable")]
    implied = [_ground(legend, Rule("lift"), tile, NOTHING, ANY, ANY) for tile in portable]
    implied.append(_ground(legend, Rule("drop"), NOTHING, SOMETHING, ANY, ANY))
    implied += (row for tile in legend.tiles for row in _drift_rules(legend, tile))
    found += [row for row in implied if not _is_shadowed(row, closed)]
    if sum(len(operation.changes) for row in found for _, operation in row.operations) > MAX_GROUND_RULES:
        raise _too_many()
    return sorted(found, key=lambda row: row.tile)


def _drift_rules(legend: Legend, tile: int) -> Iterator[Ground]:
    """The chance rules that a tile's `drifts` stands for: on entering, the agent may be moved one cell."""
    drifts = legend.traits(tile).get("drifts")
    headings = [heading for heading, name in enumerate(HEADING_NAMES) if drifts in (name, "anywhere")]
    for heading in headings:
        rule = Rule("enter", offset=(AHEAD_X[heading], AHEAD_Y[heading]), chance=DRIFT_CHANCE / len(headings))
        yield _ground(legend, rule, tile, ANY, ANY, ANY)


def _too_many() -> InvalidInput:
    return InvalidInput("world.rules", f"they come to more than {MAX_GROUND_RULES} rules for single tiles")


def _always_fires(row: Ground) -> bool:
    """Whether a ground rule is certain, given its tile, hand and neighbour, so that no later one fires."""
    return row.event != TICK and row.chance == 1 and not row._replace(holding=ANY).is_conditional


def _scope(row: Ground, whole: bool) -> tuple[int, ...]:
    """The cases that a ground rule decides. With `whole`, those are all of its event and tile."""
    return (row.event, row.tile, ANY, ANY) if whole else (row.event, row.tile, row.holding, row.beside)


def _is_shadowed(row: Ground, closed: set[tuple[int, ...]]) -> bool:
    """Whether an earlier rule always fires in its place. The relaxation would still count on it."""
    return any(
        (row.event, row.tile, *rest) in closed for rest in product((ANY, row.holding), (ANY, row.beside))
    )


def _instances(legend: Legend, rule: Rule, source: int) -> Iterator[Ground]:
    """The ground rules of one rule."""
    read, count = legend.world.names.read, 0
    for tile in legend.matching(read(rule.tile)):
        subject = legend.tiles[tile]
        hands = [NOTHING if rule.on == "lift" else SOMETHING if rule.on == "drop" else ANY]
        if rule.holding:
            anything = read(rule.holding) == ANYTHING
            hands = [SOMETHING] if anything else legend.matching(read(rule.holding), subject)
        besides = (
            legend.matching(read(rule.beside), subject) if rule.beside else [NOTHING if rule.pushes else ANY]
        )
        for hand, beside in product(hands, besides):
            if (count := count + 1) > MAX_GROUND_RULES:
                raise _too_many()
            yield (row := _ground(legend, rule, tile, hand, beside, source))
            if row.event == MEET:
                # Either of the two may be the one that is put down.
                yield row._replace(
                    tile=beside, beside=tile, side=row.side if row.side == ANY else row.side ^ 2
                )


def _ground(legend: Legend, rule: Rule, tile: int, holding: int, beside: int, source: int) -> Ground:
    """Compile one case of a rule to its operations."""
    names, subject, keys = legend.world.names, legend.tiles[tile], non_default_fields(rule)
    read, groups = names.read, once_groups(legend.world.parts.rules if rule.once else ())

    def product(text: str, was: int) -> int:
        if read(text) == ANYTHING:
            return NOTHING
        return legend.product(read(text), legend.tiles[max(was, UNSEEN)], subject)

    site = Site(
        event=names.events[rule.on] + ON_OWN_CELL * rule.underfoot,
        tile=tile,
        holding=holding,
        beside=beside,
        is_portable=bool(legend.traits(tile).get("portable")),
        matching=lambda text: legend.matching(read(text), subject),
        product=product,
        counters=names.counters,
        once_bit=groups.index(rule.name or rule) if (rule.name or rule) in groups else ANY,
    )
    conditions = (
        *((names.counters[name], least, MAX_AMOUNT) for name, least in amounts(rule.count) if least),
        *((names.counters[name], 0, limit - 1) for name, limit in amounts(rule.below)),
        *((NEARBY, legend.matching(read(station))[0], 0) for station in rule.nearby),
    )
    is_conditional = bool(rule.holding or rule.side or conditions or rule.at)
    flags = ADMITS * (rule.on == "enter" and is_conditional and rule.ends != "lost")
    flags |= PLACED * (rule.at is not None) | TIMED * bool(rule.after or rule.lasts)
    operations, relaxed = [], Relaxed()
    for index, primitive in enumerate(PRIMITIVE_EFFECTS):
        for operation in primitive.operations(keys, site):
            operations.append((index, operation))
            flags, relaxed = flags | operation.flags, primitive.relax(operation, site, relaxed)
    return Ground(
        event=site.event,
        tile=tile,
        holding=holding,
        beside=beside,
        side=HEADING_NAMES.index(rule.side) if rule.side else ANY,
        conditions=conditions,
        at=rule.at,
        chance=rule.chance or 1,
        period=rule.period or 1,
        after=rule.after or 0,
        lasts=rule.lasts or 0,
        flags=flags,
        operations=tuple(operations),
        relaxed=relaxed,
        source=source,
    )


def longest_stride(rows: Iterable[Ground]) -> int:
    """The most cells that one step covers under any of the rules."""
    return max((stride.amount for row in rows if (stride := row.operation(STRIDES))), default=1)
