"""Tracks entities from view to view, by nearest-neighbour data association.

A sighting is an entity in the new view. A creature is the belief's record of one: its position, health,
reload and the ground under it. The map shows each creature where it was last seen. A missile is listed
only, since it leaves its cell at once.
"""

from typing import Annotated

from fogplan_core.belief.layout import scalar_fields
from fogplan_core.belief.parts import Creature
from fogplan_core.belief.view import cell_in_view
from fogplan_core.engine.slot import mark_dirty
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CREATURES
from fogplan_core.record import Array, DerivedRecord, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import NOWHERE, SEEN, TILE, index_of
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_planner.hierarchy.domain import FLIES, STILL, Domain
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot

_LONGEST_MATCH = 2  # cells between two sightings of one entity in successive views


class Sighting(DerivedRecord):
    is_matched: bool
    derived_fields = scalar_fields(Creature)


class Sightings(Record):
    """The entities of the new view, and then the earlier ones that are remembered."""

    count: int
    rows: Annotated[Array[Sighting], MAX_CREATURES]


@kernel
def creature_at(slot: Slot, at: int) -> int:
    """The row of the belief's creature that the map shows on a cell, or ANY."""
    memory = slot.now
    for index in range(memory.state.creatures_count):
        row = memory.creatures[index]
        if index_of(memory.grid, row.x, row.y) == at and memory.grid.cells[at] & TILE == row.tile:
            return index
    return ANY


@kernel
def _set_tile(slot: Slot, at: int, tile: int) -> None:
    slot.now.grid.cells[at] = slot.now.grid.cells[at] & ~TILE | tile
    mark_dirty(slot, at, at + 1)


@kernel
def remove_from_map(slot: Slot) -> None:
    """Take the creatures off the map, which then shows their ground."""
    memory = slot.now
    for index in range(memory.state.creatures_count):
        row = memory.creatures[index]
        at = index_of(memory.grid, row.x, row.y)
        if at != NOWHERE and memory.grid.cells[at] & TILE in (row.tile, NOTHING):
            _set_tile(slot, at, row.ground if row.ground < slot.setting.world.tile_count else NOTHING)


@kernel
def extract_sightings(domain: Domain, slot: Slot, sightings: Sightings) -> None:
    """List the view's entities, and put the ground in their place in the view."""
    seen, state, grid = slot.seen, slot.now.state, slot.now.grid
    sightings.count = 0
    for index in range(seen.width * seen.height):
        tile = slot.tiles[index]
        if domain.kinds[tile].movement == STILL:
            continue
        ahead, right = seen.row - index % seen.height, index // seen.height - seen.column
        x, y = cell_in_view(state.x, state.y, state.heading, ahead, right)
        ground = grid.cells[index_of(grid, x, y)] & TILE
        is_unknown = ground == UNSEEN or domain.kinds[ground].is_cover
        slot.tiles[index] = NOTHING if is_unknown else ground
        if sightings.count < MAX_CREATURES and (ahead or right):
            row = sightings.rows[sightings.count]
            row.x, row.y, row.tile, row.health = x, y, tile, domain.kinds[tile].health
            row.reload, row.heading, row.unseen_for, row.is_matched = 0, ANY, 0, False
            sightings.count += 1


@kernel
def match_sightings(domain: Domain, slot: Slot, sightings: Sightings, struck: int) -> bool:
    """Give each sighting the state of the nearest earlier creature, and remember those that are not seen.

    `struck` is the row that the last action should have defeated, or ANY. Returns whether it is gone.
    """
    memory, matched = slot.now, 0
    for distance in range(_LONGEST_MATCH + 1):
        for index in range(memory.state.creatures_count):
            if index != struck and not matched >> index & 1:
                matched |= _match(domain, slot, sightings, index, distance) << index
    is_gone = struck != ANY and not _match(domain, slot, sightings, struck, 1)
    for index in range(memory.state.creatures_count):
        if index != struck and not matched >> index & 1:
            _remember(domain, slot, sightings, index)
    return is_gone


