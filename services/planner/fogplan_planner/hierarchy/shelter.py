"""Shelters: small spaces that barriers enclose, in which the agent can rest or take a durative action.

One is a dead end whose entrance the agent walls off from inside. It digs or builds one, if none is near.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.record import Ints, Record
from fogplan_core.world.grid import NOWHERE, ahead, front_of, manhattan
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.hierarchy.domain import FREE, is_applicable
from fogplan_planner.hierarchy.motives import NO_MOTIVE, TO_SEARCH, TO_SHELTER
from fogplan_planner.hierarchy.routes import CLEAR, UNREACHED, Routes
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain
from fogplan_planner.hierarchy.tuning import TUNING

_WALLING_STEPS, _DIGGING_STEPS = 2, 6  # left to take from a dead end, and from one cell short of it
# The cells around a dead end of two cells, without its entrance: how far along it, and to its right.
_ALONG, _ACROSS = (0, 0, 1, 1, 2), (-1, 1, -1, 1, 0)


class Shelter(Record):
    """The next step towards the nearest shelter."""

    steps: int  # until the agent is inside; UNREACHED if it knows of no way
    pose: int
    operator: int  # to apply at that pose; ANY to look, or once the agent is inside
    means: int  # TO_SHELTER or TO_SEARCH, or NO_MOTIVE once it is inside
    cells: Annotated[Ints, TUNING.largest_shelter]  # the queue of `_is_enclosed`


@kernel
def begin_shelter(shelter: Shelter, terrain: Terrain) -> None:
    """Reset the search, and note whether the agent is already sheltered. Without hostiles, it always is."""
    pose = terrain.state.pose
    is_inside = not terrain.domain.has_hostiles or _is_enclosed(shelter, terrain, pose >> 2, NOWHERE)
    shelter.steps, shelter.pose = 0 if is_inside else UNREACHED, pose
    shelter.operator, shelter.means = ANY, NO_MOTIVE


@kernel
def consider_shelter(shelter: Shelter, terrain: Terrain, routes: Routes, pose: int) -> None:
    """Keep the step at a pose if it is the best so far: a look, a wall to build, or a cell to dig."""
    domain, at, distance = terrain.domain, pose >> 2, routes.cost[pose]
    front, has_sides = front_of(pose, terrain.height), _has_barriers_beside(terrain, at, pose & 3)
    tile = terrain.tiles[front]
    wall, clearer = domain.kinds[tile].wall, terrain.clearer[tile]
    if tile == UNSEEN and distance:
        _keep(shelter, distance + TUNING.furthest_shelter, pose, ANY)
    elif _can_wall(terrain, front):
        if has_sides and _is_enclosed(shelter, terrain, at, front):
            if not _clears_nearby(routes, terrain, pose):
                _keep(shelter, distance + _WALLING_STEPS, pose, wall)
        elif distance + _DIGGING_STEPS + TUNING.wall_steps < shelter.steps:
            walls = _fewest_walls(terrain, front)
            if walls < terrain.walls_left and not _clears_nearby(routes, terrain, pose):
                _keep(shelter, distance + _DIGGING_STEPS + walls * TUNING.wall_steps, pose, wall)
    elif (
        has_sides
        and clearer != ANY
        and domain.kinds[tile].is_cover
        and terrain.danger_costs[front] != PROTECTED
    ):
        is_dead_end = _has_barriers_beside(terrain, front, pose & 3) and _is_barrier(terrain, 2 * front - at)
        if is_dead_end and _can_wall_after(terrain, clearer) and not _was_dug(routes, terrain, pose):
            _keep(shelter, distance + _DIGGING_STEPS, pose, clearer)


@kernel
def _keep(shelter: Shelter, steps: int, pose: int, operator: int) -> None:
    if steps < shelter.steps:
        shelter.steps, shelter.pose, shelter.operator = steps, pose, operator
        shelter.means = TO_SEARCH if operator == ANY else TO_SHELTER


@kernel
def _is_barrier(terrain: Terrain, at: int) -> bool:
    return 0 <= at < terrain.width * terrain.height and terrain.is_barrier[terrain.tiles[at]] != 0


@kernel
def _can_wall(terrain: Terrain, at: int) -> bool:
    """Whether a cell is no barrier, and the agent could make it one without undoing its last action."""
    if at == terrain.edited:
        return False
    if not 0 <= at < terrain.width * terrain.height or terrain.is_barrier[terrain.tiles[at]]:
        return False
    domain, wall = terrain.domain, terrain.domain.kinds[terrain.tiles[at]].wall
    return (
        wall != ANY
        and terrain.walls_left > 0
        and is_applicable(domain, domain.operators[wall], terrain.state.counters)
    )


@kernel
def _has_barriers_beside(terrain: Terrain, at: int, heading: int) -> bool:
    side = ahead((heading + 1) & 3, terrain.height)
    return _is_barrier(terrain, at + side) and _is_barrier(terrain, at - side)


@kernel
def _fewest_walls(terrain: Terrain, walled: int) -> int:
    """The fewest walls, with one on the cell `walled`, that complete a dead end; or UNREACHED."""
    fewest = UNREACHED
    for heading in range(4):
        along, across = ahead(heading, terrain.height), ahead((heading + 1) & 3, terrain.height)
        for place in range(len(_ALONG)):
            first = walled - _ALONG[place] * along - _ACROSS[place] * across
            if (
                _is_free(terrain, first - along)
                and _is_free(terrain, first)
                and _is_free(terrain, first + along)
            ):
                fewest = min(fewest, _missing_walls(terrain, first, along, across))
    return fewest


@kernel
def _missing_walls(terrain: Terrain, first: int, along: int, across: int) -> int:
    count = 0
    for place in range(len(_ALONG)):
        at = first + _ALONG[place] * along + _ACROSS[place] * across
        if not _is_barrier(terrain, at):
            if not _is_free(terrain, at):
                return UNREACHED
            count += 1
    return count


@kernel
def _is_free(terrain: Terrain, at: int) -> bool:
    return 0 <= at < terrain.width * terrain.height and terrain.footing[terrain.tiles[at]] == FREE


@kernel
def _clears_nearby(routes: Routes, terrain: Terrain, end: int) -> bool:
    """Whether the route to a pose clears a cell near it, which may be one of the shelter's own barriers."""
    pose = end
    while pose != NOWHERE and manhattan(terrain.height, pose >> 2, end >> 2) <= TUNING.largest_shelter // 2:
        if routes.via[pose] == CLEAR:
            return True
        pose = routes.parent[pose]
    return False


