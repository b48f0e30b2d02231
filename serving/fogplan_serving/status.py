"""Converts errors to gRPC statuses and back, and holds the current request id."""

from contextvars import ContextVar
from typing import NamedTuple, NoReturn

import grpc
from google.protobuf.any_pb2 import Any
from google.rpc.error_details_pb2 import BadRequest
from google.rpc.status_pb2 import Status

from fogplan_core.errors import DeadlineExceeded, FogplanError, InvalidInput, Unavailable

REQUEST_ID_KEY = "x-request-id"
# The id of the call that this thread is serving. The calls that it makes in turn carry it.
request_id: ContextVar[str] = ContextVar("request_id", default="")

# A status travels in headers, and a peer drops a call whose headers pass 8 KiB.
_LONGEST_PROBLEM = 200
_LONGEST_REQUEST_ID = 64


class Overloaded(Unavailable):
    """A server refused the call because it was at capacity."""


class ErrorStatus(NamedTuple):
    """A status with its google.rpc.Status attached.

    grpcio-status would build this, but each of its releases pins protobuf, and users' own libraries pin it.
    """

    code: grpc.StatusCode
    details: str
    trailing_metadata: tuple[tuple[str, str | bytes], ...]


def set_request_id(identity: str) -> None:
    request_id.set(identity[:_LONGEST_REQUEST_ID])


def status_of(error: Exception) -> ErrorStatus:
    """The status for an error. An unexpected one becomes INTERNAL, and its text is never sent."""
    code, text, details = grpc.StatusCode.INTERNAL, f"internal error in request {request_id.get()}", []
    if isinstance(error, InvalidInput):
        problem = error.problem[:_LONGEST_PROBLEM]
        code, text, details = grpc.StatusCode.INVALID_ARGUMENT, f"{error.field}: {problem}", [Any()]
        details[0].Pack(BadRequest(field_violations=[{"field": error.field, "description": problem}]))
    elif isinstance(error, DeadlineExceeded):
        code, text = grpc.StatusCode.DEADLINE_EXCEEDED, str(error)
    elif isinstance(error, Overloaded):
        code, text = grpc.StatusCode.RESOURCE_EXHAUSTED, str(error)
    elif isinstance(error, Unavailable):
        code, text = grpc.StatusCode.UNAVAILABLE, str(error)
    rich = Status(code=code.value[0], message=text, details=details)
    return ErrorStatus(code, text, (("grpc-status-details-bin", rich.SerializeToString()),))


def abort(context: grpc.ServicerContext, status: ErrorStatus) -> NoReturn:
    """End the call with this status. Unlike `abort_with_status`, `abort` is seen by OpenTelemetry."""
    context.set_trailing_metadata(status.trailing_metadata)
    context.abort(status.code, status.details)


def error_of(failure: grpc.RpcError, peer: str) -> FogplanError:
    """The error to raise for a failed call. `peer` describes the server, for the message."""
    code, text = failure.code(), failure.details() or ""
    if code == grpc.StatusCode.INVALID_ARGUMENT:
        field, _, problem = text.partition(": ")
        return InvalidInput(field, problem)
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return DeadlineExceeded(f"{peer} did not answer in time")
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return Overloaded(f"{peer} is overloaded: {text}")
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return Unavailable(f"{peer} is unavailable: {text}")
    if code == grpc.StatusCode.UNIMPLEMENTED:
        return FogplanError(f"{peer} is some other service")
    return FogplanError(f"{peer} failed with {code.name}: {text}")
