"""Resolves "the matching object at the end of the hallway", as in MiniGrid's Memory levels.

The cue is an object in a room, and the answer is the object like it in a hallway.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.grid import AVOID, EXCLUDED, TILE, ahead, traits_of
from fogplan_core.world.tables import DOORWAY, IS_WALL, PORTABLE, UNDESCRIBED
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.records import Problem

_IN_ROOM, _IN_HALLWAY, _UNSURE, _NO_OBJECT = range(4)
_NONE, _SEVERAL = -1, -2


@kernel
def _surroundings(problem: Problem, at: int) -> int:
    """Whether an object lies in a room or a hallway. A room has space for a square of four cells."""
    if not traits_of(problem.world, problem.cells[at]) & PORTABLE:
        return _NO_OBJECT
    found = _IN_HALLWAY
    for heading in range(4):
        across, down = ahead(heading, problem.grid.height), ahead((heading + 1) & 3, problem.grid.height)
        traits, unseen = 0, False
        for near in (at + across, at + down, at + across + down):
            traits = traits | traits_of(problem.world, problem.cells[near])
            unseen = unseen or problem.cells[near] & TILE == UNSEEN
        if not traits & (IS_WALL | DOORWAY | UNDESCRIBED):
            if not unseen:
                return _IN_ROOM
            found = _UNSURE
    return found


@kernel
def _appearance(problem: Problem, index: int, by_kind: bool) -> int:
    """A thing's tile or, with `by_kind`, its type."""
    tile = problem.cells[problem.things[index]] & TILE
    return problem.world.kind[tile] if by_kind else tile


@kernel
def _match(problem: Problem, by_kind: bool) -> int:
    """The appearance that an object in a hallway shares with one in a room; negative unless there is just
    one.
    """
    for look in range(256):
        problem.places.seen_in_room[look] = 0
    for index in range(problem.thing_count):
        problem.places.seen_in_room[_appearance(problem, index, by_kind)] |= (
            problem.places.surroundings[index] == _IN_ROOM
        )
    match = _NONE
    for index in range(problem.thing_count):
        look = _appearance(problem, index, by_kind)
        if problem.places.surroundings[index] in (_IN_HALLWAY, _UNSURE) and problem.places.seen_in_room[look]:
            match = look if match in (_NONE, look) else _SEVERAL
    return match


@kernel
def exclude_mismatches(problem: Problem, tag: int, all_seen: bool) -> None:
    """Take a tag off every object but the cue's match, and keep the agent away from the other answers.

    A match has the cue's type and colour or, once all has been seen and there is none such, its type.
    """
    for index in range(problem.thing_count):
        problem.places.surroundings[index] = _surroundings(problem, problem.things[index])
    by_kind = all_seen and _match(problem, False) == _NONE
    match = _match(problem, by_kind)
    problem.start.hand |= tag << EXCLUDED
    for index in range(problem.thing_count):
        at, outside = problem.things[index], problem.places.surroundings[index] in (_IN_HALLWAY, _UNSURE)
        if not outside or _appearance(problem, index, by_kind) != match:
            problem.cells[at] |= tag << EXCLUDED
            if outside:
                for heading in range(4):
                    problem.cells[at + ahead(heading, problem.grid.height)] |= AVOID
