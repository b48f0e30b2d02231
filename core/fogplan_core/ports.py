"""The two ports through which the planner knows the ranker and the monitor."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Belief, Pose
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.ledger import Divergence, Ledger
from fogplan_core.observation import View

# Columns of a candidate: the pose to look from, what to do there, the steps it is expected to take,
# and the cells it may reveal (at least 1).
X, Y, HEADING, KIND, DISTANCE, GAIN = range(6)
CANDIDATE_COLUMNS = 6
# Kinds of candidate.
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


class CheckQuery(NamedTuple):
    belief: Belief  # as it stood before the action
    action: int | None  # None if nobody knows, as after an abstention
    view: View  # after the action


class Verdict(NamedTuple):
    pose: (
        Pose | None
    )  # in the frame of the belief's chart; None when the view fits nowhere, or several places
    action: int  # the action that really took effect; DONE stands for none
    ledger: Ledger
    divergences: tuple[Divergence, ...] = ()
    # Set when a lost agent is found: add it to the chart's coordinates to get the shelved chart's.
    shift: tuple[int, int] | None = None
    # Set when the cells seen from this step on were merged from a wrong pose, and must be forgotten.
    forget_since: int | None = None


class Monitor(Protocol):
    def check(self, queries: Sequence[CheckQuery], deadline: Deadline = NO_DEADLINE) -> list[Verdict]:
        """Say, for each query in order, what the action really did and where the agent is.

        Raises Unavailable, and the step then fails: none goes unchecked.
        """
