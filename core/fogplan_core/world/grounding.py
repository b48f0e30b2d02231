"""From rules over classes of tiles to rules over single tiles."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_GROUND_RULES
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.legend import Legend
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    COLLECTS,
    DROP_ON,
    DROPS,
    EVENT_NAMES,
    JUMPS,
    LIFT,
    LIFTS,
    LINKED,
    LOSES,
    MEET,
    MIRRORS,
    NEAR,
    PLACED,
    PUSHES,
    REVEALS,
    SLIDES,
    SOMETHING,
    WINS,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN


class Ground(NamedTuple):
    """The fields of a `GroundRule`, with its changes still in it."""

    flags: int
    event: int
    tile: int
    holding: int = ANY
    beside: int = ANY
    side: int = ANY
    count: int = 0  # type: ignore[assignment]
    at: tuple[int, int] = (0, 0)
    becomes: int = ANY
    hand: int = ANY
    beside_becomes: int = ANY
    changes: tuple[tuple[int, int], ...] = ()
    to: tuple[int, int] = (0, 0)
    stride: int = 0
    carries: int = ANY
    adds: int = 0
    source: int = ANY

    @property
    def conversions(self) -> list[tuple[int, int]]:
        """Each tile of the grid that the rule changes, with the tile that it becomes."""
        pairs = [(self.tile, self.becomes), (self.beside, self.beside_becomes)]
        pairs += [] if self.flags & JUMPS else self.changes
        return [(was, now) for was, now in pairs if now != ANY]

    @property
    def is_recipe(self) -> bool:
        """It uses a thing up to make another, and may do so in passing."""
        return self.event in (NEAR, MEET, LIFT) and max(self.becomes, self.hand, self.beside_becomes) != ANY

    @property
    def is_exhaustible(self) -> bool:
        """Doing it to every such tile comes to an end. Of two states that alternate, only one leads on."""
        if self.event == LIFT:
            return self.hand == NOTHING
        return self.event < DROP_ON and (self.becomes == NOTHING or self.becomes > self.tile)

    @property
    def is_conditional(self) -> bool:
        return self.holding != ANY or self.side != ANY or self.count > 0 or bool(self.flags & PLACED)


def ground_rules(legend: Legend, rules: Sequence[Rule]) -> list[Ground]:
    """In order of tile, then of precedence. The palette grows until it holds every product."""
    size = -1
    while size < len(legend.palette):
        size, found = len(legend.palette), list[Ground]()
        closed: set[tuple[int, ...]] = set()
        for source, rule in enumerate(rules):
            rows = [row for row in _instances(legend, rule, source) if not _is_shadowed(row, closed)]
            closed.update(_scope(row, rule.only) for row in rows if rule.only or _is_sure(row))
            found += rows
            if len(found) > MAX_GROUND_RULES:
                raise _too_many()
    implied = [
        Ground(LIFTS, LIFT, tile, NOTHING) for tile in legend.tiles if legend.traits(tile).get("portable")
    ]
    found += [
        row for row in (*implied, Ground(DROPS, DROP_ON, NOTHING, SOMETHING)) if not _is_shadowed(row, closed)
    ]
    if sum(len(row.changes) for row in found) > MAX_GROUND_RULES:
        raise _too_many()
    return sorted(found, key=lambda row: row.tile)


def _too_many() -> InvalidInput:
    return InvalidInput("world.rules", f"they come to more than {MAX_GROUND_RULES} rules for single tiles")


def _is_sure(row: Ground) -> bool:
    return not row._replace(holding=ANY).is_conditional


def _scope(row: Ground, whole: bool) -> tuple[int, ...]:
    return (row.event, row.tile, ANY, ANY) if whole else (row.event, row.tile, row.holding, row.beside)


def _is_shadowed(row: Ground, closed: set[tuple[int, ...]]) -> bool:
    """The relaxation takes every rule to be of use, so one that can never fire must go."""
    return any(
        (row.event, row.tile, *rest) in closed for rest in product((ANY, row.holding), (ANY, row.beside))
    )


def _instances(legend: Legend, rule: Rule, source: int) -> Iterator[Ground]:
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
            yield (row := _ground(legend, rule, tile, hand, beside)._replace(source=source))
            if row.event == MEET:
                # Either of the two may be the one that is put down.
                yield row._replace(
                    tile=beside, beside=tile, side=row.side if row.side == ANY else row.side ^ 2
                )


def _ground(legend: Legend, rule: Rule, tile: int, holding: int, beside: int) -> Ground:
    read, subject = legend.world.names.read, legend.tiles[tile]

    def made(text: str, was: int) -> int:
        if not text:
            return ANY
        wanted = read(text)
        return (
            NOTHING if wanted == ANYTHING else legend.product(wanted, legend.tiles[max(was, UNSEEN)], subject)
        )

    flags = _flags(legend, rule, tile, holding)
    dropped = holding if flags & DROPS and holding > NOTHING else tile
    becomes = made(rule.becomes, dropped)
    if rule.on == "enter" and becomes == NOTHING and tile != NOTHING:
        flags |= COLLECTS
    others = (
        legend.matching(read(rule.every or rule.lands_on), subject) if rule.every or rule.lands_on else []
    )
    # A jump with nowhere known to land is told from one by an offset by a change that fits no cell.
    changes = tuple((other, made(rule.turns_into, other) if rule.every else other) for other in others)
    return Ground(
        flags,
        EVENT_NAMES.index(rule.on),
        tile,
        holding,
        beside,
        HEADING_NAMES.index(rule.side) if rule.side else ANY,
        rule.count,
        rule.at or (0, 0),
        becomes,
        made(rule.hand, holding if holding > NOTHING else tile),
        made(rule.beside_becomes, beside),
        changes or ((255, 255),) * bool(rule.lands_on),
        rule.linked or rule.offset or (0, 0),
        rule.stride,
        HEADING_NAMES.index(rule.carries) if rule.carries else ANY,
        rule.adds,
    )


def _flags(legend: Legend, rule: Rule, tile: int, holding: int) -> int:
    conditional = bool(rule.holding or rule.side or rule.count or rule.at)
    flags = {
        LIFTS: rule.on == "lift"
        and holding == NOTHING
        and bool(legend.traits(tile).get("portable") or not rule.hand),
        DROPS: rule.on == "drop" and tile == NOTHING,
        PUSHES: rule.pushes,
        SLIDES: rule.slides or bool(rule.carries),
        JUMPS: bool(rule.lands_on or rule.offset),
        MIRRORS: rule.mirrors,
        ADMITS: rule.on == "enter" and conditional and rule.ends != "lost",
        REVEALS: rule.becomes == "anything",
        WINS: rule.ends == "won",
        LOSES: rule.ends == "lost",
        PLACED: rule.at is not None,
        LINKED: rule.linked is not None,
    }
    return sum(flag for flag, holds in flags.items() if holds)
