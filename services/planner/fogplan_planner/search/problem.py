"""The belief as a search problem: a copy of its map, with each thing marked by where it came from."""

from fogplan_core.belief.episode_flags import EXPLORED, LOOKED_AGAIN
from fogplan_core.belief.slot import Memory, Slot, sides_of, state_of
from fogplan_core.goal.task import (
    FIRST_ROOM,
    MATCHES,
    NEAREST,
    NEXT_TO,
    ROOM_COLOURS,
    SAME_THING,
    START_ROOM,
    tags_of,
)
from fogplan_core.kernel import kernel
from fogplan_core.world.grid import EXCLUDED, HANDLED, NOWHERE, TILE, ahead, index_of, place_of, traits_of
from fogplan_core.world.tables import DOORWAY, IS_WALL, THING, UNDESCRIBED, WALKABLE
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.memory_task import exclude_mismatches
from fogplan_planner.search.workspace import UNREACHED, Workspace


@kernel
def load_problem(w: Workspace, slot: Slot) -> None:
    memory, grid, world = slot.now, w.grid, slot.setting.world
    w.world, w.setting, w.task, w.loaded_slot = world, slot.setting, slot.setting.task, 0
    grid.width, grid.height = memory.grid.width, memory.grid.height
    grid.left, grid.top = memory.grid.left, memory.grid.top
    w.start, w.hand, w.counter, grid.cells = (
        state_of(memory),
        memory.state.hand,
        memory.state.counter,
        w.cells,
    )
    cells, source, things, count = w.cells, memory.grid.cells, w.things, 0
    for at in range(grid.width * grid.height):
        cells[at], things[count] = source[at] & (TILE | HANDLED), at
        count += traits_of(world, source[at]) & THING != 0
    w.thing_count, w.reduced_budget = count, False
    if w.task.has_places:
        _place_things(w, memory)


@kernel
def _place_things(w: Workspace, memory: Memory) -> None:
    task, state, places = w.task, memory.state, 0
    for tag in range(2 * task.clause_count):
        places |= task.places[tag]
        w.nearest[tag] = NOWHERE
    _find_rooms(w, places)
    for tag in range(2 * task.clause_count):
        if task.places[tag] & NEAREST:
            w.nearest[tag] = _nearest(w, memory, tag)
    for index in range(w.thing_count):
        at = w.things[index]
        if task.fit[w.cells[at] & TILE]:
            w.cells[at] |= exclusions_at(w, memory, at)
    w.hand |= exclusions(w, memory, state.hand_x, state.hand_y)
    for clause in range(task.clause_count):
        if task.clauses[clause].flags & MATCHES:
            exclude_mismatches(w, task.clauses[clause].subject, state.episode_flags & LOOKED_AGAIN != 0)


@kernel
def origin_of(memory: Memory, x: int, y: int) -> tuple[int, int]:
    """Where the thing on a cell was first seen, which is its identity."""
    for index in range(memory.state.moved_count):
        record = memory.moved[index]
        if record.x == x and record.y == y:
            return record.origin_x, record.origin_y
    return x, y


@kernel
def exclusions_at(w: Workspace, memory: Memory, at: int) -> int:
    x, y = place_of(w.grid, at)
    x, y = origin_of(memory, x, y)
    return exclusions(w, memory, x, y)


@kernel
def exclusions(w: Workspace, memory: Memory, x: int, y: int) -> int:
    """The marks of a thing that was first seen on (x, y). Sides count in the start room alone."""
    state, task, at = memory.state, w.task, index_of(w.grid, x, y)
    places = SAME_THING * (x == state.referent_x and y == state.referent_y) | (
        0 if at == NOWHERE else w.rooms[at]
    )
    if places & START_ROOM:
        places |= sides_of(state, x, y)
    nearby, excluded = 0, 0
    for heading in range(0 if at == NOWHERE else 4):
        nearby |= task.nearby[w.cells[at + ahead(heading, w.grid.height)] & TILE]
    for tag in range(2 * task.clause_count):
        nearest = w.nearest[tag] == NOWHERE or w.nearest[tag] == abs(x) + abs(y)
        if task.places[tag] & ~(places | NEXT_TO * (nearby >> tag & 1) | NEAREST * nearest):
            excluded |= 1 << EXCLUDED + tag
    return excluded


@kernel
def _nearest(w: Workspace, memory: Memory, tag: int) -> int:
    """How far from the start the nearest thing with the tag was; FAR while fog may hide a nearer one."""
    state, nearest = memory.state, UNREACHED
    if tags_of(w.task, w.hand | exclusions(w, memory, state.hand_x, state.hand_y)) >> tag & 1:
        nearest = abs(state.hand_x) + abs(state.hand_y)
    for index in range(w.thing_count):
        at = w.things[index]
        if tags_of(w.task, w.cells[at] | exclusions_at(w, memory, at)) >> tag & 1:
            x, y = place_of(w.grid, at)
            x, y = origin_of(memory, x, y)
            nearest = min(nearest, abs(x) + abs(y))
    for at in range(0 if state.episode_flags & EXPLORED else w.grid.width * w.grid.height):
        for heading in range(4 if traits_of(w.world, w.cells[at]) & (WALKABLE | DOORWAY) else 0):
            near = at + ahead(heading, w.grid.height)
            x, y = place_of(w.grid, near)
            if w.cells[near] & TILE == UNSEEN and abs(x) + abs(y) < nearest:
                return UNREACHED
    return nearest


@kernel
def _find_rooms(w: Workspace, places: int) -> None:
    """A room other than the start room has the colour of each of its doorways."""
    for at in range(w.grid.width * w.grid.height):
        w.rooms[at] = 0
    start = index_of(w.grid, 0, 0)
    if start != NOWHERE and not w.setting.shelved_cells:
        _flood_room(w, start, START_ROOM)
    for index in range(w.thing_count if places >= FIRST_ROOM else 0):
        doorway = w.cells[w.things[index]]
        mark = FIRST_ROOM << w.world.colour[doorway & TILE] % ROOM_COLOURS
        for heading in range(4 if traits_of(w.world, doorway) & DOORWAY else 0):
            at = w.things[index] + ahead(heading, w.grid.height)
            inside = _is_in_room(w, at) and not traits_of(w.world, w.cells[at]) & DOORWAY
            if inside and not w.rooms[at] & (mark | START_ROOM):
                _flood_room(w, at, mark)


@kernel
def _is_in_room(w: Workspace, at: int) -> bool:
    return w.cells[at] & TILE != UNSEEN and not traits_of(w.world, w.cells[at]) & (IS_WALL | UNDESCRIBED)


@kernel
def _flood_room(w: Workspace, start: int, mark: int) -> None:
    """Mark what is known of the room around `start`, with the doorways in its walls."""
    w.queue[0], size = start, 1
    w.rooms[start] |= mark
    while size:
        size -= 1
        at = w.queue[size]
        for heading in range(4):
            near = at + ahead(heading, w.grid.height)
            if not w.rooms[near] & mark and _is_in_room(w, near):
                w.rooms[near] |= mark
                w.queue[size] = near
                size += traits_of(w.world, w.cells[near]) & DOORWAY == 0
