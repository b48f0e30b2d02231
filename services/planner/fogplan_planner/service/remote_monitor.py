"""The monitor port, over gRPC."""

from collections.abc import Sequence

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import FogplanError, Unavailable
from fogplan_core.ports import CheckQuery, Verdict
from fogplan_core.wire.checking import decode_verdict, write_check_query
from fogplan_core.wire.checks import parse
from fogplan_planner.service.upstream import ask
from fogplan_proto.v1 import monitor_pb2 as pb
from fogplan_serving.batches import split
from fogplan_serving.logs import log
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls

_TIMEOUT = 10.0


class RemoteMonitor:
    def __init__(self, addresses: str, tls: Tls) -> None:
        self._replicas = Replicas("monitor", addresses, tls)
        self.close = self._replicas.close

    def check(self, queries: Sequence[CheckQuery], deadline: Deadline = NO_DEADLINE) -> list[Verdict]:
        verdicts: list[Verdict] = []
        try:
            for part, request in split(queries, pb.CheckQuery, write_check_query):
                response = ask(self._replicas, "Check", request, deadline, _TIMEOUT)
                answers = parse(pb.CheckResponse, response, "response").verdicts
                if len(answers) != len(part):
                    raise FogplanError(f"{len(answers)} verdicts for {len(part)} queries")
                verdicts += map(decode_verdict, answers, [query.belief for query in part])
        except Overloaded:
            raise Overloaded("the monitor is overloaded; try again shortly") from None
        except FogplanError as error:
            deadline.check()
            # Addresses and causes are the operator's business, not the caller's.
            log.warning("no verdict from the monitor", cause=str(error))
            raise Unavailable("no monitor answered, and no step goes unchecked") from None
        deadline.check()
        return verdicts
