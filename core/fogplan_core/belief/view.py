"""An observation as kernels hold it, apart from its tiles, and where those lie on a map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_core.kernel import kernel
from fogplan_core.observation import View
from fogplan_core.record import Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.tables import ANY


class ViewHeader(Record):
    """A `View` without its tiles, and the action that led to it.

    Tile [i, j] lies `row - j` cells ahead of the agent and `i - column` to its right.
    """

    width: int
    height: int
    column: int  # the agent's own cell is [column, row]
    row: int
    direction: int  # the agent's heading, or ANY if the observation has none
    hand: int  # the tile in hand, or ANY if the view hides it
    sent: int  # the primitive action that was sent to the environment, or NO_ACTION if that is unknown
    number: int  # the same action, as the environment numbers it
    outcome: int  # what it did to the episode: GOES_ON, WON and so on
    unadvised: int  # 1 if the caller chose the action


@kernel
def cell_in_view(x: int, y: int, heading: int, ahead: int, right: int) -> tuple[int, int]:
    """The coordinates of the cell that lies so far ahead and to the right of a pose."""
    dx, dy = AHEAD_X[heading], AHEAD_Y[heading]
    return x + ahead * dx - right * dy, y + ahead * dy + right * dx


def shown_cells(view: View, x: int, y: int, heading: int) -> tuple[NDArray[Any], ...]:
    """The x, the y and the tile of each cell that a view shows, if the agent is at this pose."""
    shown: Any = np.nonzero(view.tiles)
    places: Any = cell_in_view(x, y, heading, view.row - shown[1], shown[0] - view.column)
    return *places, view.tiles[shown]


def fill_header(header: ViewHeader, view: View) -> None:
    """Copy the view's shape, direction and hand."""
    (header.width, header.height), header.column, header.row = view.tiles.shape, view.column, view.row
    header.direction = ANY if view.direction is None else view.direction
    header.hand = ANY if view.hand is None else view.hand
