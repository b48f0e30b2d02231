"""Batches for a server to load its callers' slots into. They are kept, since a slot is slow to make."""

from collections import defaultdict
from collections.abc import Sequence

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import FINISHED
from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS
from fogplan_core.wire.checks import under
from fogplan_core.wire.packed import compiled_context_in, encoded

# Of each size. A batch that has grown to more cells than this is let go.
_MOST_KEPT, _MOST_CELLS = 8, 8 * MAX_CELLS
_free: dict[int, list[Batch]] = defaultdict(list)


def take(size: int) -> Batch:
    """It may have more slots than asked for, and they hold what their last caller left."""
    size = 1 << (size - 1).bit_length()
    try:
        return _free[size].pop()
    except IndexError:
        return Batch(size)


def give_back(batch: Batch) -> None:
    """Only after a call in which no slot failed."""
    if len(_free[batch.size]) < _MOST_KEPT and batch.room() <= _MOST_CELLS:
        _free[batch.size].append(batch)


def load_queries(
    slots: Sequence[tuple[bytes, bytes, bytes]], first: int, phase: int, step_state: Deadline
) -> Batch:
    """A batch whose first slots are these, waiting in `phase`. Errors count the queries from `first`."""
    batch = take(len(slots))
    for index, (state, context, options) in enumerate(slots):
        step_state.check()
        try:
            batch.load(index, state, compiled_context_in(context, options))
        except InvalidInput as error:
            raise under(f"queries[{first + index}]", error) from None
    batch.phases[:] = bytes([phase]) * len(slots) + bytes([FINISHED]) * (batch.size - len(slots))
    return batch


def queries_in(batch: Batch, indices: Sequence[int]) -> list[tuple[bytes, bytes, bytes]]:
    """These slots, as a monitor or a ranker is sent them."""
    return [(batch.packed(index), *encoded(batch.compiled_contexts[index])) for index in indices]
