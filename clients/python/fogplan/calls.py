"""Calls a planner, and retries while it is unavailable or overloaded."""

import random
from typing import Any

from tenacity import Retrying, retry_if_exception_type, wait_exponential

from fogplan_core.errors import InvalidInput, Unavailable
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls

# An address that has never answered is more likely mistyped than restarting.
_FIRST_CONTACT_SECONDS = 3.0
_BACKOFF = wait_exponential(0.02, max=0.5)
# Tenacity's own jitter would disturb the caller's seeded generator.
_jitter = random.Random()


class RetryingCaller:
    """Sends serialised requests to a planner's replicas. The arguments are those of `Agent.connect`."""

    def __init__(
        self, addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool
    ) -> None:
        if not (0 < timeout < 1e9 and retry_for >= 0):
            raise InvalidInput(
                "timeout", "it must be a positive number of seconds, and retry_for not negative"
            )
        self._arguments = addresses, tls, timeout, retry_for, stream
        self._replicas = Replicas("planner", addresses, tls or Tls.from_environment())
        self.peer, self.close = self._replicas.peer, self._replicas.close
        self._timeout, self._retry_for = timeout, retry_for
        self._stream_method = "PlanStream" if stream else None
        self._retry_window = min(retry_for, _FIRST_CONTACT_SECONDS)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the arguments alone, so that a copy opens connections of its own."""
        return RetryingCaller, self._arguments

    def plan(self, data: bytes) -> bytes:
        return self._call("Plan", data, self._stream_method)

    def plan_batch(self, data: bytes) -> bytes:
        return self._call("PlanBatch", data, None)

    def _call(self, method: str, data: bytes, stream_method: str | None) -> bytes:
        """Call with retries.

        gRPC's own cover one dead replica; these cover a time when all are down or full.
        """
        try:
            return self._attempt(method, data, stream_method)
        except Unavailable:
            if not self._retry_for:
                raise
        # `retry_for` counts from the first failure, however long that attempt took.
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=lambda state: _BACKOFF(state) * _jitter.random(),
            stop=lambda state: (state.seconds_since_start or 0) + state.upcoming_sleep > self._retry_window,
            reraise=True,
        )(self._attempt, method, data, None)

    def _attempt(self, method: str, data: bytes, stream_method: str | None) -> bytes:
        try:
            answer = self._replicas.call(method, data, self._timeout, stream_method)
        except Overloaded:
            self._retry_window = self._retry_for
            raise
        self._retry_window = self._retry_for
        return answer
