"""Where a dropped object would be in the way."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.kernel import kernel
from fogplan_core.rules import kind_of
from fogplan_core.tiles import DOORS, PORTABLE, UNSEEN, WALKABLE

_PASSAGE = WALKABLE | DOORS | 1 << UNSEEN


@kernel
def is_chokepoint(cells: NDArray[np.int64], height: int, at: int) -> bool:
    """Whether an object here would part the cells around it, now or once the objects on them are gone."""
    return _parts(cells, height, at, _PASSAGE) or _parts(cells, height, at, _PASSAGE | PORTABLE)


@kernel
def _parts(cells: NDArray[np.int64], height: int, at: int, kinds: int) -> bool:
    ring = (-1, height - 1, height, height + 1, 1, 1 - height, -height, -1 - height)
    passable = 0
    for index in range(8):
        passable |= (kinds >> kind_of(cells[at + ring[index]]) & 1) * 0x101 << index
    groups = 0
    for side in range(0, 8, 2):
        groups += passable >> side & 1 != 0 and passable >> side & 7 != 7
    return groups > 1
