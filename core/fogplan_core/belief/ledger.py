"""The ledger: the monitor's record of failed actions, and of the rules that it has learned."""

from enum import IntEnum
from typing import Annotated, NamedTuple, TypeAlias

from annotated_types import Interval, MaxLen

from fogplan_core.belief.examples import ActionCount, Example
from fogplan_core.belief.schema import (
    CUSTOM,
    Action,
    Bounds,
    Cell,
    Coordinate,
    Count,
    Heading,
    Length,
    NoneAs,
    ProtoName,
    SeenTile,
)
from fogplan_core.limits import (
    MAX_ACTIONS,
    MAX_EXAMPLES,
    MAX_MISSION_LENGTH,
    MAX_RECORDS,
    MAX_RULES,
    MAX_STEP,
)
from fogplan_core.world.rows import Primitive, Row

_Count = Annotated[int, Interval(ge=0, le=MAX_STEP)]


class Trial(NamedTuple):
    """How one action has fared on the cell (x, y). It is recorded once the action has failed there."""

    x: Coordinate
    y: Coordinate
    action: Action
    hand: SeenTile  # for a toggle of a lock, the tool that was tried; otherwise NOTHING
    failures: Count  # since it last worked
    successes: Count


class BlindRun(NamedTuple):
    """The latest forward steps that left the view unchanged, so that any of them may have failed unseen."""

    x: Coordinate  # (x, y) is where the run is believed to have ended
    y: Coordinate
    heading: Heading
    length: Annotated[int, Bounds(1, MAX_STEP)]  # in cells
    first_step: Count  # when this run began, or the first of the runs that led straight into it
    unchecked: Count = 0  # cells that those runs have covered since the agent last turned to check its pose


OptionalBlindRun: TypeAlias = Annotated[BlindRun | None, NoneAs("length", 0)]


class Support(NamedTuple):
    """How often observations have agreed and disagreed with one learned row."""

    confirmed: _Count = 1
    contradicted: _Count = 0


class LearnedModel(NamedTuple):
    """The learner's state, apart from the learned rows. With `keep_rules` it outlasts an episode."""

    support: Annotated[tuple[Support, ...], MaxLen(MAX_RULES)] = ()  # by row; if missing, SETTLED
    actions: Annotated[tuple[Primitive, ...], MaxLen(MAX_ACTIONS)] = ()  # by action number
    action_counts: Annotated[tuple[ActionCount, ...], MaxLen(MAX_EXAMPLES)] = ()
    goal: Annotated[str, MaxLen(MAX_MISSION_LENGTH)] = ""  # the learned mission
    noisy: bool = False  # actions slipped in an earlier episode
    examples: Annotated[tuple[Example, ...], MaxLen(MAX_EXAMPLES)] = ()


class Ledger(NamedTuple):
    """All the monitor's evidence about how this world differs from its description."""

    trials: Annotated[tuple[Trial, ...], Length(MAX_RECORDS)] = ()  # oldest first
    rules: Annotated[tuple[Row, ...], CUSTOM] = ()  # learned; the latest comes last, and takes precedence
    slips: Count = 0  # actions seen to be dropped or replaced; the more there are, the less a failure means
    blind_run: OptionalBlindRun = None
    # Bits for a turn (1) and a step (2): the last one was a surprise, so the monitor must see the next too.
    watched_moves: Annotated[Count, ProtoName("contrary_turns")] = 0
    relocking: Annotated[tuple[Cell, ...], Length(MAX_RECORDS)] = ()  # doors that have locked by themselves
    # The pose was guessed or a wall changed, so the map may be wrong.
    map_suspect: Annotated[bool, ProtoName("jolted")] = False
    model: Annotated[LearnedModel, CUSTOM] = LearnedModel()
    rounds: Count = 0  # times that the list of tried events was cleared, so as to repeat every experiment


class DivergenceKind(IntEnum):
    BLOCKED_TRANSITION = 1  # an action that should have worked did nothing
    CHANGED_EFFECT = 2  # an action did something other than the rules say
    WORLD_CHANGED = 3  # a cell the agent did not touch is not as it was
    POSE_SLIP = 4  # the agent is not where its action should have left it


class Divergence(NamedTuple):
    """One way in which an observation differed from the prediction, at the cell (x, y)."""

    kind: DivergenceKind
    x: int
    y: int
    detail: str
