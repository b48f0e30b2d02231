"""The belief: the whole state of an episode, as an immutable value.

Each field is declared once, here or in `parts.py` or `ledger.py`, with the annotations of `schema.py`.
Coordinates follow MiniGrid's axes (x east, y south) with the start cell at (0, 0).
"""

from operator import attrgetter
from typing import Annotated, NamedTuple

from fogplan_core.belief.context import Context, compiled_world_in
from fogplan_core.belief.drawing import draw_belief
from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.parts import (
    BeliefMap,
    Boundary,
    Creature,
    EntityPosition,
    PendingTimer,
    Plan,
    Pose,
    TriedEvent,
    WatchdogState,
)
from fogplan_core.belief.schema import (
    CUSTOM,
    AnyTile,
    Bounds,
    Cell,
    Count,
    Heading,
    HighBits,
    Length,
    ProtoName,
    RecordName,
    SeenTile,
)
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT, PASSAGE
from fogplan_core.limits import (
    MAX_AMOUNT,
    MAX_COUNT,
    MAX_COUNTER,
    MAX_COUNTERS,
    MAX_CREATURES,
    MAX_ENTITY_POSITIONS,
    MAX_ONCE_RULES,
    MAX_STEP,
    MAX_TESTS,
    MAX_TIMERS,
    MAX_VIEW_SIDE,
)
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.world.grid import HANDLED
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import NOTHING, UNSEEN, Tile

_SIGHTS = Bounds(1, MAX_VIEW_SIDE, excluded=tuple(range(2, MAX_VIEW_SIDE, 2)))


class Belief(NamedTuple):
    """All that the agent knows of an episode. The services keep no other state."""

    chart: Annotated[BeliefMap, RecordName("")] = BeliefMap.blank()
    pose: Annotated[Pose, RecordName(""), ProtoName("")] = Pose(0, 0, 0)  # inside the map's outer ring
    hand: SeenTile = NOTHING
    hand_origin: Cell = (0, 0)  # where the object in hand was first seen
    step: Count = 0  # 0 for an episode's first observation
    start_heading: Heading = 0  # what "on your left" refers to
    sight: Annotated[int, _SIGHTS] = 7  # the width of the rectangle that the agent is sure to see; it is odd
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
    counter: Annotated[int, Bounds(0, MAX_COUNTER), ProtoName("tally")] = 0  # the unnamed one
    tests: Annotated[tuple[TriedEvent, ...], Length(MAX_TESTS)] = ()  # the experiments made so far
    tested: Count = 0  # steps of this episode that made a new experiment
    palette: Annotated[tuple[Tile, ...], CUSTOM] = ()  # the tiles that MiniGrid lacks, numbered from STOCK
    world: Annotated[World, CUSTOM] = USUAL_WORLD  # as declared; the ledger has what was learned
    # The value of each of the world's named counters, in their order. `counters` has them by name.
    counter_values: Annotated[tuple[Annotated[int, Bounds(0, MAX_AMOUNT)], ...], Length(MAX_COUNTERS)] = ()
    # A bit for each rule with `once` that has paid.
    paid: Annotated[int, Bounds(0, (1 << MAX_ONCE_RULES) - 1)] = 0
    entities: Annotated[tuple[EntityPosition, ...], Length(MAX_ENTITY_POSITIONS)] = ()
    timers: Annotated[tuple[PendingTimer, ...], Length(MAX_TIMERS)] = ()
    # A hash of the map when it last grew, under which a planner looks for a solution that it has cached.
    map_key: Count = 0
    # The latest text in the mission's place was no mission, so `mission` and `goal` are the earlier ones.
    has_remark: Annotated[bool, CUSTOM] = False
    # How many cells ahead the rectangle of `sight` reaches; 0 if it is a square.
    sight_ahead: Annotated[int, Bounds(0, MAX_VIEW_SIDE)] = 0
    # For the hierarchical planner: the entities; a number for what its last plan served, which the next one
    # favours; and the steps that evasion has lately cost.
    creatures: Annotated[tuple[Creature, ...], Length(MAX_CREATURES)] = ()
    commitment: Count = 0
    delay: Count = 0

    @property
    def counters(self) -> dict[str, int]:
        """The value of each named counter."""
        names = (counter.name for counter in self.world.declared.counters)
        return dict(zip(names, self.counter_values, strict=False))

    @property
    def advised(self) -> int | None:
        """The primitive last advised, which is taken to have run unless the caller says otherwise."""
        return self.plan.actions[0] if self.plan.actions else None

    def __str__(self) -> str:
        return draw_belief(self, compiled_world_of(self))


_context_fields = attrgetter(*Context._fields)


def context_of(belief: Belief) -> Context:
    context = Context._make(_context_fields(belief))
    if belief.ledger.blind_run:
        return context._replace(ledger=belief.ledger._replace(blind_run=None))
    return context


def compiled_world_of(belief: Belief) -> CompiledWorld:
    """The belief's world, compiled with all that has been learned."""
    return compiled_world_in(context_of(belief))
