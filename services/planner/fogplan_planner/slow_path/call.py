"""The state of one call of `Planner.step`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fogplan_core.belief import Belief
from fogplan_core.deadline import Deadline
from fogplan_core.engine.phases import FINISHED
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import ReplanCause
from fogplan_core.ports import Predictor, Verdict
from fogplan_planner.decisions import Decisions
from fogplan_planner.slot import PlannerBatch

# Given the belief and the planner's own reason to search again, if any, it returns the one to go by.
Gate = Callable[[Belief, ReplanCause | None], ReplanCause | None]


@dataclass(slots=True)
class StepCall:
    """The call's arguments, and what it has produced so far. Its threads share it."""

    inputs: bytes  # an `Input` for each slot
    images: bytes
    deadline: Deadline
    stop: Any  # one byte, which kernels poll
    errors: dict[int, InvalidInput] | None  # by slot; if None, bad input raises
    gate: Gate | None
    predictor: Predictor | None
    decisions: Decisions
    missions: dict[int, str] = field(default_factory=dict)  # sent for episodes that are under way
    verdicts: dict[int, Verdict] = field(default_factory=dict)  # from the monitor, and not yet applied

    def fail(self, batch: PlannerBatch, index: int, error: InvalidInput) -> None:
        """Finish the slot with an error, or raise the error if the caller does not collect them."""
        if self.errors is None:
            slot = f" (in slot {index})" if len(batch.slots) > 1 else ""
            raise InvalidInput(error.field, error.problem + slot) from None
        self.errors[index] = error
        batch.enter(index, FINISHED)
