"""An observation as kernels hold it, apart from its tiles."""

from fogplan_core.observation import View
from fogplan_core.record import Record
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


def fill_header(header: ViewHeader, view: View) -> None:
    """Copy the view's shape, direction and hand."""
    (header.width, header.height), header.column, header.row = view.tiles.shape, view.column, view.row
    header.direction = ANY if view.direction is None else view.direction
    header.hand = ANY if view.hand is None else view.hand
