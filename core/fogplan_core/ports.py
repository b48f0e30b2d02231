"""The two interfaces, or ports, through which the planner calls the ranker and the monitor."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.ledger import Divergence, Ledger
from fogplan_core.belief.parts import Pose
from fogplan_core.belief.value import Belief
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.slot import MAX_RANKED_CANDIDATES
from fogplan_core.prediction import Prediction

# Columns of a candidate: the pose to look from, what to do there, the steps it is expected to take,
# and the cells it may reveal (at least 1).
X, Y, HEADING, KIND, DISTANCE, GAIN = range(6)
CANDIDATE_COLUMNS = 6
# Kinds of candidate: just look, clear what blocks the view ahead, or open the container ahead.
LOOK, OPEN_DOOR_AHEAD, OPEN_BOX_AHEAD = range(3)

Candidates: TypeAlias = NDArray[np.int32]
Scores: TypeAlias = NDArray[np.float32]


class RankQuery(NamedTuple):
    belief: Belief
    candidates: Candidates  # [N, CANDIDATE_COLUMNS], nearest first; each pose is inside the chart's ring


class Ranking(NamedTuple):
    scores: list[Scores]  # for each query, one score a candidate
    version: str


class Ranker(Protocol):
    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        """Score each query's candidates, in order; higher is better, and a tie goes to the first.

        Raises RankerUnavailable, on which the planner falls back to the frontier score.
        """


@runtime_checkable
class SlotRanker(Protocol):
    """A ranker that reads a batch in place, so that no `Belief` has to be built for it."""

    def rank(self, batch: Batch, deadline: Deadline) -> str:
        """Fill the `scores` of each slot that waits in RANK, and return the version. Raises as `score`."""


@runtime_checkable
class Predictor(Protocol):
    """A ranker that can show what it expects in the unseen cells, for `Options.explain`."""

    def predict(self, batch: Batch, index: int, deadline: Deadline) -> Prediction | None:
        """None if the model makes no prediction for this world, or its server does not answer."""


def candidates_of(batch: Batch, index: int) -> Candidates:
    """A copy of the slot's candidates."""
    slot = batch.slots[index]
    rows = np.ndarray((MAX_RANKED_CANDIDATES, CANDIDATE_COLUMNS), np.int32, slot.candidates)  # type: ignore[arg-type]
    return rows[: slot.candidate_count].copy()


def scores_of(batch: Batch, index: int) -> Scores:
    """The slot's scores, as a writable view of its memory."""
    return np.ndarray(batch.slots[index].candidate_count, np.float32, batch.slots[index].scores)  # type: ignore[arg-type]


class Verdict(NamedTuple):
    """What the monitor found when a step did not go as predicted."""

    # In the frame of the belief's map. None if the view fits nowhere, or in several places.
    pose: Pose | None
    action: int  # the primitive that really took effect; DONE stands for none
    ledger: Ledger
    divergences: tuple[Divergence, ...] = ()
    # Set when a lost agent is found: add it to the chart's coordinates to get the shelved chart's.
    shift: tuple[int, int] | None = None
    # Set when the cells seen from this step on were merged from a wrong pose, and must be forgotten.
    forget_since: int | None = None
    hand: int | None = None  # what a hand that the view hides must have held before the action
    ground: int | None = None  # the unseen tile that a jump landed on, or that lay behind the tile acted on


class Monitor(Protocol):
    def check(self, batch: Batch, deadline: Deadline = NO_DEADLINE) -> dict[int, Verdict]:
        """Say what the action of each slot that waits in SCREEN really did, and where the agent is.

        A step that went as predicted and taught nothing gets its `move` filled in and becomes CHECKED.
        The others are left in DIAGNOSE, and have a verdict under their index. Raises Unavailable, which
        fails the call, so that no step goes unchecked.
        """
