"""Where an agent's steps are planned: in this process, or behind the same methods on a server."""

from collections.abc import Sequence
from typing import Protocol

from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Request, Response
from fogplan_core.ports import Ranker
from fogplan_serving.tls import Tls

TIMEOUT, RETRY_FOR = 30.0, 15.0


class Backend(Protocol):
    """A belief that comes out of `plan` is a token: only `opened` may look inside it."""

    def plan(self, requests: Sequence[Request], /) -> list[Response | InvalidInput]: ...

    def opened(self, token: Belief) -> Belief: ...

    def close(self) -> None: ...


class Embedded:
    def __init__(self, ranker: str | Ranker, monitor: bool) -> None:
        # Imported here, so that a remote agent never loads numba or torch.
        from fogplan_monitor.monitor import LocalMonitor
        from fogplan_planner.planner import Planner
        from fogplan_ranker.load import load_ranker

        port = load_ranker(ranker) if isinstance(ranker, str) else ranker
        self.plan = Planner(port, LocalMonitor() if monitor else None).plan

    def opened(self, token: Belief) -> Belief:
        return token

    def close(self) -> None:
        pass


def connect(addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool) -> Backend:
    # Imported here, so that an embedded agent never loads gRPC.
    from fogplan.remote import Remote

    return Remote(addresses, tls, timeout, retry_for, stream)
