"""Backends: where an agent's steps are planned, in this process or on a server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from fogplan_core.belief import Belief
from fogplan_core.observation import View
from fogplan_core.options import Options
from fogplan_core.ports import Ranker
from fogplan_serving.tls import Tls

if TYPE_CHECKING:
    from fogplan_planner.decisions import Decisions
    from fogplan_ranker.checkpoint import Checkpoint

TIMEOUT, RETRY_FOR = 30.0, 15.0


class Backend(Protocol):
    """Holds the beliefs of an agent's slots, one slot for each environment.

    It can be pickled and deep-copied, with those beliefs.
    """

    def step(self, inputs: bytes, images: bytes, changes: dict[int, tuple[str, Options]], /) -> "Decisions":
        """Plan one step of every slot.

        `inputs` has an `Input` record for each slot, which points into `images`. `changes` has the mission
        and the options of each slot for which they are new.
        """

    def mark(self) -> Any:
        """A token for `undo`, to be taken before a step."""

    def undo(self, mark: Any, /) -> None:
        """Undo the one step made since `mark`, if any, and any `clear` that followed it."""

    def belief(self, slot: int, /) -> Belief | None: ...

    def assign(self, beliefs: Sequence[Belief | None], options: Sequence[Options], /) -> None:
        """Replace every slot's belief. A call that raises replaces none."""

    def clear(self, slot: int, /) -> None: ...

    def close(self) -> None: ...


class Embedded:
    """Plans in this process."""

    def __init__(
        self,
        size: int,
        ranker: "str | Ranker | Checkpoint",
        monitor: bool,
        threads: int | None = None,
        plans: bool = True,
    ) -> None:
        # Imported here, so that a remote agent never loads the planner.
        from fogplan_monitor.monitor import LocalMonitor
        from fogplan_planner.planner import Planner
        from fogplan_planner.slot import PlannerBatch
        from fogplan_ranker.checkpoint import Checkpoint
        from fogplan_ranker.load import checkpoint_named, is_built_in, load_ranker, model_of

        # A copy gets the weights themselves, since the file may have changed or be on another machine.
        if isinstance(ranker, str) and not is_built_in(ranker):
            ranker = checkpoint_named(ranker)
        self._arguments = size, ranker, monitor, threads, plans
        if isinstance(ranker, str):
            ranker = load_ranker(ranker)
        elif isinstance(ranker, Checkpoint):
            ranker = model_of(ranker, "auto")
        self.planner = Planner(ranker, LocalMonitor() if monitor else None, threads=threads, plans=plans)
        self._batch = PlannerBatch(size)

    def step(self, inputs: bytes, images: bytes, changes: dict[int, tuple[str, Options]]) -> "Decisions":
        return self.planner.step(self._batch, inputs, images, changes)

    def mark(self) -> Any:
        return self._batch.compiled_contexts

    def undo(self, mark: Any) -> None:
        self._batch.undo_step(mark)

    def belief(self, slot: int) -> Belief | None:
        return self._batch.belief(slot) if self._batch.has_begun(slot) else None

    def view(self, slot: int) -> View:
        """The slot's latest observation, as the planner has read it."""
        return self._batch.view(slot)

    def assign(self, beliefs: Sequence[Belief | None], options: Sequence[Options]) -> None:
        batch = type(self._batch)(len(beliefs))
        for slot, belief in enumerate(beliefs):
            if belief is not None:
                batch.put(slot, belief, options[slot])
        self._batch = batch

    def clear(self, slot: int) -> None:
        self._batch.clear(slot)

    def close(self) -> None:
        pass

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the arguments and the beliefs. The batch holds pointers, so it cannot be copied."""
        beliefs = [self.belief(slot) for slot in range(self._batch.size)]
        return (
            Embedded,
            self._arguments,
            (beliefs, [each and each.options for each in self._batch.compiled_contexts]),
        )

    def __setstate__(self, state: tuple[list[Belief | None], list[Options]]) -> None:
        self.assign(*state)


def connect(
    size: int, addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool
) -> Backend:
    """A backend of `size` slots that plans on the servers at `addresses`."""
    # Imported here, so that an embedded agent never loads gRPC.
    from fogplan.remote import Remote

    return Remote(size, addresses, tls, timeout, retry_for, stream)
