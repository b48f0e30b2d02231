"""The monitor as a gRPC service."""

from fogplan_core.deadline import Deadline
from fogplan_core.wire.checking import decode_check_query, write_verdict
from fogplan_monitor.monitor import LocalMonitor
from fogplan_proto.v1.monitor_pb2 import CheckQuery, CheckResponse
from fogplan_serving.batches import decode_all
from fogplan_serving.dispatch import Service
from fogplan_serving.settings import Settings


def build(settings: Settings) -> Service:
    monitor = LocalMonitor()
    monitor.warm_up()

    def check(data: bytes, deadline: Deadline) -> bytes:
        queries = decode_all("queries", data, CheckQuery, decode_check_query)
        response = CheckResponse()
        add = response.verdicts.add
        for query, verdict in zip(queries, monitor.check(queries, deadline), strict=True):
            write_verdict(add(), verdict, query.belief)
        return response.SerializeToString()

    return Service({"Check": check})
