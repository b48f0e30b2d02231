"""Plans one step for the slots of a request, in either wire form."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fogplan_core.deadline import Deadline
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import SKIP, pack_input
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.wire import loading
from fogplan_core.wire.options import decode_options
from fogplan_core.wire.packed import compiled_context_in
from fogplan_core.wire.validation import at_most
from fogplan_planner.decisions import Decisions
from fogplan_planner.planner import Planner
from fogplan_planner.service import metrics
from fogplan_planner.slot import PlannerBatch

_IDLE = pack_input(ended=SKIP)


class StepOutput(NamedTuple):
    decisions: Decisions  # the batch may be larger than the request
    states: list[bytes]  # empty for a slot that was refused
    new_contexts: dict[int, CompiledContext]  # the slots whose context is new
    errors: dict[int, InvalidInput]


def step(
    planner: Planner,
    slots: Sequence[tuple[bytes, bytes, bytes]],
    inputs: bytes,
    images: bytes,
    missions: Mapping[int, str],
    deadline: Deadline,
) -> StepOutput:
    """Load the slots into a batch, plan one step, and count it in the metrics.

    The caller must have checked that the inputs point within `images`. A slot that is not in `missions` keeps
    its mission.
    """
    batch, changes, errors = loading.take(PlannerBatch, len(slots)), {}, dict[int, InvalidInput]()
    before: list[CompiledContext | None] = [None] * len(slots)
    for index, (state, context, options) in enumerate(slots):
        deadline.check()
        try:
            if state:
                before[index] = compiled_context = compiled_context_in(context, options)
                batch.load(index, state, compiled_context)
            else:
                batch.clear(index)
            if index in missions or not state:
                at_most("observation.mission", text := missions.get(index, ""), MAX_MISSION_LENGTH)
                changes[index] = text, compiled_context.options if state else decode_options(options)
        except InvalidInput as error:
            errors[index] = error
    inputs += _IDLE * (batch.size - len(slots))
    decisions = planner.step(batch, inputs, images, changes, deadline, errors)
    states = [b"" if index in errors else batch.packed(index) for index in range(len(slots))]
    new_contexts = {
        index: now
        for index, (old, now) in enumerate(zip(before, batch.compiled_contexts, strict=False))
        if now is not old and index not in errors
    }
    metrics.count(decisions, states, inputs)
    metrics.count_outcomes([state for state, _, _ in slots], states, inputs)
    for index, now in new_contexts.items():
        metrics.count_learning(before[index], now)
    if not errors:
        loading.give_back(batch)
    return StepOutput(decisions, states, new_contexts, errors)
