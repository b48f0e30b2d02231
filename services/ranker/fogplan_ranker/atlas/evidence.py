"""The evidence that the atlas conditions on: each seen cell's class, and facts about the episode."""

from typing import Annotated

from fogplan_core.engine.slot import PortSlot
from fogplan_core.goal.task import FIRST_ROOM, Task
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign, count_ones
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.record import Array, Byte, Ints, Record, Short
from fogplan_core.world import tables
from fogplan_core.world.grid import TILE
from fogplan_core.world.tables import DEADLY, DOORWAY, LANDMARK, MOVES, WALKABLE, Tables
from fogplan_core.world.tiles import DOORS, PORTABLE, UNSEEN
from fogplan_ranker.atlas.mixture import (
    CLASSES,
    COLOURS,
    DOOR,
    FACT_SIZES,
    FACTS,
    GROUND,
    HAZARD,
    PLACE,
    THING,
    WALL,
    WANTED_DOOR,
    WANTED_PLACE,
    WANTED_THING,
)

_LOOSE = tables.PORTABLE | MOVES


class Seen(Record):
    x: Short  # from the start
    y: Short
    kind: Byte
    tile: Byte


class Evidence(Record):
    count: int
    # The bounding box of the seen cells. It ignores walls, which a see-through view also shows beyond the
    # level.
    left: int
    right: int
    top: int
    bottom: int
    facts: Annotated[Ints, FACTS]  # each an index among FACT_VALUES
    class_counts: Annotated[Ints, CLASSES]
    cells: Annotated[Array[Seen], MAX_CELLS]  # walls first, as they rule most out
    others: Annotated[Array[Seen], MAX_CELLS]


@kernel
def class_of(traits: int) -> int:
    if traits & (DOORWAY | _LOOSE):
        return DOOR if traits & DOORWAY else THING
    if traits & DEADLY:
        return HAZARD
    return WALL if not traits & WALKABLE else PLACE if traits & LANDMARK else GROUND


@kernel
def wants_of(kinds: int) -> int:
    """Convert a mask of MiniGrid object types to a mask of target kinds."""
    return (
        (kinds & DOORS != 0) << WANTED_DOOR
        | (kinds & PORTABLE != 0) << WANTED_THING
        | (kinds & ~(DOORS | PORTABLE) != 0) << WANTED_PLACE
    )


@kernel
def gather(evidence: Evidence, slot: PortSlot) -> bool:
    """Fill `evidence` from a slot. False if the map lacks the start cell, which is the atlas's origin."""
    grid, world, walls, others = slot.now.grid, slot.setting.world, 0, 0
    if not (0 < -grid.left < grid.width - 1 and 0 < -grid.top < grid.height - 1):
        return False
    for kind in range(CLASSES):
        evidence.class_counts[kind] = 0
    left, right, top, bottom = MAX_MAP_SIDE, -MAX_MAP_SIDE, MAX_MAP_SIDE, -MAX_MAP_SIDE
    for i in range(1, grid.width - 1):
        for j in range(1, grid.height - 1):
            tile = grid.cells[i * grid.height + j] & TILE
            if tile == UNSEEN:
                continue
            kind, x, y = class_of(world.traits[tile]), i + grid.left, j + grid.top
            seen = evidence.cells[walls] if kind == WALL else evidence.others[others]
            seen.x, seen.y, seen.kind, seen.tile = x, y, kind, tile
            walls, others = walls + (kind == WALL), others + (kind != WALL)
            evidence.class_counts[kind] += 1
            if kind != WALL:
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    for index in range(others):
        assign(evidence.cells[walls + index], evidence.others[index])
    evidence.left, evidence.right = min(left, 0), max(right, 0)
    evidence.top, evidence.bottom, evidence.count = min(top, 0), max(bottom, 0), walls + others
    _note_facts(evidence.facts, world, slot.setting.task, slot.now.state.start_heading)
    return True


@kernel
def _note_facts(facts: Ints, world: Tables, task: Task, heading: int) -> None:
    colours, wants, place = 0, wants_of(task.kinds[0]), task.places[0]
    for tile in range(world.tile_count):
        colours |= (task.fit[tile] & 1) << world.colour[tile] % COLOURS
    values = (
        task.clauses[0].predicate_kind,
        WANTED_THING if wants >> WANTED_THING & 1 else WANTED_DOOR if wants & 1 else WANTED_PLACE,
        count_ones(colours - 1) if count_ones(colours) == 1 else COLOURS,
        2 if place >= FIRST_ROOM else 1 if place else 0,
        max(task.clause_count - 1, 0),
        heading,
    )
    first = 0
    for index in range(FACTS):
        facts[index] = first + min(values[index], FACT_SIZES[index] - 1)
        first += FACT_SIZES[index]
