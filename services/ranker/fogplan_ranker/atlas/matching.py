"""Which pages of the atlas the map may be a part of, and where on them the agent began."""

import math
from typing import Annotated

from fogplan_core.kernel import assign, kernel
from fogplan_core.record import Array, Record
from fogplan_ranker.atlas.evidence import Evidence
from fogplan_ranker.atlas.sheets import (
    CLASSES,
    COST_OF_A_NAT,
    COSTS_A_CELL,
    FACT_VALUES,
    FACTS,
    IMPOSSIBLE,
    START,
    Book,
    Sheet,
)

_MOST_PLACINGS, _DRAWS = 8192, 24
_NEVER = 1 << 28
# A placing that costs this much more than the best is dropped.
_BEAM = 9 * COST_OF_A_NAT
# By which the atlas may explain a map worse than scattered cells do, and still be believed.
_BENEFIT_OF_DOUBT = 4.0


class Placing(Record):
    sheet: int
    first_cell: int  # of the page
    i: int  # the start's column and row on it
    j: int
    cost: int
    weight: float


class Match(Record):
    count: int
    least: int
    placings: Annotated[Array[Placing], _MOST_PLACINGS]


@kernel
def match(found: Match, book: Book, evidence: Evidence) -> bool:
    """Leaves a few placings whose weights add up to 1. False if the world is unlike all in the atlas."""
    found.count, found.least, expected = 0, _NEVER, 0.0
    for index in range(len(book.sheets)):
        expected += _try_sheet(found, book, evidence, index)
    total = 0.0
    for index in range(found.count):
        placing = found.placings[index]
        placing.weight = book.chance_of[min(placing.cost - found.least, IMPOSSIBLE)]
        total += placing.weight
    if not found.count:
        return False
    if found.least / COST_OF_A_NAT - math.log(total / expected) > _scatter(evidence) + _BENEFIT_OF_DOUBT:
        return False
    _thin_out(found, total)
    return True


@kernel
def _scatter(evidence: Evidence) -> float:
    """The cost in nats of the seen cells, had each been drawn alone with the shares that they have."""
    nats = 0.0
    for kind in range(CLASSES):
        nats += evidence.tallies[kind] * math.log(evidence.count / max(evidence.tallies[kind], 1))
    return nats


@kernel
def _cost_of_facts(book: Book, evidence: Evidence, page: int) -> int:
    row = page * (FACT_VALUES + 1)
    total = book.facts[row + FACT_VALUES]
    for index in range(FACTS):
        total += book.facts[row + evidence.facts[index]]
    return total


@kernel
def _try_sheet(found: Match, book: Book, evidence: Evidence, index: int) -> float:
    """Returns the chance of this sheet and the episode's facts together."""
    sheet, chance = book.sheets[index], 0.0
    for page in range(sheet.pages):
        prior = _cost_of_facts(book, evidence, sheet.first_page + page)
        if prior >= IMPOSSIBLE:
            continue
        chance += book.chance_of[prior]
        first = sheet.first_cell + page * sheet.width * sheet.height
        for i in range(-evidence.left, sheet.width - evidence.right):
            for j in range(-evidence.top, sheet.height - evidence.bottom):
                start = book.costs[(first + i * sheet.height + j) * COSTS_A_CELL + START]
                room = found.least + _BEAM - prior - start
                if start == IMPOSSIBLE or room < 0 or found.count == _MOST_PLACINGS:
                    continue
                cost = _cost_of_cells(book, evidence, sheet, first, i, j, room)
                if cost <= room:
                    placing = found.placings[found.count]
                    placing.sheet, placing.first_cell, placing.i, placing.j = index, first, i, j
                    placing.cost, found.count = prior + start + cost, found.count + 1
                    found.least = min(found.least, placing.cost)
    return chance


@kernel
def _cost_of_cells(
    book: Book, evidence: Evidence, sheet: Sheet, first: int, i: int, j: int, most: int
) -> int:
    width, height, total = sheet.width, sheet.height, 0
    for index in range(evidence.count):
        seen = evidence.cells[index]
        x, y = seen.x + i, seen.y + j
        if 0 <= x < width and 0 <= y < height:
            cost = book.costs[(first + x * height + y) * COSTS_A_CELL + seen.kind]
            total += cost
            if cost == IMPOSSIBLE or total > most:
                return most + 1
    return total


@kernel
def _thin_out(found: Match, total: float) -> None:
    """Systematic resampling, which needs no random number and keeps each share to within a draw."""
    kept, drawn, passed = 0, 0, 0.0
    for index in range(found.count):
        passed += found.placings[index].weight
        draws = min(int(passed / total * _DRAWS + 0.5), _DRAWS) - drawn
        if draws:
            if kept != index:
                assign(found.placings[kept], found.placings[index])
            found.placings[kept].weight, kept, drawn = draws / _DRAWS, kept + 1, drawn + draws
    found.count = kept
