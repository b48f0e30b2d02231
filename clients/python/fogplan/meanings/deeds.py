"""Says what one step did, in every way that a clause of the mission language can."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from fogplan.expectation import primitive_of
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DROP, TOGGLE
from fogplan_core.world.tables import DOORWAY, WALKABLE
from fogplan_core.world.tiles import KIND_NAMES, NOTHING, Tile

# In the order of preference, where several clauses explain the same wins.
PUT, PUT_DOWN, PICK_UP, OPEN, TOGGLE_IT, STEP_ON, FACE = VERBS = (
    "put a {} next to a {}",
    "put down a {}",
    "pick up a {}",
    "open a {}",
    "toggle a {}",
    "step on a {}",
    "face a {}",
)
_UNNAMED = "unseen", "empty", "wall"


class Deed(NamedTuple):
    """A verb with its tiles, or with classes of tiles."""

    verb: str  # one of VERBS
    things: tuple[Tile, ...]

    def __str__(self) -> str:
        return self.verb.format(*self.things)


def deeds_of(before: Belief, action: int, after: Belief) -> list[Deed]:
    """What the action did, as far as the two beliefs show."""
    return [
        deed
        for deed in _deeds(before, action, after)
        if all(each.kind not in _UNNAMED for each in deed.things)
    ]


def _deeds(before: Belief, action: int, after: Belief) -> Iterator[Deed]:
    compiled_world, primitive = compiled_world_of(after), primitive_of(before, action)
    tiles, (x, y) = compiled_world.legend.tiles, before.pose.front
    was, now = before.chart.at(x, y), after.chart.at(x, y)
    if primitive == DROP and after.hand == NOTHING != before.hand:
        yield Deed(PUT_DOWN, (tiles[before.hand],))
        for heading in range(4):
            neighbour = after.chart.at(x + AHEAD_X[heading], y + AHEAD_Y[heading])
            yield Deed(PUT, (tiles[before.hand], tiles[neighbour]))
    if after.hand != before.hand:
        yield Deed(PICK_UP, (tiles[after.hand],))
    if primitive == TOGGLE:
        yield Deed(TOGGLE_IT, (tiles[was],))
        if compiled_world.traits[was] & DOORWAY and compiled_world.traits[now] & WALKABLE:
            yield Deed(OPEN, (tiles[was],))
    if after.pose[:2] != before.pose[:2]:
        yield Deed(STEP_ON, (tiles[before.chart.at(*after.pose[:2]) or after.chart.at(*after.pose[:2])],))
    if after.pose != before.pose:
        yield Deed(FACE, (tiles[after.chart.at(*after.pose.front)],))


def generalisations(deed: Deed) -> list[Deed]:
    """The deed with each choice of a class for each of its tiles."""
    return [Deed(deed.verb, things) for things in product(*map(_classes, deed.things))]


def _classes(tile: Tile) -> list[Tile]:
    """A tile's classes that a mission can name. Of MiniGrid's states, that is only "locked"."""
    state = tile.state or "state0" if tile.kind not in KIND_NAMES else "locked" * (tile.state == "locked")
    return [Tile(tile.kind, *parts) for parts in product({tile.colour, ""}, {state, ""})]
