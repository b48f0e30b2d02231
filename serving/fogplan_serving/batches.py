"""Splits batches to fit a message, and counts a batch's items before parsing any."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.wire.validation import Part, parse, parse_item, under
from fogplan_proto.v1.envelope_pb2 import Envelope
from fogplan_serving.scheduler import BatchScheduler
from fogplan_serving.status import set_request_id

Item = TypeVar("Item")

# An item's tag and length take at most this.
FRAME_BYTES = 5
# A request up to this size holds a few steps at most.
SMALL_BYTES = 16_000


def pack(items: Sequence[bytes]) -> bytes:
    return Envelope(items=items).SerializeToString()


def split(
    items: Sequence[Item], kind: type[Part], write: Callable[[Part, Item], None]
) -> Iterator[tuple[Sequence[Item], bytes]]:
    """Split the items into consecutive runs within the limits. Yields each run and its serialised request."""
    run: list[bytes] = []
    first = size = 0
    for index, item in enumerate(items):
        message = kind()
        write(message, item)
        data = message.SerializeToString()
        size += len(data) + FRAME_BYTES
        if run and (len(run) == MAX_BATCH or size > MAX_MESSAGE_BYTES):
            yield items[first:index], pack(run)
            run, first, size = [], index, len(data) + FRAME_BYTES
        run.append(data)
    if run:
        yield items[first:], pack(run)


def unpack(field: str, data: bytes) -> Envelope:
    """A batch request, with its items counted before any of them is parsed."""
    envelope = parse(Envelope, data, "request")
    if size_of(envelope) > MAX_BATCH:
        raise InvalidInput(field, f"there are more than the limit of {MAX_BATCH}")
    if identity := envelope.request_id:
        set_request_id(identity)
    return envelope


def size_of(envelope: Envelope) -> int:
    return len(envelope.packed.states if envelope.HasField("packed") else envelope.items)


def admitted(
    scheduler: BatchScheduler, data: bytes, items: int, deadline: Deadline
) -> AbstractContextManager[Deadline]:
    """Admit a request to the scheduler, unless it is small: a planner's single step waits for no batch."""
    return nullcontext(deadline) if len(data) <= SMALL_BYTES else scheduler.admitted(deadline, items)


def decoded(
    items: Sequence[bytes], kind: type[Part], decode: Callable[[Part], Item], size: int, deadline: Deadline
) -> Iterator[tuple[int, list[Item]]]:
    """Decode `size` items at a time. Yields the first one's index and the queries; a bad one raises."""
    for first in range(0, len(items), size):
        queries: list[Item] = []
        try:
            for item in items[first : first + size]:
                deadline.check()
                queries.append(decode(parse_item(kind, item)))
        except InvalidInput as error:
            raise under(f"queries[{first + len(queries)}]", error) from None
        yield first, queries
