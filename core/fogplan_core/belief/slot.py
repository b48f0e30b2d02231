"""One episode as kernels hold it. The part that steps seldom change is compiled apart, as its `Setting`."""

from typing import TYPE_CHECKING, Annotated, Any

from fogplan_core.belief.layout import WORD_BYTES, Layout, list_fields, scalar_fields
from fogplan_core.belief.ledger import BlindRun, OptionalBlindRun, Trial
from fogplan_core.belief.schema import schema_of
from fogplan_core.belief.value import Belief, Plan, Provenance, TriedEvent, WatchdogState
from fogplan_core.goal.algebra import Side
from fogplan_core.goal.task import Task
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.record import LINK, Array, Bytes, DerivedRecord, Floats, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import MAY_MOVE, MOVES, Tables

MAX_RANKED_CANDIDATES = 32
NOT_BEGUN = -1
_LEFT, _RIGHT, _FRONT, _BEHIND = map(int, Side)
RELOCKING = -1  # in place of a note's action
# How the last action ended the episode, if the caller says so.
GOES_ON, WON, LOST, CUT_SHORT, REWARDED, MAYBE_ENDED = range(6)
LAST = (WON, LOST, CUT_SHORT)

# The phase that a slot waits for. The planner's kernel takes it through as many as it can.
(
    READ,
    SCREEN,  # the monitor's kernel
    DIAGNOSE,  # the monitor's Python
    DETECT_RESET,
    TRACK,
    DECIDE,
    RANK,  # the ranker
    RESUME,
    RESPOND,
    FINISHED,
    # The rest is rare work, for the planner's Python.
    BAD_INPUT,
    NEW_TILE,
    NEEDS_CAPACITY,
    POSSIBLE_RESET,
    FULL_TURN,
    GATE,
    BLAME,
    DEAD_END,
    STOPPED,
    ATTACH,  # the decision has more to it than a result holds
) = range(20)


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


class TrialRecord(DerivedRecord):
    """The kernels' form of a `Trial`. With the action RELOCKING, it stands for a door that locks itself."""

    derived_fields = scalar_fields(Trial)
    falsified: bool  # it has failed often enough that the search must not rely on it


class Setting(Record):
    world: Annotated[Tables, LINK]
    task: Annotated[Task, LINK]
    trials: Array[TrialRecord]
    tentative: Bytes  # by learned rule, the latest first: the monitor still counts its evidence
    budget: int
    shelved_cells: int  # 0 unless the agent is lost
    noisy: bool
    always_diagnose: bool  # the monitor wants a close look at every step
    unsettled_movers: bool
    steps_fail: bool
    stiff: bool  # it has been learned that doors take several toggles
    has_learned: bool
    done_actions: bool
    may_want_done: bool
    experiment: bool
    explain: bool
    costs: bool


class ViewHeader(Record):
    """A view's shape, with what led to it. Tile [i, j] lies `row - j` ahead and `i - column` to the right."""

    width: int
    height: int
    column: int
    row: int
    direction: int  # these two may be ANY
    hand: int
    sent: int  # a primitive, or NO_ACTION if nobody knows
    number: int  # the same, as the environment numbers it
    outcome: int
    unadvised: int  # the caller chose the action


class MoveRecord(Record):
    """A `Verdict` on a step that taught nothing."""

    x: int
    y: int
    heading: int
    action: int
    blind_run: BlindRunRecord


class Candidate(Record):
    x: int
    y: int
    heading: int
    kind: int
    distance: int
    gain: int


class StepState(Record):
    """What one step has found so far."""

    ended: bool
    overridden: bool
    monitors: bool  # the planner has a monitor,
    monitored: bool  # and this step has been through it
    has_verdict: bool
    gated: bool
    may_await_done: bool  # the level may be waiting for `done`
    diverged: bool
    action_misfired: bool  # the action itself went wrong
    retrying: bool  # it failed, and the ledger counts that
    frame_changed: bool  # the agent was lost or found
    counted: bool  # by the watchdog
    progressed: bool
    movers_expected: bool
    ranked: bool
    gave_up: bool  # a full search was cut short, so "unsolvable" has not been shown
    skipped_blind_choice: bool  # a blind choice was passed over
    merge_flags: int
    from_x: int
    from_y: int
    from_heading: int
    cause: int
    abstention: int
    fallback: int  # the row of the planner's fallback order that is being tried
    complete_search: bool  # that row searches without pruning
    inconclusive: bool  # the last search for the goal was pruned, and may have missed a plan
    searched_permits: int  # the permits of that search
    permits: int
    withheld: int
    restrictions: int  # of the last problem in which the goal was pursued
    kept: int  # the candidate that the old plan was for
    spent: int
    resume_at: int  # the phase after rare work
    detail: int  # for that work
    detail_at: int
    candidate_count: int
    # After a dead end. Bit 2i is set if clause i's subject is on the map, and bit 2i + 1 if its partner is.
    tags_found: int
    may_reach_fog: bool  # the relaxation lets the agent step into an unseen cell, so no search is a proof


class Slot(Record):
    setting: Annotated[Setting, LINK]
    mission_changed: bool  # the mission's text has changed
    # What differs between `now` and `before`: the lists and the plan, and a span of cells.
    lists_differ: bool
    first_differing: int
    last_differing: int
    seen: ViewHeader
    move: MoveRecord
    step_state: StepState
    tiles: Bytes  # of the view
    turns: Bytes  # by cell, two bits a heading: the turn by which the most revealing route gets there
    candidates: Annotated[Array[Candidate], MAX_RANKED_CANDIDATES]
    scores: Annotated[Floats, MAX_RANKED_CANDIDATES]
    costs: Annotated[Floats, MAX_ACTIONS]
    now: Memory
    before: Memory  # as the step found it


Slots = Array[Annotated[Slot, LINK]]


@kernel
def state_of(memory: Memory) -> int:
    """The agent's pose, as a state of the map's grid."""
    state = memory.state
    return ((state.x - state.left) * state.height + state.y - state.top) * 4 + state.heading


@kernel
def mover_traits(task: Task, episode_flags: int) -> int:
    """The traits of what is known to move, or may do so and has not yet been seen at rest."""
    return MOVES | MAY_MOVE if task.fears_movers and not episode_flags & task.calming_flags else MOVES


@kernel
def mark_dirty(slot: Slot, first: int, last: int) -> None:
    """Note that cells from `first` to before `last` are about to change."""
    slot.first_differing = min(slot.first_differing, first)
    slot.last_differing = max(slot.last_differing, last)


@kernel
def sides_of(state: State, x: int, y: int) -> int:
    """A bit for each side of the start pose that a cell lies on."""
    dx, dy = AHEAD_X[state.start_heading], AHEAD_Y[state.start_heading]
    forward, right = x * dx + y * dy, y * dx - x * dy
    return (right < 0) << _LEFT | (right > 0) << _RIGHT | (forward > 0) << _FRONT | (forward < 0) << _BEHIND
