"""Which object "the matching object at the end of the hallway" is, wherever the agent began."""

from fogplan_core.kernel import kernel
from fogplan_core.world.grid import AVOID, EXCLUDED, TILE, ahead, traits_of
from fogplan_core.world.tables import DOORWAY, IS_WALL, PORTABLE, UNDESCRIBED
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.search.workspace import Workspace

_IN_ROOM, _IN_HALLWAY, _UNSURE, _NO_OBJECT = range(4)
_NONE, _SEVERAL = -1, -2


@kernel
def _surroundings(w: Workspace, at: int) -> int:
    """A room has space for a square of four cells, and a hallway has not."""
    if not traits_of(w.world, w.cells[at]) & PORTABLE:
        return _NO_OBJECT
    found = _IN_HALLWAY
    for heading in range(4):
        across, down = ahead(heading, w.grid.height), ahead((heading + 1) & 3, w.grid.height)
        traits, unseen = 0, False
        for near in (at + across, at + down, at + across + down):
            traits = traits | traits_of(w.world, w.cells[near])
            unseen = unseen or w.cells[near] & TILE == UNSEEN
        if not traits & (IS_WALL | DOORWAY | UNDESCRIBED):
            if not unseen:
                return _IN_ROOM
            found = _UNSURE
    return found


@kernel
def _look(w: Workspace, index: int, by_kind: bool) -> int:
    tile = w.cells[w.things[index]] & TILE
    return w.world.kind[tile] if by_kind else tile


@kernel
def _match(w: Workspace, by_kind: bool) -> int:
    """The one look that an object outside the rooms shares with one in a room."""
    for look in range(256):
        w.queue[look] = 0
    for index in range(w.thing_count):
        w.queue[_look(w, index, by_kind)] |= w.frame[index] == _IN_ROOM
    match = _NONE
    for index in range(w.thing_count):
        look = _look(w, index, by_kind)
        if w.frame[index] in (_IN_HALLWAY, _UNSURE) and w.queue[look]:
            match = look if match in (_NONE, look) else _SEVERAL
    return match


@kernel
def exclude_mismatches(w: Workspace, tag: int, all_seen: bool) -> None:
    """Leave the tag to the cue's twin. Stepping next to another object outside a room may be a wrong answer.

    A twin has the cue's type and colour or, once all has been seen and there is none such, its type.
    """
    for index in range(w.thing_count):
        w.frame[index] = _surroundings(w, w.things[index])
    by_kind = all_seen and _match(w, False) == _NONE
    match = _match(w, by_kind)
    w.hand |= tag << EXCLUDED
    for index in range(w.thing_count):
        at, outside = w.things[index], w.frame[index] in (_IN_HALLWAY, _UNSURE)
        if not outside or _look(w, index, by_kind) != match:
            w.cells[at] |= tag << EXCLUDED
            for heading in range(4 if outside else 0):
                w.cells[at + ahead(heading, w.grid.height)] |= AVOID
