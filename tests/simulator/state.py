"""The simulator's state, and its geometry."""

from dataclasses import dataclass, field
from typing import NamedTuple

HEADINGS = ("east", "south", "west", "north")
VECTORS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def next_to(cell, heading):
    return cell[0] + VECTORS[heading][0], cell[1] + VECTORS[heading][1]


class Delay(NamedTuple):
    """A rule with `after` whose effects are still to come."""

    rule: int
    cell: tuple
    side: int


class Undo(NamedTuple):
    """A change by a rule with `lasts` that is still to be undone."""

    cell: tuple
    old: str
    new: str


@dataclass
class State:
    grid: dict
    cell: tuple
    heading: int
    hand: str = "empty"
    counter: int = 0  # the unnamed one
    counters: dict = field(default_factory=dict)  # the named ones
    time: int = 0  # actions so far
    timers: tuple = ()  # pairs of a due time and a `Delay` or an `Undo`, oldest first
    patrols: frozenset = frozenset()  # the (cell, heading) of each patrol that has had its heading drawn
    paid: frozenset = frozenset()  # the rules with `once` that have paid
    ending: str = ""  # "won", "lost", or "over" on a tile that ends the episode and does not meet the mission
    reward: float = 0.0  # of the last action
    entered: tuple = ()  # the cells that the last action took the agent through
    steps: int = 0  # that the agent has still to make in this action,
    way: int = 0  # and their heading
    jump: tuple = ()  # a rule whose jump is due, and its cell

    def copy(self):
        twin = object.__new__(State)
        twin.__dict__ = self.__dict__.copy()
        twin.grid, twin.counters = self.grid.copy(), self.counters.copy()
        return twin

    def end(self, ending):
        """Ends the episode. A loss overrides any other ending."""
        if self.ending != "lost":
            self.ending = ending
