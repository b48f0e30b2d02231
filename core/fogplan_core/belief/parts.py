"""The parts of a `Belief`: the pose, the map, the plan and the watchdog's counters."""

from enum import IntEnum
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.schema import (
    CUSTOM,
    TILES,
    Action,
    AnyTile,
    Bounds,
    Cell,
    Coordinate,
    Count,
    Heading,
    Length,
    NoneAs,
    PartNames,
    ProtoName,
    RecordName,
    SeenTile,
)
from fogplan_core.goal.purpose import Purpose
from fogplan_core.limits import (
    MAX_AMOUNT,
    MAX_COORDINATE,
    MAX_DELAY,
    MAX_FOLLOWED,
    MAX_POSE_HISTORY,
    MAX_RECORDS,
    MAX_RULES,
    MAX_STEP,
)
from fogplan_core.record import Byte
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, NO_ACTION
from fogplan_core.world.entities import ANY_HEADING
from fogplan_core.world.tables import MEET
from fogplan_core.world.tiles import NOTHING, UNSEEN, Tiles

NEVER = -1  # in place of a step
PROBABILITY_SCALE = 10_000
OUT_OF_REACH = 8  # added to a `TriedEvent.event` that the search found no way to cause
MAKE = MEET + 1  # in place of such an event: to make the tile, in order to experiment on it
_EVENTS = Bounds(0, OUT_OF_REACH + MAKE, excluded=tuple(range(MEET + 1, OUT_OF_REACH)))
# Half the range of a coordinate, so that every cell of a map, and its neighbours, stays within that.
_CORNERS = Bounds(-MAX_COORDINATE // 2, MAX_COORDINATE // 2)
_Suspect: TypeAlias = Annotated[tuple[Coordinate, Coordinate, Action], PartNames(("x", "y", "action"))]


class Pose(NamedTuple):
    x: Coordinate
    y: Coordinate
    heading: Heading

    @property
    def front(self) -> tuple[int, int]:
        return self.x + AHEAD_X[self.heading], self.y + AHEAD_Y[self.heading]


class Provenance(NamedTuple):
    """A cell, and an object that is identified by its origin: the cell where it was first seen."""

    x: Coordinate
    y: Coordinate
    origin_x: Coordinate
    origin_y: Coordinate


class TriedEvent(NamedTuple):
    """An event that the agent has caused, so that it need not experiment with it again."""

    event: Annotated[Byte, _EVENTS]
    tile: Annotated[Byte, TILES]
    other: Annotated[Byte, TILES]  # what was in hand, or lay beside the tile
    sides: Annotated[Byte, Bounds(0, 15)]  # a bit for each heading in which it was tried
    step: Annotated[int, Bounds(NEVER, MAX_STEP, past_step=0)]  # the last time; NEVER in an earlier episode


class EntityPosition(NamedTuple):
    """A cell on which an entity may be. One entity's rows are adjacent, and one in view has only one."""

    x: Coordinate
    y: Coordinate
    tile: SeenTile
    headings: Annotated[int, Bounds(1, ANY_HEADING)]  # a bit for each that it may have there
    entity: Count  # the same in all its rows
    probability: Annotated[int, Bounds(1, PROBABILITY_SCALE)]
    is_on_map: bool  # the map shows the entity here


class Creature(NamedTuple):
    """An entity as the hierarchical planner tracks it: on the cell where it was last seen."""

    x: Coordinate
    y: Coordinate
    tile: SeenTile
    ground: SeenTile  # what it stands on; empty if that has not been seen
    health: Annotated[int, Bounds(0, MAX_AMOUNT)]
    reload: Annotated[int, Bounds(0, MAX_DELAY)]  # steps until it can attack
    heading: Heading  # of a missile
    unseen_for: Count  # steps


class PendingTimer(NamedTuple):
    """A delayed effect, or a change that will be undone. The fields are those of `timers.Timer`."""

    steps: Annotated[int, Bounds(1, MAX_DELAY)]
    x: Coordinate
    y: Coordinate
    rule: Annotated[int, Bounds(0, 4 * MAX_RULES)]
    side: Heading
    tile: SeenTile
    changed_to: SeenTile


class BeliefMap(NamedTuple):
    """The map. Cell (x, y) is at [x - left, y - top]; the outermost ring is always UNSEEN."""

    tiles: Annotated[Tiles, CUSTOM]
    seen_at: Annotated[NDArray[np.int32], CUSTOM]  # the step that last showed each cell, or NEVER
    left: Annotated[int, _CORNERS]
    top: Annotated[int, _CORNERS]
    # Where the agent has put objects down.
    moved: Annotated[tuple[Provenance, ...], Length(MAX_RECORDS, kept=MAX_FOLLOWED)] = ()
    # Locks, each with the origin of a tool that did not open it.
    tried_keys: Annotated[tuple[Provenance, ...], Length(MAX_RECORDS, kept=MAX_FOLLOWED)] = ()
    # The cells of the objects already counted towards a clause such as "open three doors".
    handled: Annotated[tuple[Cell, ...], CUSTOM] = ()

    def at(self, x: int, y: int) -> int:
        """The tile on (x, y); UNSEEN beyond the arrays."""
        i, j = x - self.left, y - self.top
        width, height = self.tiles.shape
        return self.tiles.item(i, j) if 0 <= i < width and 0 <= j < height else UNSEEN

    def with_tile(self, x: int, y: int, tile: int, step: int) -> "BeliefMap":
        """A copy in which (x, y) holds a tile that was seen at a step. It grows as needed."""
        (width, height), i, j = self.tiles.shape, x - self.left, y - self.top
        margins = (max(1 - i, 0), max(i + 2 - width, 0)), (max(1 - j, 0), max(j + 2 - height, 0))
        tiles, seen_at = np.pad(self.tiles, margins), np.pad(self.seen_at, margins, constant_values=NEVER)
        left, top = self.left - margins[0][0], self.top - margins[1][0]
        tiles[x - left, y - top], seen_at[x - left, y - top] = tile, step
        return self._replace(tiles=tiles, seen_at=seen_at, left=left, top=top)

    @classmethod
    def blank(cls, x: int = 0, y: int = 0) -> "BeliefMap":
        """The smallest valid map for an agent on (x, y)."""
        tiles = np.zeros((3, 3), np.uint8)
        tiles[1, 1] = NOTHING
        return cls(tiles, np.full((3, 3), NEVER, np.int32), x - 1, y - 1)


class Subgoal(NamedTuple):
    """A plan's purpose, and the tile and cell on which it ends."""

    purpose: Purpose = Purpose.NONE
    tile: AnyTile = UNSEEN
    x: Coordinate = 0
    y: Coordinate = 0


class Plan(NamedTuple):
    """The cached plan."""

    # The primitive actions still to take, one a byte. The first is the one last advised.
    actions: Annotated[bytes, CUSTOM] = b""
    subgoal: Annotated[Subgoal, RecordName("")] = Subgoal()
    end: Pose = Pose(0, 0, 0)  # after the last action
    failed_budget: Count = 0  # if the search ran out of nodes, the budget that was too small
    # Bits of the permits that it needs, and that the world's risks had withheld. After an abstention, it is
    # not 0 if a plan was passed over for the risk `blind-choice`.
    risked: Count = 0
    # The probability of losing the episode when it was made, in parts of PROBABILITY_SCALE.
    risk: Annotated[int, Bounds(0, PROBABILITY_SCALE)] = 0


class WatchdogState(NamedTuple):
    """The counters that detect a loop. Progress is to know more cells, or meet more clauses, than before."""

    cells: Count = 0  # the most cells known so far
    clauses: Count = 0  # the best score so far for clauses met, objects counted and experiments made
    replans: Count = 0  # since the last progress
    # For the latest of those replans, the pose and the hand as one number.
    pose_history: Annotated[
        tuple[Count, ...], Length(MAX_RECORDS, kept=MAX_POSE_HISTORY), ProtoName("stands")
    ] = ()
    # The last pickup, drop or toggle since then, which is taken to have failed if the agent loops.
    suspect: Annotated[_Suspect | None, NoneAs("action", NO_ACTION)] = None
    stalled: bool = False  # the agent has given up until something new happens


class Boundary(IntEnum):
    """Whether the next observation begins another episode, when the caller could not say."""

    NO = 0
    MAYBE = 1
    SURELY = 2
