"""Calls on one gRPC channel: unary, or as steps of a bidirectional stream."""

import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import grpc

from fogplan_serving.status import REQUEST_ID_KEY, request_id

# A stream stays on one replica and holds one of its threads, so it takes requests only for this long.
_STREAM_SECONDS = 0.25
_PAUSE_AFTER_REFUSAL = 10.0
_STREAMS_REFUSED = grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.RESOURCE_EXHAUSTED
_STREAM_BROKEN = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED


class Connection:
    """A channel to one service, whose methods' paths begin with `prefix`. Closes when it is collected."""

    def __init__(self, channel: grpc.Channel, prefix: str) -> None:
        self._channel: Any = channel
        self._prefix = prefix
        self._methods: dict[str, Any] = {}
        # A call takes its stream out of here, so that no two threads share one.
        self._idle_streams: dict[str, _Stream] = {}
        self._no_streams_until = 0.0
        self.closed = False

    def call(self, method: str, request: bytes, timeout: float) -> bytes:
        """Make a unary call. Raises grpc.RpcError."""
        if (invoke := self._methods.get(method)) is None:
            # Not as a registered method: registering one on a closed channel crashes the process.
            invoke = self._methods[method] = self._channel.unary_unary(self._prefix + method)
        metadata = ((REQUEST_ID_KEY, identity),) if (identity := request_id.get()) else None
        response: bytes = invoke(request, timeout, metadata)
        return response

    def exchange(self, method: str, request: bytes, timeout: float) -> bytes | None:
        """Send one request on a stream. Returns None if the stream was refused or broke before the answer.

        The `timeout` of a stream's first request, plus the stream's lifetime, is the deadline of them all.
        """
        now, stream = time.monotonic(), self._idle_streams.pop(method, None)
        if now < self._no_streams_until:
            return None
        if stream is None or now >= stream.closes_at:
            stream = _Stream(self._channel.stream_stream(self._prefix + method), timeout)
        try:
            response = stream.exchange(request)
        except grpc.RpcError as failure:
            if failure.code() in _STREAMS_REFUSED:
                self._no_streams_until = now + _PAUSE_AFTER_REFUSAL
            elif failure.code() not in _STREAM_BROKEN:
                raise
            return None
        if response is not None:
            self._idle_streams[method] = stream
        return response

    def close(self) -> None:
        self.closed = True
        self._channel.close()


class _Stream:
    """A call on which requests and responses alternate. It ends by itself at `closes_at`."""

    def __init__(self, invoke: Any, timeout: float) -> None:
        self.closes_at = time.monotonic() + _STREAM_SECONDS
        self._requests = queue.SimpleQueue[bytes]()
        self._responses = invoke(_take_until(self._requests, self.closes_at), timeout + _STREAM_SECONDS)

    def exchange(self, request: bytes) -> bytes | None:
        """The response, or None if the stream ended first."""
        try:
            self._requests.put(request)
            return next(self._responses, None)
        except BaseException:
            # After Ctrl-C, this stops the server's work on the request.
            self._responses.cancel()
            raise


def _take_until(requests: queue.SimpleQueue[bytes], end: float) -> Iterator[bytes]:
    with suppress(queue.Empty):
        while (remaining := end - time.monotonic()) > 0:
            yield requests.get(timeout=remaining)
