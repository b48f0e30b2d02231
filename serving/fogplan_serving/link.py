"""Calls on one channel. A small one goes on a stream that is kept open, at half the cost."""

import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import grpc

from fogplan_proto.v1.envelope_pb2 import Envelope
from fogplan_serving.batches import SMALL_BYTES
from fogplan_serving.status import REQUEST_ID_KEY, request_id

# A stream stays on one replica, so it is replaced after this many steps.
STREAM_STEPS = 100
# An open stream holds one of the server's threads.
IDLE_SECONDS = 5.0
_PAUSE_AFTER_REFUSAL = 10.0
_NO_STREAMS = grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.RESOURCE_EXHAUSTED
_BROKEN = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED


class Stream:
    def __init__(self, begin: Any) -> None:
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._responses = begin(_requests(self._outbox))
        self.steps = 0

    def exchange(self, request: bytes) -> bytes | None:
        """None if the stream has ended."""
        self._outbox.put(request)
        self.steps += 1
        response: bytes | None = next(self._responses, None)
        return response

    def close(self) -> None:
        self._outbox.put(None)
        self._responses.cancel()


def _requests(outbox: queue.SimpleQueue[bytes | None]) -> Iterator[bytes]:
    with suppress(queue.Empty):
        while (request := outbox.get(timeout=IDLE_SECONDS)) is not None:
            yield request


class Call:
    """One request under way. A step on a stream has no gRPC deadline, so a watcher must end it."""

    __slots__ = ("ends", "link", "request", "sent", "stream")

    def __init__(self, link: "Link", request: bytes, ends: float) -> None:
        self.link, self.request, self.sent, self.ends = link, request, time.monotonic(), ends
        self.stream: Stream | None = None


class Link:
    """Its channel closes when the last call lets go of it."""

    def __init__(self, channel: grpc.Channel, path: str) -> None:
        self._channel: Any = channel
        self._path = path
        self._methods: dict[str, Any] = {}
        self._idle: list[Stream] = []
        self._no_streams_until = 0.0
        self.closed = False

    def send(self, call: Call, method: str, stream_method: str | None) -> bytes:
        """What a stream leaves unanswered goes as a plain call, to any replica."""
        if stream_method and len(call.request) <= SMALL_BYTES and call.sent >= self._no_streams_until:
            response = self._exchange(call, stream_method)
            if response is not None:
                return response
        if (invoke := self._methods.get(method)) is None:
            invoke = self._channel.unary_unary(self._path + method, _registered_method=True)
            self._methods[method] = invoke
        metadata = ((REQUEST_ID_KEY, identity),) if (identity := request_id.get()) else None
        answer: bytes = invoke(call.request, call.ends - time.monotonic(), metadata)
        return answer

    def close(self) -> None:
        self.closed = True
        self._channel.close()

    def _exchange(self, call: Call, method: str) -> bytes | None:
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = Stream(self._channel.stream_stream(self._path + method, _registered_method=True))
        call.stream, response = stream, None
        try:
            # A stream's metadata is sent once, so each step's id is appended as a field.
            response = stream.exchange(
                call.request + Envelope(request_id=request_id.get()).SerializeToString()
            )
        except grpc.RpcError as failure:
            if failure.code() in _NO_STREAMS:
                self._no_streams_until = time.monotonic() + _PAUSE_AFTER_REFUSAL
            elif failure.code() not in _BROKEN:
                raise
        finally:
            call.stream = None
            # Also after an interrupt, or the next step would read this one's answer.
            if response is None or stream.steps >= STREAM_STEPS:
                stream.close()
            else:
                self._idle.append(stream)
        return response
