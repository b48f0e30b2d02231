"""Loads a belief as a search problem."""

from fogplan_core.belief.records import Memory, sides_of
from fogplan_core.belief.sim_state import load_sim_state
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
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.world.episode_flags import EXPLORED, LOOKED_AGAIN
from fogplan_core.world.grid import EXCLUDED, HANDLED, NOWHERE, TILE, ahead, index_of, place_of, traits_of
from fogplan_core.world.tables import DOORWAY, IS_WALL, THING, UNDESCRIBED, WALKABLE
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.memory_task import exclude_mismatches
from fogplan_planner.search.records import UNREACHED, Problem
from fogplan_planner.slot import Slot


@kernel
def load_problem(problem: Problem, slot: Slot) -> None:
    """Copy the belief's map and state, list its things, and mark which descriptions they fail by place."""
    load_window(problem, slot, MAX_MAP_SIDE)


@kernel
def load_window(problem: Problem, slot: Slot, radius: int) -> None:
    """As `load_problem`, for the cells within `radius` of the agent. The outermost of them become unseen."""
    memory, chart, grid, world = slot.now, slot.now.grid, problem.grid, slot.setting.world
    problem.world, problem.setting, problem.task = world, slot.setting, slot.setting.task
    x, y, problem.loaded_slot = memory.state.x, memory.state.y, 0
    grid.left, grid.top = max(x - radius, chart.left), max(y - radius, chart.top)
    grid.width = min(x + radius + 1, chart.left + chart.width) - grid.left
    grid.height = height = min(y + radius + 1, chart.top + chart.height) - grid.top
    grid.cells = problem.cells
    load_sim_state(memory, problem.start)
    problem.start.pose = ((x - grid.left) * height + y - grid.top) * 4 + memory.state.heading
    cells, source, things, count = problem.cells, chart.cells, problem.things, 0
    for at in range(grid.width * height):
        cells[at] = UNSEEN
    for i in range(1, grid.width - 1):
        shift = (i + grid.left - chart.left) * chart.height + grid.top - chart.top - i * height
        for at in range(i * height + 1, (i + 1) * height - 1):
            cells[at], things[count] = source[at + shift] & (TILE | HANDLED), at
            count += traits_of(world, source[at + shift]) & THING != 0
    problem.thing_count = count
    if problem.task.has_places:
        _exclude_by_place(problem, memory)


@kernel
def _exclude_by_place(problem: Problem, memory: Memory) -> None:
    """Mark each thing with the descriptions that it fits by appearance but not by place."""
    task, state, places = problem.task, memory.state, 0
    for tag in range(2 * task.clause_count):
        places |= task.places[tag]
        problem.places.nearest[tag] = NOWHERE
    _find_rooms(problem, places)
    for tag in range(2 * task.clause_count):
        if task.places[tag] & NEAREST:
            problem.places.nearest[tag] = _nearest(problem, memory, tag)
    for index in range(problem.thing_count):
        at = problem.things[index]
        if task.fit[problem.cells[at] & TILE]:
            problem.cells[at] |= exclusions_at(problem, memory, at)
    problem.start.hand |= exclusions(problem, memory, state.hand_origin_x, state.hand_origin_y)
    for clause in range(task.clause_count):
        if task.clauses[clause].flags & MATCHES:
            exclude_mismatches(problem, task.clauses[clause].subject, state.episode_flags & LOOKED_AGAIN != 0)


@kernel
def origin_of(memory: Memory, x: int, y: int) -> tuple[int, int]:
    """Where the thing on a cell was first seen, which is its identity."""
    for index in range(memory.state.moved_count):
        record = memory.moved[index]
        if record.x == x and record.y == y:
            return record.origin_x, record.origin_y
    return x, y


@kernel
def exclusions_at(problem: Problem, memory: Memory, at: int) -> int:
    """The `exclusions` of the thing that is now on a cell."""
    x, y = place_of(problem.grid, at)
    x, y = origin_of(memory, x, y)
    return exclusions(problem, memory, x, y)


