"""A distance field: the cost-to-go to the target from each pose near the agent, as a rollout's leaf value."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.record import Bytes, Ints, Record, Shorts
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, PRIMITIVES
from fogplan_core.world.grid import NOWHERE, front_of
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import FREE
from fogplan_planner.hierarchy.routes import CLEAR, Routes
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain, moved
from fogplan_planner.hierarchy.tuning import TUNING

# A choice is an abstract action: a move, CLEAR (remove the tile or attack the entity ahead), WALL (build
# one ahead), WAIT, or FINISH (apply the target's operator).
WALL, WAIT, FINISH = range(CLEAR + 1, CLEAR + 4)
_REACH = TUNING.depth
_SIDE = 2 * _REACH + 1
_POSES = 4 * _SIDE * _SIDE
_FAR = 1 << 20


class Field(Record):
    """The cost-to-go and the greedy choice for each pose in a square around the agent; see `local_pose`."""

    left: int  # the square's first column and row on the terrain
    top: int
    steps: Annotated[Ints, _POSES]
    choices: Annotated[Bytes, _POSES]  # the first of those steps
    edge_count: int
    sources: Annotated[Shorts, _POSES * PRIMITIVES]
    destinations: Annotated[Shorts, _POSES * PRIMITIVES]
    costs: Annotated[Bytes, _POSES * PRIMITIVES]
    edge_choices: Annotated[Bytes, _POSES * PRIMITIVES]


@kernel
def local_pose(field: Field, i: int, j: int, heading: int) -> int:
    """The number of a pose on the terrain's column i and row j, or NOWHERE if no rollout reaches it."""
    i, j = i - field.left, j - field.top
    return (i * _SIDE + j) * 4 + heading if abs(i - _REACH) + abs(j - _REACH) <= _REACH else NOWHERE


@kernel
def fill_field(field: Field, terrain: Terrain, routes: Routes, end: int) -> None:
    """Start from the costs along the route to the pose `end`, and relax the local edges until none helps."""
    height, at = terrain.height, terrain.state.pose >> 2
    field.left, field.top, field.edge_count = at // height - _REACH, at % height - _REACH, 0
    for local in range(_POSES):
        field.steps[local], field.choices[local] = _FAR, WAIT
    pose, choice, steps = end, FINISH, 0
    while pose != NOWHERE:
        local = local_pose(field, (pose >> 2) // height, (pose >> 2) % height, pose & 3)
        if local != NOWHERE:
            field.steps[local], field.choices[local] = steps, choice
        choice, tile = routes.via[pose], terrain.ground[pose >> 2]
        steps += 1 + (terrain.clearing_cost[tile] if choice == CLEAR and terrain.clearer[tile] != ANY else 0)
        pose = routes.parent[pose]
    for i in range(max(field.left, 1), min(field.left + _SIDE, terrain.width - 1)):
        for j in range(max(field.top, 1), min(field.top + _SIDE, height - 1)):
            tile = terrain.ground[i * height + j]
            is_open = terrain.footing[tile] == FREE or terrain.clearer[tile] != ANY
            for heading in range(4 if is_open and local_pose(field, i, j, 0) != NOWHERE else 0):
                _add_edges(field, terrain, i, j, heading)
    while _sweep(field, 0, field.edge_count, 1) | _sweep(field, field.edge_count - 1, -1, -1):
        pass


@kernel
def _add_edges(field: Field, terrain: Terrain, i: int, j: int, heading: int) -> None:
    pose, source = (i * terrain.height + j) * 4 + heading, local_pose(field, i, j, heading)
    for index in range(terrain.world.move_count):
        move = terrain.world.moves[index]
        after = moved(terrain, terrain.ground, pose, move)
        if after not in (NOWHERE, pose):
            turned, length = after & 3, after >> 2 != pose >> 2
            to = local_pose(field, i + length * AHEAD_X[turned], j + length * AHEAD_Y[turned], turned)
            _add_edge(field, source, to, 1, move)
    front = front_of(pose, terrain.height)
    tile = terrain.ground[front]
    if terrain.clearer[tile] != ANY and terrain.danger_costs[front] != PROTECTED:
        to = local_pose(field, i + AHEAD_X[heading], j + AHEAD_Y[heading], heading)
        _add_edge(field, source, to, 1 + terrain.clearing_cost[tile], CLEAR)


@kernel
def _add_edge(field: Field, source: int, destination: int, cost: int, choice: int) -> None:
    if destination != NOWHERE:
        edge = field.edge_count
        field.sources[edge], field.destinations[edge] = source, destination
        field.costs[edge], field.edge_choices[edge], field.edge_count = cost, choice, edge + 1


@kernel
def _sweep(field: Field, first: int, end: int, step: int) -> bool:
    """One Bellman-Ford pass over the edges. Returns whether any cost fell."""
    has_changed = False
    for edge in range(first, end, step):
        source, steps = field.sources[edge], field.steps[field.destinations[edge]] + field.costs[edge]
        if steps < field.steps[source]:
            field.steps[source], field.choices[source], has_changed = steps, field.edge_choices[edge], True
    return has_changed
