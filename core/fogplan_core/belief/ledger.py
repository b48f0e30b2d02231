"""The monitor's evidence: transitions that failed, and the rows that it has learned."""

from enum import IntEnum
from typing import Annotated, NamedTuple

from annotated_types import Interval, MaxLen

from fogplan_core.limits import MAX_ACTIONS, MAX_EXAMPLES, MAX_MISSION_LENGTH, MAX_RULES, MAX_STEP
from fogplan_core.world.actions import PRIMITIVES
from fogplan_core.world.rows import MAX_TRIES, Primitive, Row, Rule

_Count = Annotated[int, Interval(ge=0, le=MAX_STEP)]


class Trial(NamedTuple):
    """The record of one action on the cell (x, y). It exists once the action has failed there."""

    x: int
    y: int
    action: int
    hand: int  # the tool tried, for a toggle of a lock; else NOTHING
    failures: int  # since it last worked
    successes: int


class BlindRun(NamedTuple):
    """The latest steps forward that left the view unchanged, so that each may have failed unseen."""

    x: int  # where the run is believed to have ended
    y: int
    heading: int
    length: int
    first_step: int  # of this run and any that led straight into it
    unchecked: int = 0  # cells of those runs, since the agent last looked round


class Support(NamedTuple):
    """The evidence for one learned row."""

    confirmed: _Count = 1
    contradicted: _Count = 0  # since it was last confirmed


class Example(NamedTuple):
    """What one event did under one condition, as a rule about single tiles."""

    rule: Rule
    confirmed: Annotated[int, Interval(ge=-MAX_TRIES, le=MAX_STEP)]  # it counts once this is above 0
    contradicted: _Count
    usual: bool  # the declared world predicts it


class Confusion(NamedTuple):
    """How often an action's number has turned out to be a primitive."""

    number: Annotated[int, Interval(ge=0, lt=MAX_ACTIONS)]
    primitive: Annotated[int, Interval(ge=0, lt=PRIMITIVES)]
    times: _Count


class LearnedModel(NamedTuple):
    """What has been learned, beside the rows themselves. It outlives an episode with `keep_rules`."""

    support: Annotated[tuple[Support, ...], MaxLen(MAX_RULES)] = ()  # for each row; a missing one is settled
    actions: Annotated[tuple[Primitive, ...], MaxLen(MAX_ACTIONS)] = ()
    confusions: Annotated[tuple[Confusion, ...], MaxLen(MAX_ACTIONS * PRIMITIVES)] = ()
    goal: Annotated[str, MaxLen(MAX_MISSION_LENGTH)] = ""
    noisy: bool = False
    examples: Annotated[tuple[Example, ...], MaxLen(MAX_EXAMPLES)] = ()


class Ledger(NamedTuple):
    trials: tuple[Trial, ...] = ()
    rules: tuple[Row, ...] = ()  # learned; the latest comes last, and takes precedence
    slips: int = 0  # actions seen to be dropped or replaced: the more noise, the less one failure means
    blind_run: BlindRun | None = None
    contrary_turns: int = 0  # in a row, that went the other way than predicted
    relocking: tuple[tuple[int, int], ...] = ()  # doors that have locked again by themselves
    map_suspect: bool = False  # the pose was guessed or a wall changed, so the map may be wrong
    model: LearnedModel = LearnedModel()
    rounds: int = 0  # times that every experiment has been made again


class DivergenceKind(IntEnum):
    BLOCKED_TRANSITION = 1  # an action that should have worked did nothing
    CHANGED_EFFECT = 2  # an action did something other than the rules say
    WORLD_CHANGED = 3  # a cell the agent did not touch is not as it was
    POSE_SLIP = 4  # the agent is not where its action should have left it


class Divergence(NamedTuple):
    kind: DivergenceKind
    x: int
    y: int
    detail: str
