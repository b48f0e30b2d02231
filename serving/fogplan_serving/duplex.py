"""Both ends of a stream on which requests and answers alternate.

grpcio's iterators pass each message through two more threads, which costs more than planning a step.
Its layer below sends and receives in one operation. That layer is private, so grpcio's version is capped.
"""

import queue
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import grpc

# The type stubs leave this module out.
_core: Any = import_module("grpc._cython.cygrpc")
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_NO_FLAGS = 0


class StreamEnded(grpc.RpcError):
    def __init__(self, status: Any) -> None:
        self._status = status

    def code(self) -> grpc.StatusCode:
        return _CODES.get(self._status.code(), grpc.StatusCode.UNKNOWN)

    def details(self) -> str:
        return str(self._status.details())


class Stream:
    """The caller's end, for one thread at a time. Any thread may `cancel` it."""

    # The events still to come. gRPC frees their queue after the last, and when a wait is interrupted.
    _due = 0

    def __init__(self, channel: Any, path: str) -> None:
        # An unused channel closes itself, and must outlast the call.
        self._channel = channel
        self._status = _core.ReceiveStatusOnClientOperation(_NO_FLAGS)
        batches = (
            ((_core.SendInitialMetadataOperation(None, _NO_FLAGS), self._status), None),
            ((_core.ReceiveInitialMetadataOperation(_NO_FLAGS),), None),
        )
        flags = _core.PropagationConstants.GRPC_PROPAGATE_DEFAULTS
        self._call = channel._channel.segregated_call(flags, path.encode(), None, None, None, None, batches)
        self._due = len(batches)

    def exchange(self, request: bytes) -> bytes:
        """Raises StreamEnded. After any exception, the stream is of no more use."""
        answer = _core.ReceiveMessageOperation(_NO_FLAGS)
        # An interrupt must leave none due, or `close` would wait on a freed queue.
        due, self._due = self._due, 0
        if self._call.operate((_core.SendMessageOperation(request, _NO_FLAGS), answer), answer):
            while self._call.next_event().tag is not answer:
                due -= 1
            response: bytes | None = answer.message()
            if response is not None:
                self._due = due
                return response
        self._await(due)
        raise StreamEnded(self._status)

    def cancel(self) -> None:
        self._call.cancel(_core.StatusCode.cancelled, "the caller closed the stream")

    def close(self) -> None:
        due, self._due = self._due, 0
        self.cancel()
        self._await(due)

    def __del__(self) -> None:
        if self._due:
            self.close()

    def _await(self, events: int) -> None:
        for _ in range(events):
            self._call.next_event()


def answer_each(requests: Iterator[bytes], context: Any, answer: Callable[[bytes], bytes]) -> None:
    """The server's end. Returns when the caller has finished or gone."""
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def deliver(event: Any) -> tuple[None, tuple[()]]:
        inbox.put(event.batch_operations[-1].message())
        return None, ()

    context.add_callback(lambda: inbox.put(None))
    request, begun = next(requests, None), False
    while request is not None:
        response = answer(request)
        if not context.is_active():
            return
        # Not sooner: once it has the headers, a client no longer retries the call.
        if not begun:
            context.send_initial_metadata(())
            begun = True
        both = _core.SendMessageOperation(response, _NO_FLAGS), _core.ReceiveMessageOperation(_NO_FLAGS)
        context._rpc_event.call.start_server_batch(both, deliver)
        request = inbox.get()
