"""A call that the planner makes on its caller's behalf."""

from fogplan_core.deadline import Deadline
from fogplan_serving.replicas import SLOW_BYTES_PER_SECOND, Replicas
from fogplan_serving.turns import step_aside


def ask(replicas: Replicas, method: str, request: bytes, deadline: Deadline, patience: float) -> bytes:
    """Waits for `patience` and a round trip on a slow link, or until the caller's deadline."""
    timeout, remaining = patience + 2 * len(request) / SLOW_BYTES_PER_SECOND, deadline.remaining()
    step_aside(deadline)
    return replicas.call(
        method, request, timeout if remaining is None else min(timeout, remaining), f"{method}Stream"
    )
