"""Lists the clauses of the mission language that one step met."""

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
_UNNAMED = "unseen", "empty", "wall"  # no learned clause is about these


class SimpleClause(NamedTuple):
    """A clause without a count or a location: a verb, and a tile or a class of tiles for each object."""

    verb: str  # one of VERBS
    things: tuple[Tile, ...]

    def __str__(self) -> str:
        return self.verb.format(*self.things)


def clauses_met(before: Belief, action: int, after: Belief) -> list[SimpleClause]:
    """The most specific clauses that the action met, judged by the beliefs before and after it."""
    return [
        clause
        for clause in _clauses_met(before, action, after)
        if all(each.kind not in _UNNAMED for each in clause.things)
    ]


def _clauses_met(before: Belief, action: int, after: Belief) -> Iterator[SimpleClause]:
    compiled_world, primitive = compiled_world_of(after), primitive_of(before, action)
    tiles, (x, y) = compiled_world.legend.tiles, before.pose.front
    was, now = before.chart.at(x, y), after.chart.at(x, y)
    if primitive == DROP and after.hand == NOTHING != before.hand:
        yield SimpleClause(PUT_DOWN, (tiles[before.hand],))
        for heading in range(4):
            neighbour = after.chart.at(x + AHEAD_X[heading], y + AHEAD_Y[heading])
            yield SimpleClause(PUT, (tiles[before.hand], tiles[neighbour]))
    if after.hand != before.hand:
        yield SimpleClause(PICK_UP, (tiles[after.hand],))
    if primitive == TOGGLE:
        yield SimpleClause(TOGGLE_IT, (tiles[was],))
        if compiled_world.traits[was] & DOORWAY and compiled_world.traits[now] & WALKABLE:
            yield SimpleClause(OPEN, (tiles[was],))
    if after.pose[:2] != before.pose[:2]:
        yield SimpleClause(
            STEP_ON, (tiles[before.chart.at(*after.pose[:2]) or after.chart.at(*after.pose[:2])],)
        )
    if after.pose != before.pose:
        yield SimpleClause(FACE, (tiles[after.chart.at(*after.pose.front)],))


def generalisations(clause: SimpleClause) -> list[SimpleClause]:
    """The clause itself, and each one that omits some of its tiles' colours or states."""
    return [SimpleClause(clause.verb, things) for things in product(*map(_classes, clause.things))]


def _classes(tile: Tile) -> list[Tile]:
    """The tile with and without its colour and its state. Of a door's states, only "locked" is kept."""
    is_own_type = tile.kind not in KIND_NAMES
    state = (tile.state or "state0") if is_own_type else "locked" * (tile.state == "locked")
    return [Tile(tile.kind, *parts) for parts in product({tile.colour, ""}, {state, ""})]
