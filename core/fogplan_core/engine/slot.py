"""A slot: one episode's belief, observation and candidates, as the planner shares them with its ports."""

from typing import Annotated

from fogplan_core.belief.layout import scalar_fields
from fogplan_core.belief.ledger import Trial
from fogplan_core.belief.records import BlindRunRecord, Memory
from fogplan_core.belief.view import ViewHeader
from fogplan_core.goal.task import Task
from fogplan_core.kernel import kernel
from fogplan_core.record import LINK, Array, Bytes, DerivedRecord, Floats, Record, Word
from fogplan_core.world.tables import MAY_MOVE, MOVES, Tables

MAX_RANKED_CANDIDATES = 32


class TrialRecord(DerivedRecord):
    """The kernels' form of a `Trial`, or of a door that locks itself."""

    derived_fields = scalar_fields(Trial)
    relocks: bool  # it is such a door, and has no action
    falsified: bool  # it has failed often enough that the search must not rely on it


class Setting(Record):
    """The kernels' form of a belief's `Context` and of the caller's `Options`. Slots may share one."""

    serial: Word  # no other setting of this process has the same
    world: Annotated[Tables, LINK]  # with the learned rules
    task: Annotated[Task, LINK]  # the compiled goal
    trials: Array[TrialRecord]
    tentative: Bytes  # by learned rule, the latest first: 1 while the monitor still counts its evidence
    budget: int  # the most nodes that one step may expand
    shelved_cells: int  # the known cells of `Belief.shelved`; 0 unless the agent is lost
    noisy: bool  # actions have been seen to slip in this episode
    always_diagnose: bool  # the monitor must examine every step in Python
    unsettled_movers: bool  # a tile was learned to move by itself, and has since been seen at rest
    steps_fail: bool  # a forward step has failed more than once in a row on one cell
    doors_need_several_toggles: bool  # it has been learned that doors take several toggles
    has_learned: bool  # the ledger has learned rows
    may_want_done: bool  # the mission may be one that BabyAI ends only after `done`
    has_further_goal: bool  # the world has a goal of its own, which may take over from a mission that is met
    # As in `Options`.
    done_actions: bool
    experiment: bool
    explain: bool
    costs: bool


class MoveRecord(Record):
    """What the last action really did, and the pose that it left. It is the kernels' part of a `Verdict`."""

    x: int
    y: int
    heading: int
    action: int  # the primitive that took effect; DONE stands for none
    blind_run: BlindRunRecord


class Candidate(Record):
    """A pose that the agent may go to in order to explore. Python sees these as `ports.Candidates`."""

    x: int
    y: int
    heading: int
    kind: int  # what to do there: LOOK, OPEN_DOOR_AHEAD or OPEN_BOX_AHEAD
    distance: int  # the steps that it is expected to take
    gain: int  # the unseen cells that it may reveal; at least 1


class PortSlot(Record):
    """What the monitor and the ranker may use of one episode. The planner's `Slot` adds its own fields."""

    setting: Annotated[Setting, LINK]
    seen: ViewHeader  # of the latest observation
    tiles: Bytes  # of the latest observation
    move: MoveRecord  # filled in by the monitor
    candidate_count: int
    # Where `now` may differ from `before`: in the lists and the plan, and in a range of cells.
    lists_differ: bool
    first_differing: int
    last_differing: int  # one past the last
    candidates: Annotated[Array[Candidate], MAX_RANKED_CANDIDATES]
    scores: Annotated[Floats, MAX_RANKED_CANDIDATES]  # filled in by the ranker
    now: Memory  # the belief
    before: Memory  # its backup from the start of the step, which a failed call restores


PortSlots = Array[Annotated[PortSlot, LINK]]


@kernel
def mover_traits(task: Task, episode_flags: int) -> int:
    """The traits to treat as moving: MOVES, and MAY_MOVE too until such things have been seen at rest."""
    return (
        MOVES | MAY_MOVE
        if task.assumes_movers and not episode_flags & task.flags_ruling_out_movers
        else MOVES
    )


@kernel
def mark_dirty(slot: PortSlot, first: int, last: int) -> None:
    """Record that the cells from `first` to before `last` differ from the backup."""
    slot.first_differing = min(slot.first_differing, first)
    slot.last_differing = max(slot.last_differing, last)
