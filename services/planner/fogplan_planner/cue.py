"""Which object "the matching object at the end of the hallway" is, wherever the agent began."""

import numpy as np

from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import AVOID, TILE, kind_of
from fogplan_core.tiles import DOORS, OBSTACLE, PORTABLE, UNSEEN, WALL
from fogplan_planner.clauses import Cells

_WALLS = DOORS | 1 << WALL | 1 << OBSTACLE
_IN_ROOM, _IN_HALLWAY, _UNSURE = range(3)
_NONE, _SEVERAL = -1, -2


@kernel
def _setting(cells: Cells, height: int, at: int) -> int:
    """A room has space for a square of four cells, and a hallway has not."""
    setting = _IN_HALLWAY
    for across in (-height, height):
        for down in (-1, 1):
            kinds = 1 << kind_of(cells[at + across]) | 1 << kind_of(cells[at + down])
            kinds |= 1 << kind_of(cells[at + across + down])
            if not kinds & _WALLS:
                if not kinds & 1 << UNSEEN:
                    return _IN_ROOM
                setting = _UNSURE
    return setting


@kernel
def _match(cells: Cells, objects: Cells, settings: Cells, likeness: int) -> int:
    """The one look that an object outside the rooms shares with one in a room, in the bits of `likeness`."""
    match = _NONE
    for choice in range(len(objects)):
        look = wide(cells[objects[choice]]) & likeness
        for cue in range(len(objects) if settings[choice] != _IN_ROOM else 0):
            if settings[cue] == _IN_ROOM and cells[objects[cue]] & likeness == look:
                match = look if match in (_NONE, look) else _SEVERAL
    return match


@kernel
def tag_match(cells: Cells, height: int, tag: int, all_seen: bool) -> None:
    """Tag the cue's twin. Stepping next to any other object outside a room may be a wrong answer.

    A twin has the cue's type and colour or, once all has been seen and there is none such, its type.
    """
    objects, settings, count = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64), 0
    for at in range(len(cells)):
        if PORTABLE >> kind_of(cells[at]) & 1:
            objects[count], settings[count] = at, _setting(cells, height, at)
            count += 1
    likeness = TILE
    if all_seen and _match(cells, objects[:count], settings, likeness) == _NONE:
        likeness = TILE & ~7
    match = _match(cells, objects[:count], settings, likeness)
    for index in range(count):
        at = objects[index]
        if settings[index] != _IN_ROOM and cells[at] & likeness == match:
            cells[at] |= tag
        elif settings[index] != _IN_ROOM:
            for near in (at - height, at - 1, at + 1, at + height):
                cells[near] |= AVOID
