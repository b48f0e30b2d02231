"""One episode as kernels hold it. The part that steps seldom change is compiled apart, as its `Setting`."""

from typing import Annotated

from fogplan_core.goal.algebra import Side
from fogplan_core.goal.task import Task
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ACTIONS, MAX_FOLLOWED, MAX_TESTS
from fogplan_core.record import LINK, Array, Byte, Bytes, Floats, Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import MAY_MOVE, MOVES, Tables

MAX_POSE_HISTORY, MAX_RANKED_CANDIDATES = 256, 32
NOT_BEGUN = -1
OUT_OF_REACH = 8  # added to the event of a test that no plan could be found for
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


class BlindRunRecord(Record):
    """A `BlindRun`, or none if its length is 0."""

    x: int
    y: int
    heading: int
    length: int
    first_step: int
    unchecked: int


class PlanHeader(Record):
    """A `Plan` without its actions."""

    length: int
    purpose: int
    tile: int
    x: int
    y: int
    end_x: int
    end_y: int
    end_heading: int
    failed_budget: int
    risked: int


class WatchdogRecord(Record):
    """A `WatchdogState` without its stands."""

    cells: int
    clauses: int
    replans: int
    history_length: int
    suspect_x: int
    suspect_y: int
    suspect_action: int
    stalled: int


class State(Record):
    """A belief's scalars. Its bytes travel between services, so a change here is a new belief format."""

    step: int  # NOT_BEGUN before the first observation
    x: int
    y: int
    heading: int
    hand: int  # a tile, and HANDLED
    hand_x: int
    hand_y: int
    counter: int
    start_heading: int
    sight: int
    progress: int
    episode_flags: int
    changed_at: int
    stale_before: int
    destroyed: int
    referent_x: int
    referent_y: int
    done_count: int
    boundary: int
    width: int
    height: int
    left: int
    top: int
    moved_count: int
    tried_count: int
    test_count: int
    tested: int  # steps of this episode that tried something new
    plan_header: PlanHeader
    watchdog: WatchdogRecord
    blind_run: BlindRunRecord


class Provenance(Record):
    x: int
    y: int
    origin_x: int
    origin_y: int


class TriedEventRecord(Record):
    event: Byte
    tile: Byte
    other: Byte
    sides: Byte
    step: int


class Memory(Record):
    state: State
    known: int  # cells of the map
    grid: Grid  # its sizes are the state's
    plan: Bytes  # the last action first, so that the next is at `state.plan_header.length - 1`
    moved: Annotated[Array[Provenance], MAX_FOLLOWED]
    tried: Annotated[Array[Provenance], MAX_FOLLOWED]
    pose_history: Annotated[Ints, MAX_POSE_HISTORY]
    tests: Annotated[Array[TriedEventRecord], MAX_TESTS]


class TrialRecord(Record):
    """A trial of the ledger, or a door that locks again."""

    x: int
    y: int
    action: int
    hand: int
    failures: int
    falsified: bool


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
