"""Dijkstra's search over poses, with a bucket queue. A route may dig through a tile, or bridge over it."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.record import Bytes, Ints, Record
from fogplan_core.world.actions import COMPASS, PRIMITIVES
from fogplan_core.world.grid import NOWHERE, front_of
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain, moved

CLEAR = PRIMITIVES  # beside the moves: clear the tile ahead, and step onto its cell
UNREACHED = 1 << 30
_POSES = 4 * MAX_CELLS
_BUCKETS = 256  # more than the cost of any edge


class Routes(Record):
    """The search's tree and queue."""

    # By pose:
    cost: Annotated[Ints, _POSES]
    parent: Annotated[Ints, _POSES]
    via: Annotated[Bytes, _POSES]  # the move from the parent, or CLEAR
    spent: Annotated[Bytes, _POSES]  # clearings on the way that used something up
    visits: Annotated[Bytes, MAX_CELLS]  # by cell: its poses that have been expanded
    expanded: int
    level: int  # the cost of the poses that are being expanded
    queued: int
    heads: Annotated[Ints, _BUCKETS]  # by cost, modulo their number: the last entry, or NOWHERE
    entry_count: int
    entry_pose: Annotated[Ints, 2 * _POSES]
    entry_next: Annotated[Ints, 2 * _POSES]


@kernel
def begin_routes(routes: Routes, terrain: Terrain) -> None:
    for pose in range(4 * terrain.width * terrain.height):
        routes.cost[pose] = UNREACHED
    for at in range(terrain.width * terrain.height):
        routes.visits[at] = 0
    for bucket in range(_BUCKETS):
        routes.heads[bucket] = NOWHERE
    routes.level = routes.queued = routes.entry_count = routes.expanded = 0
    _relax(routes, NOWHERE, terrain.state.pose, 0, 0, 0)


@kernel
def next_pose(routes: Routes, terrain: Terrain) -> int:
    """Expand the nearest pose that has not been, and return it; NOWHERE if there is none."""
    while routes.queued:
        entry = routes.heads[routes.level & _BUCKETS - 1]
        if entry == NOWHERE:
            routes.level += 1
            continue
        routes.heads[routes.level & _BUCKETS - 1] = routes.entry_next[entry]
        routes.queued -= 1
        pose = routes.entry_pose[entry]
        if routes.cost[pose] == routes.level:
            _expand(routes, terrain, pose)
            return pose
    return NOWHERE


@kernel
def _expand(routes: Routes, terrain: Terrain, pose: int) -> None:
    world, at, cost, spent = terrain.world, pose >> 2, routes.cost[pose], routes.spent[pose]
    routes.visits[at] += 1
    routes.expanded += 1
    for index in range(world.move_count):
        move = world.moves[index]
        if move >= COMPASS and routes.visits[at] > 1:
            break  # a compass move leads to the same pose from each heading
        after = moved(terrain, terrain.tiles, pose, move)
        if after != NOWHERE:
            danger_cost = terrain.danger_costs[after >> 2] if after >> 2 != at else 0
            _relax(routes, pose, after, cost + 1 + danger_cost, move, spent)
    front = front_of(pose, terrain.height)
    tile = terrain.tiles[front]
    if terrain.clearer[tile] != ANY and terrain.danger_costs[front] != PROTECTED:
        left = terrain.clearings_left[tile]
        if left == ANY or spent < left:
            cost += 1 + terrain.clearing_cost[tile] + terrain.danger_costs[front]
            _relax(routes, pose, front * 4 + (pose & 3), cost, CLEAR, spent + (left != ANY))


@kernel
def _relax(routes: Routes, parent: int, pose: int, cost: int, via: int, spent: int) -> None:
    if cost < routes.cost[pose] and routes.entry_count < 2 * _POSES:
        routes.cost[pose], routes.parent[pose], routes.via[pose], routes.spent[pose] = (
            cost,
            parent,
            via,
            spent,
        )
        entry, bucket = routes.entry_count, cost & _BUCKETS - 1
        routes.entry_pose[entry], routes.entry_next[entry] = pose, routes.heads[bucket]
        routes.heads[bucket], routes.entry_count, routes.queued = entry, entry + 1, routes.queued + 1
