"""Where an agent's steps are planned: in this process, or behind the same methods on a server."""

from collections.abc import Sequence
from typing import Protocol

from fogplan_core.belief import Belief
from fogplan_core.options import Options
from fogplan_core.planning import Decision
from fogplan_core.ports import Ranker
from fogplan_serving.tls import Tls

TIMEOUT, RETRY_FOR = 30.0, 15.0


class Backend(Protocol):
    """Holds the beliefs of an agent's slots."""

    def step(
        self, inputs: bytes, images: bytes, changes: dict[int, tuple[str, Options]], /
    ) -> Sequence[Decision]:
        """As `Planner.step`: an `Input` for each slot, and each mission and options that are new."""

    def belief(self, slot: int, /) -> Belief | None: ...

    def put(self, slot: int, belief: Belief, options: Options, /) -> None: ...

    def clear(self, slot: int, /) -> None: ...

    def close(self) -> None: ...


class Embedded:
    def __init__(self, size: int, ranker: str | Ranker, monitor: bool, threads: int | None = None) -> None:
        # Imported here, so that a remote agent never loads the planner.
        from fogplan_core.belief.batch import Batch
        from fogplan_monitor.monitor import LocalMonitor
        from fogplan_planner.planner import Planner
        from fogplan_ranker.load import load_ranker

        port = load_ranker(ranker) if isinstance(ranker, str) else ranker
        self.planner, self._batch = (
            Planner(port, LocalMonitor() if monitor else None, threads=threads),
            Batch(size),
        )
        self.put, self.clear = self._batch.put, self._batch.clear

    def step(
        self, inputs: bytes, images: bytes, changes: dict[int, tuple[str, Options]]
    ) -> Sequence[Decision]:
        return self.planner.step(self._batch, inputs, images, changes)

    def belief(self, slot: int) -> Belief | None:
        return self._batch.belief(slot) if self._batch.has_begun(slot) else None

    def close(self) -> None:
        pass


def connect(
    size: int, addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool
) -> Backend:
    # Imported here, so that an embedded agent never loads gRPC.
    from fogplan.remote import Remote

    return Remote(size, addresses, tls, timeout, retry_for, stream)
