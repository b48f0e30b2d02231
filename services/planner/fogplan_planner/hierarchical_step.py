"""Runs the DELIBERATE phase of a step: the hierarchical planner's belief update, and then its planning.

These kernels are compiled separately from the others, when a world first needs the hierarchical planner.
"""

from fogplan_core.belief.parts import Boundary
from fogplan_core.inputs import LAST, Input
from fogplan_core.kernel import entry
from fogplan_core.kernel_ops import words_in
from fogplan_core.record import Array, Bytes, Pool
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchical_advice import Adviser, advise
from fogplan_planner.hierarchy.compiling import compile_domain
from fogplan_planner.hierarchy.domain import Domain
from fogplan_planner.hierarchy.tracking import Tracker, track
from fogplan_planner.phases import DECIDE, DELIBERATE, RESPOND
from fogplan_planner.results import Result
from fogplan_planner.slot import PlannerBatch, Slot
from fogplan_planner.workspace import Workspace

_TRACKERS, _ADVISERS = Pool(Tracker), Pool(Adviser)
_SURELY = int(Boundary.SURELY)


def deliberate(
    w: Workspace,
    batch: PlannerBatch,
    inputs: bytes | memoryview,
    images: bytes,
    results: bytearray | memoryview,
) -> None:
    """Update the belief of each slot in DELIBERATE, and plan for it."""
    tracker, adviser = _TRACKERS.take(), _ADVISERS.take()
    for index in batch.waiting(DELIBERATE):
        slot, compiled = batch.slots[index], compile_domain(batch.compiled_contexts[index].compiled_world)
        phase = _update_belief(w, tracker, compiled.domain, slot, inputs, images, index)
        if phase == RESPOND:
            _plan(adviser, tracker, compiled.domain, slot, results, index)
        batch.enter(index, phase)
    _TRACKERS.give_back(tracker)
    _ADVISERS.give_back(adviser)


@entry
def _update_belief(
    w: Workspace,
    tracker: Tracker,
    domain: Domain,
    slot: Slot,
    inputs: Array[Input],
    images: Bytes,
    index: int,
) -> int:
    """Update a slot's belief from its input. Returns RESPOND if it needs a plan, or else its next phase."""
    given = inputs[index]
    tracker.shown_count = min(given.counters, domain.counter_count - 1)
    tracker.shown = words_in(images, given.offset + given.width * given.height * given.channels)
    tracker.has_direction = given.direction != ANY
    phase = track(w, tracker, domain, slot)
    if phase != DECIDE:
        return phase
    if slot.now.state.step:
        slot.now.state.boundary = _SURELY if slot.step_state.ended else 0
    return DECIDE if slot.seen.outcome in LAST else RESPOND


@entry
def _plan(
    adviser: Adviser, tracker: Tracker, domain: Domain, slot: Slot, results: Array[Result], index: int
) -> None:
    """Plan for a slot whose belief is up to date, and write the plan and its motives."""
    adviser.terrain.domain, adviser.terrain.world = domain, slot.setting.world
    is_compass = slot.setting.world.numbers[FORWARD] == ANY
    adviser.lacks_heading = is_compass and not (tracker.has_direction or slot.now.state.step)
    adviser.terrain.edited = tracker.edited
    advise(adviser, slot, results[index], tracker.ongoing)
