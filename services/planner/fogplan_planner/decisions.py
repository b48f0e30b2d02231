"""A step's results, which become `Decision` objects only when they are read."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Purpose, Subgoal
from fogplan_core.belief.ledger import Divergence
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.goal.purpose import FOR_THE_GOAL
from fogplan_core.planning import Abstention, Decision, Ranked, ReplanCause
from fogplan_core.prediction import Prediction
from fogplan_planner.policy import reasons
from fogplan_planner.results import Result

RESULT_BYTES = Result.size()
_ACTION = struct.Struct(f"{Result.offset_of('action')}xi")
_ACTION_OR_IDLE = Result.offset_of("action_or_idle")
_CAUSES, _ABSTENTIONS, _PURPOSES = (None, *ReplanCause), (None, *Abstention), tuple(Purpose)


@dataclass(slots=True)
class Extras:
    """The parts of one slot's decision that Python provides, because a `Result` cannot hold them."""

    divergences: tuple[Divergence, ...] = ()
    reason: str = ""  # why the planner gave up
    plan: bytes = b""  # if it is too long for the result
    ranker: str = ""  # its version, if that is not the call's
    fell_back: bool = False  # no ranker answered, so the frontier score was used
    ranked: Ranked | None = None
    prediction: Prediction | None = None
    costs: tuple[float, ...] | None = None


_NO_EXTRAS = Extras()


class Decisions(Sequence[Decision]):
    """A decision for each slot. It does not change once the step has returned."""

    __slots__ = ("compiled_contexts", "extras", "ranker", "results")

    def __init__(self, size: int, compiled_contexts: list[CompiledContext]) -> None:
        self.results, self.compiled_contexts, self.ranker = (
            bytearray(size * RESULT_BYTES),
            compiled_contexts,
            "frontier",
        )
        self.extras: dict[int, Extras] = {}

    def add(self, index: int) -> Extras:
        """The slot's extras, which are created if it has none."""
        return self.extras.setdefault(index, Extras())

    def actions(self) -> NDArray[np.int64]:
        """Each slot's action, with the idle action in place of an abstention."""
        return np.ndarray(len(self), np.int32, self.results, _ACTION_OR_IDLE, RESULT_BYTES).astype(np.int64)

    def one(self, index: int) -> Decision:
        """The slot's decision."""
        decision = _LazyDecision.__new__(_LazyDecision)
        (action,) = _ACTION.unpack_from(self.results, index * RESULT_BYTES)
        decision.action, decision._source, decision._index = None if action < 0 else action, self, index
        return decision

    def __len__(self) -> int:
        return len(self.results) // RESULT_BYTES

    def __iter__(self) -> Iterator[Decision]:
        return map(self.one, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Decision: ...

    @overload
    def __getitem__(self, index: slice) -> list[Decision]: ...

    def __getitem__(self, index: int | slice) -> Decision | list[Decision]:
        if index == 0:
            return self.one(0)
        chosen = range(len(self))[index]
        return self.one(chosen) if isinstance(chosen, int) else list(map(self.one, chosen))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _LazyDecision(Decision):
    """A decision that has its action, and computes its other fields when one is first read."""

    __slots__ = ("_index", "_source")
    _index: int
    _source: Decisions

    def __getattr__(self, name: str) -> Any:
        if name not in Decision.__slots__:
            raise AttributeError(f"'Decision' object has no attribute {name!r}")
        source, index = self._source, self._index
        result, extras = (
            Result.from_buffer(source.results, index * RESULT_BYTES),
            source.extras.get(index, _NO_EXTRAS),
        )
        compiled_context = source.compiled_contexts[index]
        if name == "plan":
            self.plan = tuple(extras.plan or bytes(result.plan)[: result.length])
        elif name == "reason":
            self.reason = reasons.reason_for(compiled_context, result, extras.reason)
        elif name == "intent":
            self.intent = reasons.intent_of(compiled_context, result, extras.reason)
        else:
            self._fill(result, extras, compiled_context)
        return object.__getattribute__(self, name)

    def _fill(self, result: Result, extras: Extras, compiled_context: CompiledContext) -> None:
        self.subgoal = Subgoal(_PURPOSES[result.purpose], tile=result.tile, x=result.x, y=result.y)
        self.nodes, self.cause, self.abstention = (
            result.nodes,
            _CAUSES[result.cause],
            _ABSTENTIONS[result.abstention],
        )
        self.divergences, self.ranked, self.ranker_fallback = (
            extras.divergences,
            extras.ranked,
            extras.fell_back,
        )
        self.ranker = (extras.ranker or self._source.ranker) if result.ranked else ""
        self.prediction = extras.prediction
        self.idle_action, self.costs = compiled_context.compiled_world.tables.idle, extras.costs
        self.costs_to_goal = extras.costs is not None and result.purpose in FOR_THE_GOAL
        tables = compiled_context.compiled_world.tables
        has_returns = extras.costs and tables.dynamics.maximises_return and not tables.is_hierarchical
        self.returns = tuple(-cost for cost in extras.costs or ()) if has_returns else None

    def __repr__(self) -> str:
        return repr(self._replace())
