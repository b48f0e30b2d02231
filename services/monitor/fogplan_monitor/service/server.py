"""The monitor as a gRPC service."""

from fogplan_core.deadline import Deadline
from fogplan_core.wire.checking import decode_check_query, write_verdict
from fogplan_monitor.monitor import LocalMonitor
from fogplan_proto.v1.monitor_pb2 import CheckQuery, CheckResponse
from fogplan_serving.batches import admitted, decoded, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.turns import Turns

# Queries between two looks at the deadline.
_SLICE = 32


def build() -> Service:
    monitor, turns = LocalMonitor(), Turns()
    monitor.warm_up()

    def check(data: bytes, deadline: Deadline) -> bytes:
        items, response = unpack("queries", data), CheckResponse()
        add = response.verdicts.add
        with admitted(turns, data, len(items), deadline) as turn:
            for queries in decoded(items, CheckQuery, decode_check_query, _SLICE, turn):
                for query, verdict in zip(queries, monitor.check(queries, turn), strict=True):
                    write_verdict(add(), verdict, query.belief)
        return response.SerializeToString()

    return Service({"Check": check}, {"CheckStream": check})
