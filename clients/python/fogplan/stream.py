"""A PlanStream that is opened on demand, and again after it has ended for any reason."""

import queue
from collections.abc import Iterator
from typing import Any

import grpc

from fogplan_core.errors import DeadlineExceeded, Unavailable
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import error_of


class _Call:
    """gRPC's sending thread holds this, and ends the call once `timeout` passes with nothing to send."""

    def __init__(self, replicas: Replicas, timeout: float) -> None:
        self.outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.waiting = self.timed_out = False
        self.responses: Any = None
        self.responses = replicas.open_stream("PlanStream", self._requests(timeout))

    def _requests(self, timeout: float) -> Iterator[bytes]:
        try:
            while (request := self.outbox.get(timeout=timeout)) is not None:
                self.waiting = True
                yield request
        except queue.Empty:
            if self.waiting and self.responses is not None:
                self.timed_out = True
                self.responses.cancel()


class Stream:
    def __init__(self, replicas: Replicas, timeout: float) -> None:
        self._replicas, self._timeout = replicas, timeout
        self._call: _Call | None = None

    def exchange(self, request: bytes) -> bytes | None:
        """None if the stream broke: the same request then goes as a plain call, to any replica."""
        response = None
        try:
            call = self._call = self._call or _Call(self._replicas, self._timeout)
            call.outbox.put(request)
            response = next(call.responses, None)
            call.waiting = False
        except Unavailable:
            pass
        except grpc.RpcError as failure:
            if call.timed_out:
                raise DeadlineExceeded(f"{self._replicas.peer} did not answer in time") from None
            if not isinstance(error := error_of(failure, self._replicas.peer), Unavailable):
                raise error from None
        finally:
            # Also after an interrupt, or the next step would read this one's answer.
            if response is None:
                self.close()
        return response

    def close(self) -> None:
        if self._call:
            self._call.outbox.put(None)
            self._call.responses.cancel()
            self._call = None
