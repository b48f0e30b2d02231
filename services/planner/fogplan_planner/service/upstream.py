"""Calls from the planner to the services behind it."""

from fogplan_core.deadline import Deadline
from fogplan_serving.replicas import SLOW_BYTES_PER_SECOND, Replicas
from fogplan_serving.scheduler import release_time_slice


def call_upstream(replicas: Replicas, method: str, request: bytes, deadline: Deadline, wait: float) -> bytes:
    """Call a ranker or a monitor. Allows `wait` seconds plus a slow link's round trip, up to the deadline."""
    timeout, remaining = wait + 2 * len(request) / SLOW_BYTES_PER_SECOND, deadline.remaining()
    release_time_slice(deadline)
    return replicas.call(method, request, timeout if remaining is None else min(timeout, remaining))
