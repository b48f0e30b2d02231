"""The belief: the whole state of an episode, as an immutable value.

Each field is declared once, here or in `ledger.py`, with the annotations of `schema.py`.
Coordinates follow MiniGrid's axes (x east, y south) with the start cell at (0, 0).
"""

from enum import IntEnum
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.purpose import Purpose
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
    HighBits,
    Length,
    NoneAs,
    PartNames,
    ProtoName,
    RecordName,
    SeenTile,
)
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT, PASSAGE
from fogplan_core.limits import (
    MAX_COORDINATE,
    MAX_COUNT,
    MAX_COUNTER,
    MAX_FOLLOWED,
    MAX_POSE_HISTORY,
    MAX_RECORDS,
    MAX_STEP,
    MAX_TESTS,
    MAX_VIEW_SIDE,
)
from fogplan_core.record import Byte
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, NO_ACTION
from fogplan_core.world.grid import HANDLED
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tables import MEET
from fogplan_core.world.tiles import NOTHING, UNSEEN, Tile, Tiles

NEVER = -1  # in place of a step
OUT_OF_REACH = 8  # added to a `TriedEvent.event` that the search found no way to cause
_EVENTS = Bounds(0, OUT_OF_REACH + MEET, excluded=tuple(range(MEET + 1, OUT_OF_REACH)))
# Half the range of a coordinate, so that every cell of a map, and its neighbours, stays within that.
_CORNERS = Bounds(-MAX_COORDINATE // 2, MAX_COORDINATE // 2)
_SIGHTS = Bounds(3, MAX_VIEW_SIDE, excluded=tuple(range(4, MAX_VIEW_SIDE, 2)))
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
    risked: Count = 0  # bits of the permits that it needs, and that the world's risks had withheld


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


class Belief(NamedTuple):
    """All that the agent knows of an episode. The services keep no other state."""

    chart: Annotated[BeliefMap, RecordName("")] = BeliefMap.blank()
    pose: Annotated[Pose, RecordName(""), ProtoName("")] = Pose(0, 0, 0)  # inside the map's outer ring
    hand: SeenTile = NOTHING
    hand_origin: Cell = (0, 0)  # where the object in hand was first seen
    step: Count = 0  # 0 for an episode's first observation
    start_heading: Heading = 0  # what "on your left" refers to
    sight: Annotated[int, _SIGHTS] = 7  # the side of the agent's view, which is odd
    mission: Annotated[str, CUSTOM] = ""  # the text that `goal` stands for; empty if the caller sent a goal
    goal: Annotated[Goal, CUSTOM] = Goal()
    progress: Annotated[int, Bounds(0, CLAUSE_BITS)] = 0  # a bit for each clause that is met
    episode_flags: Annotated[int, Bounds(0, ALL_EPISODE_FLAGS), ProtoName("signs")] = 0
    # The last step that showed an object or a goal square moved by something other than the agent, or 0.
    changed_at: Annotated[int, Bounds(0, MAX_STEP, past_step=0)] = 0
    # Cells last seen before this step are explored again, as if they were unseen.
    stale_before: Annotated[int, Bounds(0, MAX_STEP + 1, past_step=1)] = 0
    destroyed: AnyTile = UNSEEN  # the last box that the goal needed and that was opened
    plan: Annotated[Plan, RecordName("plan_header")] = Plan()  # it has no actions after an abstention
    ledger: Annotated[Ledger, CUSTOM] = Ledger()
    # While the agent is lost: the map anchored at the start. `chart` then has a frame of its own.
    shelved: Annotated[BeliefMap | None, CUSTOM] = None
    referent: Cell = (0, 0)  # the origin of the object that met the last clause, which "it" refers to
    # Times that the agent took `done` in front of the goal's subject, and the episode went on.
    done_count: Annotated[Count, ProtoName("dones")] = 0
    boundary: Boundary = Boundary.NO
    watchdog: Annotated[WatchdogState, ProtoName("headway")] = WatchdogState()
    # Progress within a clause: one plus the heading in which a passage was entered, then objects counted.
    clause_progress: Annotated[
        int,
        Bounds(0, (MAX_COUNT + 1 << COUNT_SHIFT - PASSAGE) - 1),
        HighBits("progress", PASSAGE),
        ProtoName("underway"),
    ] = 0
    # The object in hand has been counted, like those in `chart.handled`.
    hand_handled: Annotated[bool, HighBits("hand", HANDLED.bit_length() - 1)] = False
    counter: Annotated[int, Bounds(0, MAX_COUNTER), ProtoName("tally")] = 0  # what the world's rules add to
    tests: Annotated[tuple[TriedEvent, ...], Length(MAX_TESTS)] = ()  # the experiments made so far
    tested: Count = 0  # steps of this episode that made a new experiment
    palette: Annotated[tuple[Tile, ...], CUSTOM] = ()  # the tiles that MiniGrid lacks, numbered from STOCK
    world: Annotated[World, CUSTOM] = USUAL_WORLD  # as declared; the ledger has what was learned

    @property
    def advised(self) -> int | None:
        """The primitive last advised, which is taken to have run unless the caller says otherwise."""
        return self.plan.actions[0] if self.plan.actions else None

    def __str__(self) -> str:
        from fogplan_core.belief.drawing import draw_belief  # which imports this module

        return draw_belief(self)
