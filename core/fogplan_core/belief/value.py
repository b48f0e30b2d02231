"""The whole state of an episode, as a value that never changes.

Coordinates follow MiniGrid's axes (x east, y south) with the start cell at (0, 0).
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.purpose import Purpose
from fogplan_core.goal.algebra import Goal
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import NOTHING, UNSEEN, Tile, Tiles

NEVER = -1


class Pose(NamedTuple):
    x: int
    y: int
    heading: int

    @property
    def front(self) -> tuple[int, int]:
        return self.x + AHEAD_X[self.heading], self.y + AHEAD_Y[self.heading]


class Moved(NamedTuple):
    """The object on (x, y) was first seen on (origin_x, origin_y), which is its identity."""

    x: int
    y: int
    origin_x: int
    origin_y: int


class TriedKey(NamedTuple):
    """The lock on (x, y) stayed locked for the tool that came from (origin_x, origin_y)."""

    x: int
    y: int
    origin_x: int
    origin_y: int


class TriedEvent(NamedTuple):
    """An event that has been caused, with what was in hand or lay beside."""

    event: int
    tile: int
    other: int
    sides: int  # a bit for each heading
    step: int  # the last time; NEVER if that was in an earlier episode


class BeliefMap(NamedTuple):
    """The map. Cell (x, y) is at [x - left, y - top]; the outermost ring is always UNSEEN."""

    tiles: Tiles
    seen_at: NDArray[np.int32]  # the step that last showed each cell, or NEVER
    left: int
    top: int
    moved: tuple[Moved, ...] = ()
    tried_keys: tuple[TriedKey, ...] = ()
    handled: tuple[tuple[int, int], ...] = ()  # things that have met the clause that counts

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
        """The least chart that an agent on (x, y) can have."""
        tiles = np.zeros((3, 3), np.uint8)
        tiles[1, 1] = NOTHING
        return cls(tiles, np.full((3, 3), NEVER, np.int32), x - 1, y - 1)


class Subgoal(NamedTuple):
    """A plan's purpose, and the tile and cell on which it ends."""

    purpose: Purpose = Purpose.NONE
    tile: int = UNSEEN
    x: int = 0
    y: int = 0


class Plan(NamedTuple):
    """The primitive actions still to take, one a byte. The first is the one last advised."""

    actions: bytes = b""
    subgoal: Subgoal = Subgoal()
    end: Pose = Pose(0, 0, 0)
    failed_budget: int = 0  # after giving up for want of nodes: how many were too few
    risked: int = 0  # the permits that it needed and risks had withheld


class WatchdogState(NamedTuple):
    """What the watchdog remembers. The agent advances when it knows more cells or clauses than ever."""

    cells: int = 0
    clauses: int = 0
    replans: int = 0  # since the last advance
    pose_history: tuple[int, ...] = ()  # of the latest of those: the pose and the hand, packed
    suspect: tuple[int, int, int] | None = None  # the last pickup, drop or toggle since: x, y, action
    stalled: bool = False


class Boundary(IntEnum):
    """Whether the next observation begins another episode, when the caller could not say."""

    NO = 0
    MAYBE = 1
    SURELY = 2


class Belief(NamedTuple):
    chart: BeliefMap = BeliefMap.blank()
    pose: Pose = Pose(0, 0, 0)  # always inside the chart's outer ring
    hand: int = NOTHING
    hand_origin: tuple[int, int] = (0, 0)
    step: int = 0  # 0 for an episode's first observation
    start_heading: int = 0
    sight: int = 7  # the side of the agent's view: odd, at least 3
    mission: str = ""  # the text that `goal` stands for; empty if the caller sent the goal itself
    goal: Goal = Goal()
    progress: int = 0  # a bit for each clause that is met
    episode_flags: int = 0
    changed_at: int = 0  # the last step that showed an object or goal moved by someone else, or 0
    stale_before: int = 0  # cells last seen before this step count as fog again
    destroyed: int = UNSEEN  # the last box opened that the goal needed
    plan: Plan = Plan()  # no actions after an abstention
    ledger: Ledger = Ledger()
    # While the agent is lost: the map anchored at the start. `chart` then has a frame of its own.
    shelved: BeliefMap | None = None
    referent: tuple[int, int] = (0, 0)  # the origin of the thing that met the last clause
    done_count: int = 0  # times that `done` was said to the goal's subject, and ended nothing
    boundary: Boundary = Boundary.NO
    watchdog: WatchdogState = WatchdogState()
    clause_progress: int = 0  # the part of a clause that is done: a passage entered, or things counted
    hand_handled: bool = False
    counter: int = 0  # what the world's rules have added up
    tests: tuple[TriedEvent, ...] = ()
    tested: int = 0  # steps of this episode that tried something new
    palette: tuple[Tile, ...] = ()  # the tiles from STOCK on
    world: World = USUAL_WORLD  # as declared; the ledger has what was learned

    @property
    def advised(self) -> int | None:
        """The primitive last advised, which is taken to have run unless the caller says otherwise."""
        return self.plan.actions[0] if self.plan.actions else None

    def __str__(self) -> str:
        from fogplan_core.belief.drawing import draw_belief  # which imports this module

        return draw_belief(self)
