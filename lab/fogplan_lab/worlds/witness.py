"""A greedy full-sight player that shares nothing with the planner. A win proves a layout solvable."""

from collections import deque
from typing import Any

from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_lab.truth import Cell, neighbours

Routes = dict[Cell, list[int]]


def find_solution(world: Any) -> list[int]:
    """Play `world` to its goal square or green ball. The winning actions, or none if it gets stuck."""
    played: list[int] = []
    lifted: list[Any] = []
    while actions := _next_errand(world, lifted):
        for action in actions:
            played.append(action)
            _, reward, terminated, truncated, _ = world.step(action)
            if terminated or truncated:
                return played if reward > 0 else []
    return []


def _next_errand(world: Any, lifted: list[Any]) -> list[int]:
    routes = _routes(world)
    things = {cell: thing for cell in routes if (thing := world.grid.get(*cell))}
    held = world.carrying
    key_held = held.color if held and held.type == "key" else None
    for cell, thing in things.items():
        if thing.type == "goal":
            return [*routes[cell], FORWARD]
        opens = (
            thing.type == "door" and not thing.is_open and (not thing.is_locked or thing.color == key_held)
        )
        if opens or thing.type == "box":
            return [*routes[cell], TOGGLE]

    locks = {thing.color for thing in things.values() if thing.type == "door" and thing.is_locked}
    wanted = [
        *(cell for cell, thing in things.items() if (thing.type, thing.color) == ("ball", "green")),
        *(cell for cell, thing in things.items() if thing.type == "key" and thing.color in locks),
        *(cell for cell, thing in things.items() if thing.can_pickup() and thing not in lifted),
    ]
    if not wanted:
        return []
    if held is None:
        lifted.append(things[wanted[0]])
        return [*routes[wanted[0]], PICKUP]
    # Put down what is in hand where it cuts nothing off.
    for cell in routes:
        if cell not in things and not _is_doorstep(world, cell):
            after = _routes(world, cell, routes[cell])
            if all(other in after for other in routes if other not in things or things[other].type != "wall"):
                return [*routes[cell], DROP]
    return []


def _is_doorstep(world: Any, cell: Cell) -> bool:
    return any((thing := world.grid.get(*near)) and thing.type == "door" for near in neighbours(cell))


def _after(pose: tuple[int, int, int], action: int) -> tuple[int, int, int]:
    x, y, heading = pose
    if action == FORWARD:
        return x + AHEAD_X[heading], y + AHEAD_Y[heading], heading
    return x, y, (heading + (1 if action == RIGHT else -1)) % 4


def _routes(world: Any, blocked: Cell | None = None, first: list[int] | None = None) -> Routes:
    """The shortest way to face each cell that can be faced, nearest first, after the moves in `first`."""
    start = (int(world.agent_pos[0]), int(world.agent_pos[1]), int(world.agent_dir))
    for action in first or []:
        start = _after(start, action)
    routes: Routes = {}
    seen = {start}
    queue: deque[tuple[tuple[int, int, int], list[int]]] = deque([(start, [])])
    while queue:
        pose, route = queue.popleft()
        front = _after(pose, FORWARD)[:2]
        routes.setdefault(front, route)
        thing = world.grid.get(*front)
        is_free = front != blocked and (thing is None or (thing.type == "door" and thing.is_open))
        for action in (LEFT, RIGHT, FORWARD) if is_free else (LEFT, RIGHT):
            if (reached := _after(pose, action)) not in seen:
                seen.add(reached)
                queue.append((reached, [*route, action]))
    return routes
