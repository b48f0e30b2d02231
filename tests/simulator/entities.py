"""The moves of tiles that patrol, chase, flee or wander.

A patrol's heading is drawn uniformly at its first move. That is the same process as drawing it at the start,
and it keeps what the agent cannot yet know out of the state.
"""

from simulator.chance import happens, uniform
from simulator.state import next_to
from simulator.tiles import touch


def move_entities(state, traits, movers, draw):
    """Moves each tile that `movers` names, in order of x and then y."""
    for cell in sorted(cell for cell, tile in state.grid.items() if tile in movers):
        entity = traits[state.grid[cell]]
        if state.ending or not happens(draw, entity.get("speed", 1)):
            continue
        attacks = entity.get("deadly") or entity.get("ends")  # whatever the agent stands on
        free = [
            target
            for target in (next_to(cell, heading) for heading in range(4))
            if (target == state.cell and attacks)
            or (state.grid.get(target) == "empty" and (target != state.cell or entity.get("reward")))
        ]
        if entity["moves"] == "patrol":
            target = _patrol(state, cell, free, draw)
        else:
            target = uniform(draw, _wanted(entity["moves"], cell, free, state.cell) or [cell])
        if target != cell:
            state.grid[target], state.grid[cell] = state.grid[cell], "empty"
            if target == state.cell:
                touch(state, entity)


def _patrol(state, cell, free, draw):
    headings = dict(state.patrols)
    heading = headings.pop(cell) if cell in headings else uniform(draw, range(4))
    if next_to(cell, heading) not in free:
        heading = (heading + 2) % 4
    target = next_to(cell, heading) if next_to(cell, heading) in free else cell
    state.patrols = frozenset((headings | {target: heading}).items())
    return target


def _wanted(behaviour, cell, free, agent):
    def distance(other):
        return abs(other[0] - agent[0]) + abs(other[1] - agent[1])

    if behaviour == "random":
        return free
    change = {"chase": -1, "flee": 1}[behaviour]
    return [target for target in free if distance(target) - distance(cell) == change]
