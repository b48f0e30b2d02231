"""Which function handles each slow phase. Each takes one slot, and returns that slot's next phase."""

from collections.abc import Callable

from fogplan_core.errors import InvalidInput
from fogplan_core.planning import ReplanCause
from fogplan_planner.phases import (
    ADD_EXTRAS,
    BAD_INPUT,
    BREAK_LOOP,
    DEAD_END,
    DECIDE,
    FULL_TURN,
    GATE,
    NEEDS_CAPACITY,
    NEW_TILE,
    RECONCILE,
    RESPOND,
    STOPPED,
)
from fogplan_planner.policy.localisation import with_full_turn
from fogplan_planner.policy.watchdog import with_suspect_blamed
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.slow_path.dead_ends import retry_or_abstain
from fogplan_planner.slow_path.episodes import reset_or_continue
from fogplan_planner.slow_path.extras import attach_extras
from fogplan_planner.slow_path.input_errors import extend_palette, refuse_input


def _grow(call: StepCall, batch: PlannerBatch, index: int) -> int:
    step_state = batch.slots[index].step_state
    batch.grow(index, step_state.needed_cells)
    return step_state.resume_phase


def _plan_full_turn(call: StepCall, batch: PlannerBatch, index: int) -> int:
    batch.put(index, with_full_turn(batch.belief(index)))
    return RESPOND


def _ask_gate(call: StepCall, batch: PlannerBatch, index: int) -> int:
    assert call.gate
    step_state = batch.slots[index].step_state
    own = ReplanCause(step_state.cause) if step_state.cause else None
    step_state.cause = call.gate(batch.belief(index), own) or 0
    return DECIDE


def _blame_suspect(call: StepCall, batch: PlannerBatch, index: int) -> int:
    batch.put(index, with_suspect_blamed(batch.belief(index)))
    return DECIDE


def _stop(call: StepCall, batch: PlannerBatch, index: int) -> int:
    call.deadline.check()
    raise InterruptedError("another part of the batch has failed")


_HANDLERS: dict[int, Callable[[StepCall, PlannerBatch, int], int]] = {
    BAD_INPUT: refuse_input,
    NEW_TILE: extend_palette,
    NEEDS_CAPACITY: _grow,
    RECONCILE: reset_or_continue,
    FULL_TURN: _plan_full_turn,
    GATE: _ask_gate,
    BREAK_LOOP: _blame_suspect,
    DEAD_END: retry_or_abstain,
    STOPPED: _stop,
    ADD_EXTRAS: attach_extras,
}
SLOW_PHASES = sum(1 << phase for phase in _HANDLERS)


def run_slow_path(call: StepCall, batch: PlannerBatch, waiting: int) -> None:
    """Handle each slot that is in a slow phase. `waiting` has a bit for each phase that has a slot."""
    for phase, handle in _HANDLERS.items():
        if waiting >> phase & 1:
            for index in batch.waiting(phase):
                try:
                    batch.enter(index, handle(call, batch, index))
                except InvalidInput as error:
                    call.fail(batch, index, error)
