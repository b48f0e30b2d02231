"""Segments the predicted map into rooms, and gives each a context from its doors."""

from typing import Annotated

from fogplan_core.engine.slot import PortSlot
from fogplan_core.goal.task import FIRST_ROOM, ROOM_COLOURS, due_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Floats, Ints, Record
from fogplan_core.world.grid import TILE, ahead, traits_of
from fogplan_core.world.tables import DOORWAY, LOCK, TOOL, WALKABLE
from fogplan_ranker.atlas.canvas import MAX_CANVAS_CELLS, Canvas, cell_at
from fogplan_ranker.atlas.mixture import (
    COLOURS,
    HINTED,
    LOCKED,
    NO_DOOR,
    PLAIN_DOOR,
    STARTED_IN,
    UNHINTED,
    WANTS,
)
from fogplan_ranker.regions import NO_REGION, label_regions


class Room(Record):
    context: int
    odds: Annotated[Floats, WANTS]
    plan_header: float  # that it holds the target
    next_door: float  # that a room which it may open onto does
    further: float  # that a room beyond those does


class Rooms(Record):
    count: int
    is_hinted: bool
    labels: Annotated[Ints, MAX_CANVAS_CELLS]
    parents: Annotated[Ints, MAX_CANVAS_CELLS]
    rows: Annotated[Array[Room], MAX_CANVAS_CELLS]


@kernel
def find_rooms(rooms: Rooms, canvas: Canvas, slot: PortSlot) -> None:
    labels, parents = rooms.labels, rooms.parents
    rooms.count = label_regions(canvas.kinds, labels, parents, canvas.width, canvas.height)
    for label in range(rooms.count):
        row = rooms.rows[label]
        row.context, row.plan_header, row.next_door, row.further = NO_DOOR, 0, 0, 0
    hints, is_found = _hints(slot), False
    for index in range(canvas.opening_count):
        at = canvas.openings[index]
        context = _context_behind(slot, canvas.tiles[at], hints)
        if context != NO_DOOR:
            for heading in range(4):
                row = rooms.rows[labels[at + ahead(heading, canvas.height)]]
                row.context = max(row.context, context)
        is_found |= context == HINTED
    if is_found:
        for label in range(rooms.count):
            rooms.rows[label].context = max(rooms.rows[label].context, UNHINTED)
    rooms.rows[labels[cell_at(canvas, 0, 0)]].context = STARTED_IN
    rooms.rows[NO_REGION].context, rooms.is_hinted = NO_DOOR, hints != 0


@kernel
def _hints(slot: PortSlot) -> int:
    """A bit for each colour of room that a due clause names."""
    task, hints = slot.setting.task, 0
    due = due_of(task, slot.now.state.progress)
    for index in range(task.clause_count):
        hints |= (task.places[2 * index] | task.places[2 * index + 1]) // FIRST_ROOM * (due >> index & 1)
    return hints


@kernel
def _context_behind(slot: PortSlot, tile: int, hints: int) -> int:
    world, hand = slot.setting.world, slot.now.state.hand
    traits, colour = world.traits[tile], world.colour[tile]
    if not traits & DOORWAY:
        return NO_DOOR
    if hints >> colour % ROOM_COLOURS & 1:
        return HINTED
    was_locked = traits & WALKABLE and traits_of(world, hand) & TOOL and world.colour[hand & TILE] == colour
    return LOCKED if traits & LOCK or was_locked else UNHINTED if hints else PLAIN_DOOR + colour % COLOURS


@kernel
def rooms_beside(rooms: Rooms, canvas: Canvas, opening: int) -> tuple[int, int]:
    """The labels of the rooms on the two sides of an opening."""
    labels = rooms.labels
    step = 1 if labels[opening - 1] and labels[opening + 1] else canvas.height
    return labels[opening - step], labels[opening + step]
