"""Follows the tiles that move by themselves, and fits the way in which each type moves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from fogplan_core.belief.examples import NO_EFFECT, Cause, Event, Example
from fogplan_core.world.rows import Movement
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn import prior
from fogplan_monitor.learn.step import EMPTY, Cell, Occurrence, Step, neighbour

_STAYS = 4  # beside the four headings
_MOST_RESTS = 4  # consecutive stays that are evidence of not moving; after those, it may be enclosed
_MISREAD = 0.02  # the probability of a move that its pattern does not allow
_SPEEDS = [percent / 100 for percent in (100, *range(90, 0, -5))]
_PATTERNS: tuple[Movement | bool, ...] = True, "random", "patrol", "chase", "flee"


class Move(NamedTuple):
    """One step of an entity, with what its choice may have depended on. Each set holds headings."""

    taken: int
    free: frozenset[int]
    nearer: frozenset[int]  # to the agent
    last: int | None  # the heading of its last move, if that was seen


class EntityWatch:
    """The entities of one episode."""

    def __init__(self) -> None:
        self.moves = defaultdict[str, Counter[Move]](Counter)  # by type
        self._places: dict[Cell, Tile] = {}  # in the last view
        self._headings: dict[Cell, int] = {}
        self._last_seen: dict[Tile, tuple[int, list[Cell]]] = {}
        self._earlier: dict[Tile, tuple[int, list[Cell]]] = {}
        self._rests: dict[Cell, int] = {}  # the steps for which each entity has been seen to stay

    def watch(self, step: Step, shown: dict[Cell, Tile], time: int) -> None:
        """Record each move that can be told for sure, from the last view to this one."""
        places, headings = {cell: tile for cell, tile in shown.items() if tile in step.moving_tiles}, {}
        self._rests = {
            cell: self._rests.get(cell, 0) + 1
            for cell, tile in places.items()
            if self._places.get(cell) == tile
        }
        for cell, tile in self._places.items() if step.end else ():
            reach = [neighbour(cell, heading) for heading in range(4)] + [cell]
            found = [index for index, each in enumerate(reach) if places.get(each) == tile]
            is_alone = all(other == cell or _distance(other, cell) > 2 for other in self._places)
            if len(found) != 1 or not is_alone or not step.end:
                continue
            (taken,), agent = found, step.end[:2]
            if (heading := self._headings.get(cell) if taken == _STAYS else taken) is not None:
                headings[reach[taken]] = heading
            if all(step.before(each).kind for each in reach) and _distance(cell, agent) > 1:
                free = frozenset(way for way in range(4) if step.before(reach[way]) in (EMPTY, tile))
                nearer = frozenset(
                    way for way in range(4) if _distance(reach[way], agent) < _distance(cell, agent)
                )
                self.moves[tile.kind][Move(taken, free, nearer, self._headings.get(cell))] += 1
        self._places, self._headings, self._earlier = places, headings, self._last_seen
        seen = {tile: (time, [cell for cell in places if places[cell] == tile]) for tile in places.values()}
        self._last_seen = self._last_seen | seen

    def rest_examples(self) -> Iterator[Example]:
        """An example for each type of which one has stayed where it was, in the last step."""
        tiles = {self._places[cell] for cell, steps in self._rests.items() if steps <= _MOST_RESTS}
        return (Example((Cause(Event("move", tile), "moves", (NO_EFFECT,)),)) for tile in sorted(tiles))

    def contacts(self, step: Step, time: int) -> list[Occurrence]:
        """An entry for each type of entity that may have reached the agent in the last step.

        It has the cell ahead if the agent may have stepped at a tile there unseen.
        """
        here = (step.end or step.start)[:2]
        is_unclear = step.end is None or (step.is_idle and step.before(step.front) != EMPTY)
        ahead = step.front if is_unclear else None
        return [
            Occurrence(Event("enter", tile, step.held), time, ahead)
            for tile, (seen_at, cells) in self._earlier.items()
            if any(_distance(cell, here) <= time - seen_at for cell in cells)
        ]


def fit_movement(moves: Iterable[tuple[Move, int]]) -> tuple[Movement | bool, float | None]:
    """The traits `moves` and `speed` with the best score, for some moves and their counts."""
    counted = list(moves)

    def score(choice: tuple[Movement | bool, float]) -> float:
        cost = prior.RULE * (choice[0] is not True) + prior.CHANCE * (choice[1] < 1)
        return sum(count * math.log(_MISREAD + _probability(move, *choice)) for move, count in counted) - cost

    pattern, speed = max(((pattern, speed) for pattern in _PATTERNS for speed in _SPEEDS), key=score)
    return pattern, None if speed == 1 else speed


def _probability(move: Move, pattern: Movement | bool, speed: float) -> float:
    """The probability of a move, as `fogplan_core.world.entities` draws it."""
    if pattern == "patrol" and move.last is None:
        return fmean(_probability(move._replace(last=heading), pattern, speed) for heading in range(4))
    ways = move.free
    if pattern is True:
        ways |= {_STAYS}
    elif pattern in ("chase", "flee"):
        ways = ways & move.nearer if pattern == "chase" else ways - move.nearer
    elif pattern == "patrol" and move.last is not None:
        ways &= {move.last} if move.last in ways else {move.last ^ 2}
    ways = ways or frozenset([_STAYS])
    return speed * (move.taken in ways) / len(ways) + (1 - speed) * (move.taken == _STAYS)


def _distance(one: Cell, other: Cell) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])
