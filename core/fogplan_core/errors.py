"""The errors that a caller can act on. Each maps to one gRPC status, and back again in the client."""


class FogplanError(Exception):
    """Base of every error that fogplan raises on purpose."""


class InvalidInput(FogplanError, ValueError):
    """A request that can never succeed. `field` is the path of the part at fault."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class Unavailable(FogplanError, ConnectionError):
    """A service did not answer. The same request may be sent again."""


class RankerUnavailable(Unavailable):
    """No ranker answered; the planner falls back to the frontier score."""


class DeadlineExceeded(FogplanError, TimeoutError):
    """The caller's deadline passed, or the caller went away, before the answer was ready."""