@kernel
def exclusions(problem: Problem, memory: Memory, x: int, y: int) -> int:
    """The EXCLUDED marks of a thing first seen on (x, y): one for each description whose place it fails."""
    state, task, at = memory.state, problem.task, index_of(problem.grid, x, y)
    places = SAME_THING * (x == state.referent_x and y == state.referent_y) | (
        0 if at == NOWHERE else problem.places.rooms[at]
    )
    if places & START_ROOM:
        places |= sides_of(state, x, y)
    nearby, excluded = 0, 0
    if at != NOWHERE:
        for heading in range(4):
            nearby |= task.nearby[problem.cells[at + ahead(heading, problem.grid.height)] & TILE]
    for tag in range(2 * task.clause_count):
        nearest = problem.places.nearest[tag] == NOWHERE or problem.places.nearest[tag] == abs(x) + abs(y)
        if task.places[tag] & ~(places | NEXT_TO * (nearby >> tag & 1) | NEAREST * nearest):
            excluded |= 1 << EXCLUDED + tag
    return excluded


@kernel
def _nearest(problem: Problem, memory: Memory, tag: int) -> int:
    """The distance from the start to the nearest thing with a tag; UNREACHED if fog may hide one nearer."""
    state, nearest = memory.state, UNREACHED
    if (
        tags_of(
            problem.task,
            problem.start.hand | exclusions(problem, memory, state.hand_origin_x, state.hand_origin_y),
        )
        >> tag
        & 1
    ):
        nearest = abs(state.hand_origin_x) + abs(state.hand_origin_y)
    for index in range(problem.thing_count):
        at = problem.things[index]
        if tags_of(problem.task, problem.cells[at] | exclusions_at(problem, memory, at)) >> tag & 1:
            x, y = place_of(problem.grid, at)
            x, y = origin_of(memory, x, y)
            nearest = min(nearest, abs(x) + abs(y))
    if not state.episode_flags & EXPLORED:
        for at in range(problem.grid.width * problem.grid.height):
            if traits_of(problem.world, problem.cells[at]) & (WALKABLE | DOORWAY):
                for heading in range(4):
                    near = at + ahead(heading, problem.grid.height)
                    x, y = place_of(problem.grid, near)
                    if problem.cells[near] & TILE == UNSEEN and abs(x) + abs(y) < nearest:
                        return UNREACHED
    return nearest


@kernel
def _find_rooms(problem: Problem, places: int) -> None:
    """Mark the start room's cells and, if a description needs it, each other room's by its doors' colours."""
    for at in range(problem.grid.width * problem.grid.height):
        problem.places.rooms[at] = 0
    start = index_of(problem.grid, 0, 0)
    if start != NOWHERE and not problem.setting.shelved_cells:
        _flood_room(problem, start, START_ROOM)
    if places >= FIRST_ROOM:
        for index in range(problem.thing_count):
            doorway = problem.cells[problem.things[index]]
            mark = FIRST_ROOM << problem.world.colour[doorway & TILE] % ROOM_COLOURS
            if traits_of(problem.world, doorway) & DOORWAY:
                for heading in range(4):
                    at = problem.things[index] + ahead(heading, problem.grid.height)
                    inside = (
                        _is_in_room(problem, at) and not traits_of(problem.world, problem.cells[at]) & DOORWAY
                    )
                    if inside and not problem.places.rooms[at] & (mark | START_ROOM):
                        _flood_room(problem, at, mark)


@kernel
def _is_in_room(problem: Problem, at: int) -> bool:
    return problem.cells[at] & TILE != UNSEEN and not traits_of(problem.world, problem.cells[at]) & (
        IS_WALL | UNDESCRIBED
    )


@kernel
def _flood_room(problem: Problem, start: int, mark: int) -> None:
    """Mark what is known of the room around `start`, with the doorways in its walls."""
    problem.places.flood_stack[0], size = start, 1
    problem.places.rooms[start] |= mark
    while size:
        size -= 1
        at = problem.places.flood_stack[size]
        for heading in range(4):
            near = at + ahead(heading, problem.grid.height)
            if not problem.places.rooms[near] & mark and _is_in_room(problem, near):
                problem.places.rooms[near] |= mark
                problem.places.flood_stack[size] = near
                size += traits_of(problem.world, problem.cells[near]) & DOORWAY == 0
