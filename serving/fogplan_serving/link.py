"""Calls on one channel. A small one goes on a stream that is kept open, at half the cost."""

import os
import time
import weakref
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

import grpc

from fogplan_proto.v1.envelope_pb2 import Envelope
from fogplan_serving.batches import SMALL_BYTES
from fogplan_serving.duplex import Stream, StreamEnded
from fogplan_serving.status import REQUEST_ID_KEY, request_id

# A stream stays on one replica and holds one of its threads, so it is soon replaced.
_STREAM_SECONDS = 0.25
_PAUSE_AFTER_REFUSAL = 10.0
_NO_STREAMS = grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.RESOURCE_EXHAUSTED
_BROKEN = grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED


class _Idle(NamedTuple):
    stream: Stream
    opened: float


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
        self._idle: deque[_Idle] = deque()
        self._no_streams_until = 0.0
        self.closed = False
        _links.add(self)

    def send(self, call: Call, method: str, stream_method: str | None) -> bytes:
        """What a stream leaves unanswered goes as a plain call, to any replica."""
        if stream_method and len(call.request) <= SMALL_BYTES and call.sent >= self._no_streams_until:
            response = self._exchange(call, stream_method)
            if response is not None:
                return response
        if (invoke := self._methods.get(method)) is None:
            # Not as a registered method: registering one on a closed channel crashes the process.
            invoke = self._methods[method] = self._channel.unary_unary(self._path + method)
        metadata = ((REQUEST_ID_KEY, identity),) if (identity := request_id.get()) else None
        answer: bytes = invoke(call.request, call.ends - time.monotonic(), metadata)
        return answer

    def close_idle(self, older_than: float = _STREAM_SECONDS) -> None:
        # A call may take the last one at any time.
        with suppress(IndexError):
            while self._idle[0].opened <= time.monotonic() - older_than:
                self._idle.popleft().stream.close()

    def close(self) -> None:
        self.closed = True
        self.close_idle(0)
        self._channel.close()

    def _exchange(self, call: Call, method: str) -> bytes | None:
        try:
            stream, opened = self._idle.pop()
        except IndexError:
            stream, opened = Stream(self._channel, self._path + method), call.sent
        call.stream, response = stream, None
        try:
            # A stream's metadata is sent once, so each step's id is appended as a field.
            response = stream.exchange(call.request + _id_field(request_id.get()))
        except StreamEnded as failure:
            if failure.code() in _NO_STREAMS:
                self._no_streams_until = time.monotonic() + _PAUSE_AFTER_REFUSAL
            elif failure.code() not in _BROKEN:
                raise
        finally:
            call.stream = None
            # Also after an interrupt, or the next step would read this one's answer.
            if response is None or call.sent > opened + _STREAM_SECONDS:
                stream.close()
            else:
                self._idle.append(_Idle(stream, opened))
        return response


def _close_all_idle() -> None:
    for link in list(_links):
        link.close_idle(0)


# With gRPC's fork support on, a child would wait for ever for the end of its parent's streams.
_links: weakref.WeakSet[Link] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all_idle)


def _id_field(identity: str) -> bytes:
    return Envelope(request_id=identity).SerializeToString() if identity else b""