@kernel
def _match(domain: Domain, slot: Slot, sightings: Sightings, index: int, distance: int) -> bool:
    """Pair a creature with a free sighting of its tile within a distance of where it should be."""
    old = slot.now.creatures[index]
    x, y, reach = old.x, old.y, distance + old.unseen_for * (distance == _LONGEST_MATCH)
    is_missile = domain.kinds[old.tile].movement == FLIES
    if is_missile:
        x, y = x + AHEAD_X[old.heading], y + AHEAD_Y[old.heading]
    for each in range(sightings.count):
        new = sightings.rows[each]
        if not new.is_matched and new.tile == old.tile and abs(new.x - x) + abs(new.y - y) <= reach:
            new.is_matched, new.health, new.reload = True, max(old.health, 1), max(old.reload - 1, 0)
            if is_missile and abs(new.x - old.x) + abs(new.y - old.y) == 1:
                new.heading = heading_towards(new.x - old.x, new.y - old.y)
            return True
    return False


@kernel
def _remember(domain: Domain, slot: Slot, sightings: Sightings, index: int) -> None:
    """Keep a creature that is not in the new view at its last position, for a limited number of steps."""
    memory, old = slot.now, slot.now.creatures[index]
    kind, at = domain.kinds[old.tile], index_of(memory.grid, old.x, old.y)
    if at == NOWHERE or memory.grid.cells[at] & TILE == UNSEEN or kind.movement in (STILL, FLIES):
        return
    if old.x == memory.state.x and old.y == memory.state.y:
        return
    limit = TUNING.hostile_memory if kind.is_hostile else TUNING.passive_memory
    if memory.grid.cells[at] >> SEEN > memory.state.step:
        limit = TUNING.hidden_memory * kind.is_hostile
    for each in range(sightings.count):
        limit *= sightings.rows[each].x != old.x or sightings.rows[each].y != old.y
    if old.unseen_for < limit and sightings.count < MAX_CREATURES:
        new = sightings.rows[sightings.count]
        new.x, new.y, new.tile, new.health = old.x, old.y, old.tile, old.health
        new.reload, new.heading, new.unseen_for = max(old.reload - 1, 0), 0, old.unseen_for + 1
        sightings.count += 1


@kernel
def heading_towards(dx: int, dy: int) -> int:
    """The heading along the longer axis of an offset."""
    if abs(dx) > abs(dy):
        return 0 if dx > 0 else 2
    return 1 if dy > 0 else 3


@kernel
def store_creatures(domain: Domain, slot: Slot, sightings: Sightings, damage_taken: int) -> None:
    """Make the sightings the belief's creatures. Those next to the agent are blamed for the damage."""
    memory, state, blamed = slot.now, slot.now.state, 0
    for index in range(sightings.count):
        if (
            domain.kinds[sightings.rows[index].tile].movement == FLIES
            and sightings.rows[index].heading == ANY
        ):
            _aim_new_missile(domain, slot, sightings, sightings.rows[index])
    state.creatures_count = sightings.count
    for index in range(sightings.count):
        new, row = sightings.rows[index], memory.creatures[index]
        kind, at = domain.kinds[new.tile], index_of(memory.grid, new.x, new.y)
        row.x, row.y, row.tile, row.ground = new.x, new.y, new.tile, memory.grid.cells[at] & TILE or NOTHING
        row.health, row.reload, row.unseen_for = new.health, new.reload, new.unseen_for
        row.heading = max(new.heading, 0)
        if kind.movement != FLIES:
            _set_tile(slot, at, new.tile)
            is_adjacent = abs(new.x - state.x) + abs(new.y - state.y) == 1
            if kind.damage and is_adjacent and not new.reload and blamed < damage_taken:
                row.reload, blamed = kind.reload, blamed + kind.damage
                state.delay = 0  # a blow ends any stand-off


@kernel
def _aim_new_missile(domain: Domain, slot: Slot, sightings: Sightings, missile: Sighting) -> None:
    """Guess a new missile's heading: away from a shooter next to it, or else towards the agent."""
    missile.heading = heading_towards(slot.now.state.x - missile.x, slot.now.state.y - missile.y)
    for index in range(sightings.count):
        other = sightings.rows[index]
        dx, dy = missile.x - other.x, missile.y - other.y
        if domain.kinds[other.tile].shoots == missile.tile and abs(dx) + abs(dy) == 1:
            missile.heading, other.reload = heading_towards(dx, dy), domain.kinds[other.tile].reload
