"""The status, metrics and log of each answer.

This is not an interceptor, because an interceptor sees a whole stream as one call.
"""

import time
from collections.abc import Callable
from typing import TypeAlias

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import FogplanError
from fogplan_serving.logs import log
from fogplan_serving.metrics import CALLS, LATENCY
from fogplan_serving.status import abort, status_of

Method: TypeAlias = Callable[[bytes, Deadline], bytes]

_OK = grpc.StatusCode.OK
_CODES = ("OK", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "UNAVAILABLE", "INTERNAL")


class MethodReporter:
    """Counts, times and logs one method's answers. Its metric series exist from its creation."""

    def __init__(self, service: str, name: str, logs_each: bool) -> None:
        self._name, self._logs_each = name, logs_each
        self.calls = {grpc.StatusCode[code]: CALLS.labels(service, name, code) for code in _CODES}
        self._answered, self._latency = self.calls[_OK], LATENCY.labels(service, name)

    def answer(self, method: Method, data: bytes, deadline: Deadline, context: grpc.ServicerContext) -> bytes:
        """Return the method's response, or abort the call with the status of its error."""
        started, code, counter = time.perf_counter(), _OK, self._answered
        try:
            return method(data, deadline)
        except Exception as error:
            status = status_of(error)
            code, counter = status.code, self.calls[status.code]
            if not isinstance(error, FogplanError) or code == grpc.StatusCode.INTERNAL:
                log.exception("call failed", method=self._name)
            else:
                log.info("call refused", method=self._name, code=code.name, detail=status.details)
        finally:
            seconds = time.perf_counter() - started
            counter.inc()
            self._latency.observe(seconds)
            if self._logs_each:
                log.debug("call", method=self._name, code=code.name, seconds=round(seconds, 6))
        return abort(context, status)
