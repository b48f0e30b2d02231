"""One planning step as its callers see it, in process or over the wire."""

import math
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from fogplan_core.belief import Belief, Subgoal
from fogplan_core.belief.ledger import Divergence
from fogplan_core.counters import pack_counters
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import COUNTER_BYTES, GOES_ON, Input
from fogplan_core.observation import Observation
from fogplan_core.options import Options
from fogplan_core.ports import Candidates, Scores
from fogplan_core.prediction import Prediction


class Request(NamedTuple):
    """One step's input, with the belief as a value."""

    observation: Observation
    belief: Belief | None = None  # None on an episode's first step
    executed_action: int | None = None  # what really ran, if it was not the advised action
    options: Options = Options()
    ended: bool = False  # the episode is over: this is its last observation, or the next one's first
    outcome: int = GOES_ON  # what the last action did to the episode
    reward: float | None = None  # what it paid


def input_of(request: Request, offset: int) -> tuple[bytes, bytes]:
    """The request's `Input` as bytes, and its image and counters, which start at `offset` in their buffer."""
    image, direction = request.observation.image, request.observation.direction
    executed = request.executed_action
    if image.dtype != np.uint8 or image.ndim != 3:
        raise InvalidInput(
            "observation.image",
            f"expected uint8 [width, height, channels], got {image.dtype} {list(image.shape)}",
        )
    for field, value in (("observation.direction", direction), ("executed_action", executed)):
        if not 0 <= (value or 0) <= 255:
            raise InvalidInput(field, f"{value} is out of range")
    width, height, channels = image.shape
    given = Input(offset=offset, width=width, height=height, channels=channels)
    given.direction = -1 if direction is None else direction
    given.executed = -1 if executed is None else executed
    given.ended, given.outcome = request.ended, request.outcome
    counters = pack_counters(request.observation.counters, request.options.world)
    given.counters = len(counters) // COUNTER_BYTES
    given.reward = math.nan if request.reward is None else request.reward
    return bytes(given), image.tobytes() + counters


class ReplanCause(IntEnum):
    """Why the planner searched again."""

    NO_PLAN = 1  # the first step, or the step after an abstention
    EXHAUSTED = 2  # the plan ran to its end
    SUBGOAL_MOVED = 3  # the goal, its progress, or a cell the plan relied on is not as planned
    FOG = 4  # newly seen cells hold something that may give a better plan
    BOUNDARY = 5  # the frontier has moved, so the pose that the plan explores from has little left to show
    DIVERGENCE = 6  # the monitor reported one
    OVERRIDDEN = 7  # the caller took another action


class Abstention(IntEnum):
    """Why the planner advises no action."""

    NO_GOAL = 1
    GOAL_MET = 2
    UNSOLVABLE = 3  # by the rules, no way exists
    BLOCKED = 4  # a way may exist, but an action keeps failing, or the agent cannot observe what it needs
    BUDGET_SPENT = 5
    GUARD_REFUSED = 6


class Ranked(NamedTuple):
    """The exploration candidates of one step, with a score for each."""

    candidates: Candidates
    scores: Scores


class Deed(NamedTuple):
    """An interaction in a plan."""

    action: str  # "pickup", "drop", "toggle", or "forward" for a step that does more than move
    thing: str  # what is lifted, put down, toggled or stepped at, as the agent now knows it
    x: int
    y: int
    steps: int  # actions that come before it


class Intent(NamedTuple):
    """What the agent is doing now, and why."""

    deeds: tuple[Deed, ...] = ()  # the next few; each serves those after it, and the last the subgoal
    sentence: str = ""


@dataclass(slots=True, eq=False)
class Decision:
    """The planner's answer for one step."""

    action: int | None  # for env.step; None when the planner abstains
    reason: str  # for people; the wording may change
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
    costs_to_goal: bool = False  # the costs are to meet a clause of the goal, not to explore
    prediction: Prediction | None = None  # with `ranked`, from a ranker that makes one
    # With `costs`, under the objective "return": each action's expected return. Its cost is the negative.
    returns: tuple[float, ...] | None = None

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
