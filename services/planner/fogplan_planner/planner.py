"""The planning step, over a batch: check, merge, gate, search, explore, guard."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache, partial
from importlib import import_module
from typing import Any

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.phases import FINISHED, RANK, SCREEN
from fogplan_core.errors import InvalidInput, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.inputs import INPUT
from fogplan_core.kernel import warm_up
from fogplan_core.options import Options
from fogplan_core.planning import Request, Response, input_of
from fogplan_core.ports import Monitor, Predictor, Ranker, RankQuery, SlotRanker, candidates_of, scores_of
from fogplan_planner.decisions import RESULT_BYTES, Decisions
from fogplan_planner.phases import DELIBERATE, EXPLAIN, SEARCH, SOLVE, TRACK
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import Gate, StepCall
from fogplan_planner.slow_path.dispatch import SLOW_PHASES, run_slow_path
from fogplan_planner.slow_path.episodes import admit
from fogplan_planner.slow_path.verdicts import accept_verdicts
from fogplan_planner.step import FRONTIER, MONITORED, OWN_GATE, TRACKS_ONLY, run
from fogplan_planner.threads import MIN_SLOTS_PER_THREAD, abandon, available_cores, run_in_parts
from fogplan_planner.workspace import WORKSPACES

_DONE = 1 << FINISHED
_DYNAMIC_PHASES = 1 << EXPLAIN | 1 << TRACK | 1 << SOLVE


class Planner:
    """Steps batches of episodes. It keeps no episode state, so any number of threads may share one.

    Without a monitor, the pose is dead-reckoned and nothing is learned. `gate` is for ablations: it
    overrules the planner on whether to search again. Without `plans`, it only updates the beliefs.
    """

    def __init__(
        self,
        ranker: Ranker | SlotRanker,
        monitor: Monitor | None,
        *,
        gate: Gate | None = None,
        threads: int | None = None,
        plans: bool = True,
    ) -> None:
        self._ranker, self._monitor, self._gate = ranker, monitor, gate
        self._predictor = ranker if isinstance(ranker, Predictor) else None
        self._reads_slots, inline = isinstance(ranker, SlotRanker), type(ranker) is FrontierRanker
        self._mode = MONITORED * (monitor is not None) | FRONTIER * inline | OWN_GATE * (gate is not None)
        self._mode |= TRACKS_ONLY * (not plans)
        ports = [port for port in (None if inline else ranker, monitor) if port is not None]
        self._threads = (
            (threads or available_cores())
            if not gate and all(getattr(port, "is_thread_safe", False) for port in ports)
            else 1
        )

    def warm_up(self) -> None:
        """Compile or load the planner's kernels, without a call to either port."""
        apart = _dynamic_step().__name__, _hierarchical_step().__name__
        warm_up(*apart, "fogplan_planner.step", "fogplan_planner.policy", "fogplan_core")

    def step(
        self,
        batch: PlannerBatch,
        inputs: bytes,
        images: bytes,
        changes: dict[int, tuple[str, Options]],
        deadline: Deadline = NO_DEADLINE,
        errors: dict[int, InvalidInput] | None = None,
    ) -> Decisions:
        """One step of each slot. A call that raises changes nothing.

        `changes` has the mission and options of each slot that begins, or for which either is new. Bad input
        raises, unless `errors` is given: the error is then put there, and that slot's belief is invalid.
        """
        if not isinstance(batch, PlannerBatch):
            raise TypeError(f"expected a PlannerBatch, not {type(batch).__name__}")
        before = batch.compiled_contexts
        running: list[Future[None]] = []
        stop = bytearray(1) if deadline is NO_DEADLINE else deadline.stop
        decisions = Decisions(batch.size, batch.begin_step())
        call = StepCall(inputs, images, deadline, stop, errors, self._gate, self._predictor, decisions)
        try:
            for index in errors or ():
                batch.enter(index, FINISHED)
            for index, (mission, options) in changes.items():
                admit(call, batch, index, mission, options)
            if batch.size < 2 * MIN_SLOTS_PER_THREAD or self._threads == 1:
                self._drive(call, batch)
            else:
                run_in_parts(partial(self._drive, call), batch, self._threads, running)
        except BaseException:
            abandon(running, call.stop)
            batch.undo_step(before)
            raise
        return decisions

    def _drive(self, call: StepCall, batch: PlannerBatch) -> None:
        """Run the compiled step, and serve the slots that wait, until all are finished."""
        w, deadline = WORKSPACES.take(), call.deadline
        inputs: bytes | memoryview = call.inputs
        results: bytearray | memoryview = call.decisions.results
        if batch.size < len(batch.slots):
            inputs, results = (
                memoryview(inputs)[batch.first * INPUT.size :],
                memoryview(results)[batch.first * RESULT_BYTES :],
            )
        while True:
            if deadline is not NO_DEADLINE:
                deadline.check()
            waiting = run(
                w, batch.addresses, batch.phases, inputs, call.images, results, call.stop, self._mode
            )
            if waiting == _DONE:
                break
            # The ports come last, so that each is called once for as many slots as can be.
            if waiting & SLOW_PHASES:
                run_slow_path(call, batch, waiting)
            elif waiting & _DYNAMIC_PHASES:
                _dynamic_step().run_dynamic_phases(w, batch, inputs, call.images, call.stop, waiting)
            elif waiting & 1 << DELIBERATE:
                _hierarchical_step().deliberate(w, batch, inputs, call.images, results)
            elif waiting & 1 << SCREEN and self._monitor:
                if verdicts := self._monitor.check(batch, deadline):
                    accept_verdicts(call, batch, verdicts)
            elif waiting & ~_DONE == 1 << RANK:
                self._rank(call, batch)
        WORKSPACES.give_back(w)

    def _rank(self, call: StepCall, batch: PlannerBatch) -> None:
        """Score the candidates of each slot in RANK, by the frontier score if the ranker is unavailable."""
        ranker: Any = self._ranker
        try:
            call.decisions.ranker = (
                ranker.rank(batch, call.deadline) if self._reads_slots else _ask(ranker, batch, call.deadline)
            )
        except RankerUnavailable:
            call.deadline.check()
            version = _ask(FrontierRanker(), batch, NO_DEADLINE)
            for index in batch.waiting(RANK):
                extras = call.decisions.add(index)
                extras.ranker, extras.fell_back = version, True
        batch.pass_on(RANK, SEARCH)

    def plan(
        self, requests: Sequence[Request], deadline: Deadline = NO_DEADLINE
    ) -> list[Response | InvalidInput]:
        """The same step, on beliefs as values. A bad request gets an error in place of its response."""
        batch, errors, inputs, images = (
            PlannerBatch(len(requests)),
            dict[int, InvalidInput](),
            [],
            bytearray(),
        )
        for index, request in enumerate(requests):
            try:
                if request.belief is not None:
                    batch.put(index, request.belief._replace(world=request.options.world), request.options)
                given, data = input_of(request, len(images))
                inputs.append(given)
                images += data
            except InvalidInput as error:
                errors[index] = error
                inputs.append(bytes(INPUT.size))
        changes = {index: (each.observation.mission, each.options) for index, each in enumerate(requests)}
        decisions = self.step(batch, b"".join(inputs), bytes(images), changes, deadline, errors)
        return [
            errors.get(index) or Response(decisions.one(index), batch.belief(index))
            for index in range(len(requests))
        ]


@cache
def _dynamic_step() -> Any:
    """The module, which is imported on first use so that no other world pays for compiling it."""
    return import_module("fogplan_planner.dynamic_step")


@cache
def _hierarchical_step() -> Any:
    """As `_dynamic_step`."""
    return import_module("fogplan_planner.hierarchical_step")


def _ask(ranker: Ranker, batch: PlannerBatch, deadline: Deadline) -> str:
    """Call a ranker that takes beliefs as values. Returns its version."""
    indices = list(batch.waiting(RANK))
    queries = [RankQuery(batch.belief(index), candidates_of(batch, index)) for index in indices]
    scores, version = ranker.score(queries, deadline)
    if [len(row) for row in scores] != [len(query.candidates) for query in queries]:
        raise RankerUnavailable("it did not give one score for each candidate")
    for index, row in zip(indices, scores, strict=True):
        scores_of(batch, index)[:] = row
    return version
