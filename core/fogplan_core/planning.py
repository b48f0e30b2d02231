"""One planning step as its callers see it, in process or over the wire."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

from fogplan_core.belief import Belief, Subgoal
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.ledger import Divergence, Rule
from fogplan_core.limits import DEFAULT_NODE_BUDGET
from fogplan_core.observation import Footing, Observation
from fogplan_core.ports import Candidates, Scores


class Options(NamedTuple):
    """What a caller may set on a request, usually once for all its steps."""

    goal: Goal | None = None  # replaces the observation's mission
    node_budget: int = DEFAULT_NODE_BUDGET
    rules: tuple[Rule, ...] = ()  # learned in an earlier episode; read on the first step only
    tile_types: tuple[tuple[int, Footing], ...] = ()  # by MiniGrid type number, 11 to 255
    done_actions: bool = False  # the level runs under BABYAI_DONE_ACTIONS
    explain: bool = False  # return the ranked candidates too


class Request(NamedTuple):
    observation: Observation
    belief: Belief | None = None  # None on an episode's first step
    executed_action: int | None = None  # what really ran, if it was not the advised action
    options: Options = Options()
    ended: bool = False  # the episode is over: this is its last observation, or the next one's first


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


class Decision(NamedTuple):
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

    @property
    def replanned(self) -> bool:
        return self.cause is not None


class Response(NamedTuple):
    decision: Decision
    belief: Belief


class Planning(Protocol):
    def plan(
        self, requests: Sequence[Request], deadline: Deadline = NO_DEADLINE
    ) -> list[Response | InvalidInput]:
        """Answer each request, in order. A bad one gets its error in its place and fails alone."""
