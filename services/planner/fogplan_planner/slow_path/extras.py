"""Adds to a decision what does not fit in a `Result`: a long plan, the ranked candidates, and the costs."""

import numpy as np

from fogplan_core.engine.phases import FINISHED
from fogplan_core.planning import Ranked
from fogplan_core.ports import candidates_of, scores_of
from fogplan_planner.results import INLINE_PLAN
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import StepCall


def attach_extras(call: StepCall, batch: PlannerBatch, index: int) -> int:
    slot, extras = batch.slots[index], call.decisions.add(index)
    compiled_world, options = (
        batch.compiled_contexts[index].compiled_world,
        batch.compiled_contexts[index].options,
    )
    if slot.now.state.plan_header.length > INLINE_PLAN:
        extras.plan = batch.plan(index)[::-1].translate(compiled_world.numbering)
    if options.explain and slot.step_state.ranked:
        extras.ranked = Ranked(candidates_of(batch, index), np.fmax(scores_of(batch, index), -np.inf))
        if call.predictor and not extras.fell_back:
            extras.prediction = call.predictor.predict(batch, index, call.deadline)
    if options.costs:
        extras.costs = tuple(slot.costs[: compiled_world.tables.action_count])  # type: ignore[index, arg-type]
    return FINISHED
