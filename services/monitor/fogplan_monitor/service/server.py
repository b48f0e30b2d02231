"""The monitor as a gRPC service."""

from collections.abc import Sequence

from fogplan_core.belief import Pose
from fogplan_core.belief.packing import blind_run_of
from fogplan_core.belief.view import ViewHeader
from fogplan_core.deadline import Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import SCREEN
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.errors import InvalidInput
from fogplan_core.kernel import warm_up
from fogplan_core.ports import Verdict
from fogplan_core.wire.arrays import ALL_VALID, WIDEST_VIEW, read_views, write_moves
from fogplan_core.wire.loading import give_back, load_queries
from fogplan_core.wire.monitoring import decode_check_query, write_verdict
from fogplan_core.wire.packed import LAYOUT, read_slots
from fogplan_monitor.monitor import LocalMonitor
from fogplan_proto.v1.monitor_pb2 import CheckQuery, CheckResponse
from fogplan_proto.v1.packed_pb2 import PackedSlots
from fogplan_serving.batches import admitted, decoded, size_of, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.scheduler import BatchScheduler

_SLICE = 256
_SIGHTING_BYTES, _MOVE_BYTES = ViewHeader.size(), MoveRecord.size()
_MONITOR = LocalMonitor()


def build() -> Service:
    """Compile the monitor's kernels, and return its methods."""
    scheduler = BatchScheduler()
    warm_up("fogplan_monitor", "fogplan_core")

    def check(data: bytes, deadline: Deadline) -> bytes:
        request, response = unpack("queries", data), CheckResponse()
        response.packed.layout = LAYOUT
        with admitted(scheduler, data, size_of(request), deadline) as scheduled:
            if not request.HasField("packed"):
                _check_expanded(request.items, response, scheduled)
            elif request.packed.layout == LAYOUT:
                _check_packed(request.packed, response, scheduled)
        return response.SerializeToString()

    return Service({"Check": check}, {"CheckStream": check})


def _check_packed(message: PackedSlots, out: CheckResponse, deadline: Deadline) -> None:
    slots, rows, cells, moves = read_slots(message), message.rows, message.cells, []
    if len(rows) != len(slots) * _SIGHTING_BYTES:
        raise InvalidInput("packed.rows", "each slot needs a sighting")
    for first in range(0, len(slots), _SLICE):
        part = slots[first : first + _SLICE]
        batch = load_queries(part, first, SCREEN, deadline)
        _load_views(batch, rows[first * _SIGHTING_BYTES : (first + _SLICE) * _SIGHTING_BYTES], cells, first)
        for index, verdict in _MONITOR.check(batch, deadline).items():
            write_verdict(out.verdicts.add(), verdict, batch.belief(index))
        moves.append(bytearray(len(part) * _MOVE_BYTES))
        write_moves(batch.addresses, batch.phases, moves[-1])
        if first + _SLICE < len(slots):
            cells = cells[sum(slot.seen.width * slot.seen.height for slot in batch.slots) :]
        give_back(batch)
    out.packed.rows = b"".join(moves)


def _check_expanded(items: Sequence[bytes], out: CheckResponse, deadline: Deadline) -> None:
    for first, queries in decoded(items, CheckQuery, decode_check_query, _SLICE, deadline):
        slots, rows, cells, beliefs = zip(*queries, strict=True)
        batch = load_queries(slots, first, SCREEN, deadline)
        _load_views(batch, b"".join(rows), b"".join(cells), first)
        verdicts = _MONITOR.check(batch, deadline)
        for index, belief in enumerate(beliefs):
            move = batch.slots[index].move
            ledger = belief.ledger._replace(blind_run=blind_run_of(move.blind_run))
            usual = Verdict(Pose(move.x, move.y, move.heading), move.action, ledger)
            write_verdict(out.verdicts.add(), verdicts.get(index, usual), belief)
        give_back(batch)


def _load_views(batch: Batch, rows: bytes, cells: bytes, first: int) -> None:
    """Copy each query's view into its slot, which grows if it must. Raises InvalidInput for a bad view."""
    while (index := read_views(batch.addresses, rows, cells)) != ALL_VALID:
        seen = ViewHeader.from_buffer_copy(rows, index * _SIGHTING_BYTES)
        if not len(batch.slots[index].tiles) < seen.width * seen.height <= WIDEST_VIEW**2:
            raise InvalidInput(
                f"queries[{first + index}].view", "it does not agree with itself, or its world"
            )
        batch.grow(index, seen.width * seen.height)
