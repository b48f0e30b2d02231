"""The whole state of an episode. Values are never changed in place: each step makes a new belief.

Coordinates follow MiniGrid's axes (x east, y south) with the start cell at (0, 0).
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.goal import Goal
from fogplan_core.ledger import Ledger
from fogplan_core.tiles import UNSEEN, Tiles

NEVER = -1

# Bits of `Belief.signs`: what the episode has shown so far about the kind of world it is in.
SAW_OCCLUSION = 1  # a frame held a hidden cell
SAW_DOOR = 2
SAW_LOCK_OR_OBJECT = 4
SAW_BALL_AT_REST = 8
SURVIVED_LIFT = 16  # lifted something that the goal does not ask for
SURVIVED_TOGGLE = 32  # toggled a door that the goal does not ask for
LOOKED_AGAIN = 64  # the last look round before giving up has begun
OWES_DONE = 128  # a clause was just met, in a level that wants `done` after each
SAW_BALL_AGAIN = 256  # where it was last seen, which once may be chance; twice is SAW_BALL_AT_REST
LOOKED_AT_WALLS = 512  # that look round takes in the walls too
ALL_SIGNS = 1023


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
    """The lock on (x, y) stayed locked for the key that came from (origin_x, origin_y)."""

    x: int
    y: int
    origin_x: int
    origin_y: int


class Chart(NamedTuple):
    """The map. Cell (x, y) is at [x - left, y - top]; the outermost ring is always UNSEEN.

    Both arrays are [width, height], C-ordered and writable (kernels are compiled for that alone).
    """

    tiles: Tiles
    seen_at: NDArray[np.int32]  # the step that last showed each cell, or NEVER
    left: int
    top: int
    moved: tuple[Moved, ...] = ()
    tried_keys: tuple[TriedKey, ...] = ()

    def at(self, x: int, y: int) -> int:
        """The tile on (x, y); UNSEEN beyond the arrays."""
        i, j = x - self.left, y - self.top
        width, height = self.tiles.shape
        return self.tiles.item(i, j) if 0 <= i < width and 0 <= j < height else UNSEEN


class Purpose(IntEnum):
    """What a plan is for."""

    NONE = 0
    REACH = 1
    FACE = 2
    HOLD = 3
    OPEN = 4
    PLACE = 5
    EXPLORE = 6
    OPEN_TO_LOOK = 7  # a door or a box, for what is behind or in it
    TRY_KEY = 8
    LOOK_AGAIN = 9
    WAIT = 10
    CONFIRM = 11
    GIVE_UP = 12


class Subgoal(NamedTuple):
    """A plan's purpose, and the tile and cell on which it ends."""

    purpose: Purpose = Purpose.NONE
    tile: int = UNSEEN
    x: int = 0
    y: int = 0


class Plan(NamedTuple):
    """The actions still to take, one a byte. The first is the one last advised."""

    actions: bytes = b""
    subgoal: Subgoal = Subgoal()
    end: Pose = Pose(0, 0, 0)
    failed_budget: int = 0  # after giving up for want of nodes: how many were too few


class Headway(NamedTuple):
    """What the watchdog remembers. The agent advances when it knows more cells or clauses than ever."""

    cells: int = 0
    clauses: int = 0
    replans: int = 0  # since the last advance
    stands: tuple[int, ...] = ()  # of the latest of those: the pose and the hand, packed
    suspect: tuple[int, int, int] | None = None  # the last pickup, drop or toggle since: x, y, action
    stalled: bool = False


class Boundary(IntEnum):
    """Whether the next observation begins another episode, when the caller could not say."""

    NO = 0
    MAYBE = 1
    SURELY = 2


class Belief(NamedTuple):
    chart: Chart
    pose: Pose  # always inside the chart's outer ring
    hand: int  # a portable tile, an OBSTACLE (a type of the user's own), or NOTHING
    hand_origin: tuple[int, int]
    step: int  # 0 for an episode's first observation
    start_heading: int
    sight: int  # the side of the agent's view: odd, at least 3
    mission: str  # the text that `goal` was compiled from; empty if the caller sent the goal itself
    goal: Goal
    progress: int  # a bit for each clause that is met
    signs: int
    changed_at: int  # the last step that showed an object or goal moved by someone else, or 0
    stale_before: int  # cells last seen before this step count as fog again
    destroyed: int  # the last box opened that the goal needed, or UNSEEN
    plan: Plan  # no actions after an abstention
    ledger: Ledger
    # While the agent is lost: the map anchored at the start. `chart` then has a frame of its own.
    shelved: Chart | None
    referent: tuple[int, int] = (0, 0)  # the origin of the thing that met the last clause
    dones: int = 0  # times that `done` was said to the goal's subject, and ended nothing
    boundary: Boundary = Boundary.NO
    headway: Headway = Headway()

    @property
    def advised(self) -> int | None:
        """The action last advised, which is taken to have run unless the caller says otherwise."""
        return self.plan.actions[0] if self.plan.actions else None

    def __str__(self) -> str:
        from fogplan_core.drawing import draw_belief  # which imports this module

        return draw_belief(self)

    def with_plan(self, plan: Plan) -> "Belief":
        """`_replace(plan=plan)`, at a third of the cost: every step does it."""
        return tuple.__new__(Belief, (*self[:_PLAN], plan, *self[_PLAN + 1 :]))


_PLAN = Belief._fields.index("plan")
