"""A belief as kernels hold it. The fields of these records are derived from the value types."""

from typing import TYPE_CHECKING, Any

from fogplan_core.belief.layout import WORD_BYTES, Layout, list_fields, scalar_fields
from fogplan_core.belief.ledger import BlindRun, OptionalBlindRun
from fogplan_core.belief.parts import Plan, Provenance, TriedEvent, WatchdogState
from fogplan_core.belief.schema import schema_of
from fogplan_core.belief.value import Belief
from fogplan_core.goal.algebra import Side
from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Bytes, DerivedRecord, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import Grid

NOT_BEGUN = -1  # the `step` of a slot that has no episode yet
_LEFT, _RIGHT, _FRONT, _BEHIND = map(int, Side)


class BlindRunRecord(DerivedRecord):
    """The kernels' form of a `BlindRun`. Its length is 0 if there is none."""

    derived_fields = scalar_fields(BlindRun)


class PlanHeader(DerivedRecord):
    """The kernels' form of a `Plan`, with its subgoal. The actions are in `Memory.plan`."""

    length: int  # the number of actions
    derived_fields = scalar_fields(Plan)


class WatchdogRecord(DerivedRecord):
    """The kernels' form of a `WatchdogState`. The poses are in `Memory.pose_history`."""

    derived_fields = scalar_fields(WatchdogState)


class State(DerivedRecord):
    """Every number of a `Belief`, and the length of each of its lists. See `Belief` for the fields.

    Before an episode's first observation, `step` is NOT_BEGUN.
    """

    width: int  # this and the next are the map's
    height: int
    blind_run: BlindRunRecord  # the ledger's; it is here because it changes too often for the context
    derived_fields = scalar_fields(Belief, {Plan: PlanHeader, WatchdogState: WatchdogRecord})
    if TYPE_CHECKING:
        plan_header: PlanHeader
        watchdog: WatchdogRecord


class ProvenanceRecord(DerivedRecord):
    derived_fields = scalar_fields(Provenance)


class TriedEventRecord(DerivedRecord):
    derived_fields = scalar_fields(TriedEvent)


STATE_LAYOUT = Layout(schema_of(Belief), State)
BLIND_RUN_LAYOUT = Layout(
    schema_of(OptionalBlindRun), BlindRunRecord, first_word=State.offset_of("blind_run") // WORD_BYTES
)


class Memory(Record):
    """The part of a belief that a step changes: its numbers, map and plan, and an array for each list."""

    state: State
    known: int  # how many cells of the map have been seen
    grid: Grid  # the map; `sync_grid` copies its position and size from `state`
    plan: Bytes  # in reverse, so that the next action is at `state.plan_header.length - 1`
    derived_fields = list_fields(STATE_LAYOUT, {Provenance: ProvenanceRecord, TriedEvent: TriedEventRecord})
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array[Any]: ...


@kernel
def pose_of(memory: Memory) -> int:
    """The agent's pose as one index into the map: `cell * 4 + heading`."""
    state = memory.state
    return ((state.x - state.left) * state.height + state.y - state.top) * 4 + state.heading


@kernel
def sides_of(state: State, x: int, y: int) -> int:
    """A bit for each `Side` of the start pose on which the cell (x, y) lies."""
    dx, dy = AHEAD_X[state.start_heading], AHEAD_Y[state.start_heading]
    forward, right = x * dx + y * dy, y * dx - x * dy
    return (right < 0) << _LEFT | (right > 0) << _RIGHT | (forward > 0) << _FRONT | (forward < 0) << _BEHIND
