"""One planning step as its callers see it, in process or over the wire."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from fogplan_core.belief import Belief, Subgoal
from fogplan_core.belief.ledger import Divergence
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import GOES_ON, INPUT
from fogplan_core.observation import Observation
from fogplan_core.options import Options
from fogplan_core.ports import Candidates, Scores
from fogplan_core.prediction import Prediction


class Request(NamedTuple):
    observation: Observation
    belief: Belief | None = None  # None on an episode's first step
    executed_action: int | None = None  # what really ran, if it was not the advised action
    options: Options = Options()
    ended: bool = False  # the episode is over: this is its last observation, or the next one's first
    outcome: int = GOES_ON


def input_of(request: Request, offset: int) -> bytes:
    """For an image that lies at `offset`."""
    (image, direction, _), _, executed, _, ended, outcome = request
    if image.dtype != np.uint8 or image.ndim != 3:
        raise InvalidInput(
            "observation.image",
            f"expected uint8 [width, height, channels], got {image.dtype} {list(image.shape)}",
        )
    for field, value in (("observation.direction", direction), ("executed_action", executed)):
        if not 0 <= (value or 0) <= 255:
            raise InvalidInput(field, f"{value} is out of range")
    return INPUT.pack(
        offset,
        *image.shape,
        *(-1 if each is None else each for each in (direction, executed)),
        ended,
        outcome,
    )


class ReplanCause(IntEnum):
    NO_PLAN = 1  # the first step, or the step after an abstention
    EXHAUSTED = 2  # the plan ran to its end
    SUBGOAL_MOVED = 3  # the goal, its progress, or a cell the plan relied on is not as planned
    FOG = 4  # the fog gave up something that may make a better plan
    BOUNDARY = 5  # the edge of the fog has moved: the place being explored has little left to show
    DIVERGENCE = 6  # the monitor reported one
    OVERRIDDEN = 7  # the caller took another action


class Abstention(IntEnum):
    NO_GOAL = 1
    GOAL_MET = 2
    UNSOLVABLE = 3  # by the rules, no way exists
    BLOCKED = 4  # a way may exist, but something keeps failing or cannot be told
    BUDGET_SPENT = 5
    GUARD_REFUSED = 6


class Ranked(NamedTuple):
    candidates: Candidates
    scores: Scores


class Deed(NamedTuple):
    """An interaction that a plan holds."""

    action: str  # "pickup", "drop", "toggle", or "forward" for a step that does more than move
    thing: str  # what is lifted, put down, toggled or stepped at, as the agent now knows it
    x: int
    y: int
    steps: int  # actions that come before it


class Intent(NamedTuple):
    """What is being done now, and what that is for."""

    deeds: tuple[Deed, ...] = ()  # the next few; each serves those after it, and the last the subgoal
    sentence: str = ""


@dataclass(slots=True, eq=False)
class Decision:
    action: int | None  # for env.step; None when the planner abstains
    reason: str
    plan: tuple[int, ...]  # starts with `action`
    subgoal: Subgoal
    nodes: int = 0  # states taken off a queue in this call, at either level of the search
    cause: ReplanCause | None = None  # None when the cached plan stood
    abstention: Abstention | None = None
    divergences: tuple[Divergence, ...] = ()
    ranker: str = ""  # the version that ranked this step's candidates; empty if none were ranked
    ranker_fallback: bool = False  # no ranker answered, so the frontier score stood in
    ranked: Ranked | None = None  # only with Options.explain
    idle_action: int = 0  # the most harmless action, for a step that must be taken after an abstention
    intent: Intent = Intent()  # noqa: RUF009 (a tuple)
    costs: tuple[float, ...] | None = None  # only with Options.costs: by action number
    costs_to_goal: bool = False  # they run to a clause of the goal, not to a look
    prediction: Prediction | None = None  # with `ranked`, from a ranker that makes one

    @property
    def replanned(self) -> bool:
        return self.cause is not None

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(Decision))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash((self.action, self.reason, self.plan))

    def __reduce__(self) -> tuple[Any, ...]:
        return Decision, self._values()

    def _replace(self, **changes: Any) -> "Decision":
        return Decision(**{field.name: getattr(self, field.name) for field in fields(Decision)} | changes)


class Response(NamedTuple):
    decision: Decision
    belief: Belief


class Planning(Protocol):
    def plan(
        self, requests: Sequence[Request], deadline: Deadline = NO_DEADLINE
    ) -> list[Response | InvalidInput]:
        """Answer each request, in order. A bad one gets its error in its place and fails alone."""
