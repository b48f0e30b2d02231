"""The monitor port, over gRPC."""

from collections.abc import Sequence

from fogplan_core.belief.view import ViewHeader
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import DIAGNOSE, SCREEN
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.errors import FogplanError, Unavailable
from fogplan_core.ports import Verdict
from fogplan_core.wire.arrays import ALL_VALID, BLIND_RUN_CHECKS, read_moves, write_views
from fogplan_core.wire.loading import queries_in
from fogplan_core.wire.monitoring import decode_verdict, write_check_query
from fogplan_core.wire.packed import LAYOUT, runs, write_slots
from fogplan_core.wire.validation import parse
from fogplan_planner.service.upstream import call_upstream
from fogplan_proto.v1 import monitor_pb2 as pb
from fogplan_serving.batches import split
from fogplan_serving.logs import log
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls

_TIMEOUT = 10.0
_SIGHTING_BYTES, _MOVE_BYTES, _USUAL_CELLS = ViewHeader.size(), MoveRecord.size(), 7 * 7


class RemoteMonitor:
    """A monitor behind gRPC. It is sent the packed form only if its last answer named the same layout."""

    def __init__(self, addresses: str, tls: Tls) -> None:
        self._replicas, self._takes_packed = Replicas("monitor", addresses, tls), False
        self.close = self._replicas.close

    def check(self, batch: Batch, deadline: Deadline = NO_DEADLINE) -> dict[int, Verdict]:
        verdicts: dict[int, Verdict] = {}
        try:
            if not (self._takes_packed and self._check_packed(batch, verdicts, deadline)):
                self._check_expanded(batch, verdicts, deadline)
        except Overloaded:
            raise Overloaded("the monitor is overloaded; try again shortly") from None
        except FogplanError as error:
            deadline.check()
            # Addresses and causes are the operator's business, not the caller's.
            log.warning("no verdict from the monitor", cause=str(error))
            raise Unavailable("no monitor answered, and no step goes unchecked") from None
        deadline.check()
        return verdicts

    def _check_packed(self, batch: Batch, verdicts: dict[int, Verdict], deadline: Deadline) -> bool:
        """Check the waiting slots, and add to `verdicts`. False if the monitor has another layout."""
        indices = list(batch.waiting(SCREEN))
        slots, rows = queries_in(batch, indices), bytearray(len(indices) * _SIGHTING_BYTES)
        cells = bytearray(len(indices) * _USUAL_CELLS)
        while (size := write_views(batch.addresses, batch.phases, rows, cells)) != len(cells):
            cells = bytearray(size)
        # In a call that has to be split, each part carries its own views.
        sizes = [size] if len(slots) == 1 else [_cells_of(batch, index) for index in indices]
        for run in runs(slots, sizes):
            request, start = pb.CheckRequest(), sum(sizes[: run.start])
            write_slots(request.packed, LAYOUT, slots[run])
            request.packed.rows = bytes(rows[run.start * _SIGHTING_BYTES : run.stop * _SIGHTING_BYTES])
            request.packed.cells = bytes(cells[start : start + sum(sizes[run])])
            response = self._call(request.SerializeToString(), deadline)
            if response.packed.layout != LAYOUT:
                return False
            moves = response.packed.rows
            is_whole = len(moves) == len(indices[run]) * _MOVE_BYTES
            if (
                not is_whole
                or read_moves(batch.addresses, batch.phases, moves, BLIND_RUN_CHECKS) != ALL_VALID
            ):
                raise FogplanError("it did not give a sound move for each query")
            _apply_response(
                batch,
                [index for index in batch.waiting(DIAGNOSE) if index not in verdicts],
                response,
                verdicts,
            )
        return True

    def _check_expanded(self, batch: Batch, verdicts: dict[int, Verdict], deadline: Deadline) -> None:
        indices = list(batch.waiting(SCREEN))
        for part, request in split(indices, pb.CheckQuery, lambda out, at: write_check_query(out, batch, at)):
            _apply_response(batch, part, self._call(request, deadline), verdicts)

    def _call(self, request: bytes, deadline: Deadline) -> pb.CheckResponse:
        response = parse(
            pb.CheckResponse, call_upstream(self._replicas, "Check", request, deadline, _TIMEOUT), "response"
        )
        self._takes_packed = response.packed.layout == LAYOUT
        return response


def _cells_of(batch: Batch, index: int) -> int:
    seen = batch.slots[index].seen
    return seen.width * seen.height


def _apply_response(
    batch: Batch, indices: Sequence[int], response: pb.CheckResponse, into: dict[int, Verdict]
) -> None:
    if len(response.verdicts) != len(indices):
        raise FogplanError(f"{len(response.verdicts)} verdicts for {len(indices)} queries")
    for index, message in zip(indices, response.verdicts, strict=False):
        into[index] = decode_verdict(message, batch.belief(index))
        batch.enter(index, DIAGNOSE)
