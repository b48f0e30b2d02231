"""A pool of batches, into which a server loads its callers' slots. A new slot is slow to allocate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from fogplan_core.deadline import Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import FINISHED
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS
from fogplan_core.wire.packed import compiled_context_in, encoded
from fogplan_core.wire.validation import under

AnyBatch = TypeVar("AnyBatch", bound=Batch)

_MAX_KEPT = 8  # batches of each class and size
_MAX_CAPACITY = 8 * MAX_CELLS  # a batch that has grown beyond this is not kept
_free: dict[tuple[type, int], list[Any]] = defaultdict(list)


def take(kind: type[AnyBatch], size: int) -> AnyBatch:
    """A batch of at least `size` slots, which hold whatever their last caller left."""
    size = 1 << (size - 1).bit_length()
    try:
        batch: AnyBatch = _free[kind, size].pop()
    except IndexError:
        return kind(size)
    return batch


def give_back(batch: Batch) -> None:
    """Return a batch to the pool. Call it only if no slot failed."""
    free = _free[type(batch), batch.size]
    if len(free) < _MAX_KEPT and batch.capacity() <= _MAX_CAPACITY:
        free.append(batch)


def load_queries(
    slots: Sequence[tuple[bytes, bytes, bytes]], first: int, phase: int, deadline: Deadline
) -> Batch:
    """A batch whose first slots are these, waiting in `phase`. Errors count the queries from `first`."""
    batch = take(Batch, len(slots))
    for index, (state, context, options) in enumerate(slots):
        deadline.check()
        try:
            batch.load(index, state, compiled_context_in(context, options))
        except InvalidInput as error:
            raise under(f"queries[{first + index}]", error) from None
    batch.phases[:] = bytes([phase]) * len(slots) + bytes([FINISHED]) * (batch.size - len(slots))
    return batch


def queries_in(batch: Batch, indices: Sequence[int]) -> list[tuple[bytes, bytes, bytes]]:
    """The state, context and options of these slots, as bytes to send to a monitor or a ranker."""
    return [(batch.packed(index), *encoded(batch.compiled_contexts[index])) for index in indices]