@kernel
def _was_dug(routes: Routes, terrain: Terrain, pose: int) -> bool:
    """Whether the route to a pose comes through a neighbouring cell's barrier, which will then be gone."""
    before = pose
    while before != NOWHERE and before >> 2 == pose >> 2:
        before = routes.parent[before]
    if before == NOWHERE or not _is_barrier(terrain, before >> 2):
        return False
    is_behind = (before >> 2) + ahead(pose & 3, terrain.height) == pose >> 2
    return not (is_behind and _is_barrier(terrain, front_of(pose, terrain.height)))


@kernel
def _can_wall_after(terrain: Terrain, clearer: int) -> bool:
    """Whether the agent could afford a wall once it has dug a cell out."""
    domain, dig = terrain.domain, terrain.domain.operators[clearer]
    wall = domain.kinds[dig.becomes].wall
    is_affordable = wall != ANY
    for counter in range(domain.counter_count if is_affordable else 0):
        amount = terrain.state.counters[counter] + dig.adds[counter]
        is_affordable &= amount >= domain.operators[wall].least[counter]
    return is_affordable


@kernel
def _is_enclosed(shelter: Shelter, terrain: Terrain, at: int, walled: int) -> bool:
    """Whether barriers, with a wall on the cell `walled`, bound a small space around `at` with no entity."""
    shelter.cells[0], count, index = at, 1, 0
    while index < count:
        for heading in range(4):
            cell = shelter.cells[index] + ahead(heading, terrain.height)
            is_new = cell != walled and not _is_barrier(terrain, cell)
            for each in range(count):
                is_new &= shelter.cells[each] != cell
            if is_new:
                if count == TUNING.largest_shelter or not _is_free(terrain, cell):
                    return False
                shelter.cells[count], count = cell, count + 1
        index += 1
    return True
