"""The planning step, over a batch: check, merge, gate, search, explore, guard."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from fogplan_core.belief import Belief
from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import FINISHED, RANK, RESUME, SCREEN
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import InvalidInput, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.inputs import INPUT
from fogplan_core.kernel import warm_up
from fogplan_core.options import Options
from fogplan_core.planning import ReplanCause, Request, Response, input_of
from fogplan_core.ports import Monitor, Predictor, Ranker, RankQuery, SlotRanker, candidates_of, scores_of
from fogplan_planner.decisions import RESULT_BYTES, Decisions
from fogplan_planner.rare import SLOW_PATH, Step
from fogplan_planner.step import FRONTIER, MONITORED, OWN_GATE, run
from fogplan_planner.workspace import WORKSPACES

Gate = Callable[[Belief, ReplanCause | None], ReplanCause | None]

# With fewer slots than this, a thread costs more to wake than it saves.
_SLOTS_A_THREAD = 64
_DONE = 1 << FINISHED


class Planner:
    """Keeps no episode state, so one planner serves any number of batches and threads.

    Without a monitor the pose is dead-reckoned and nothing is learned. `gate`, which may overrule the
    planner's own on whether to search again, is there for ablations.
    """

    def __init__(
        self,
        ranker: Ranker | SlotRanker,
        monitor: Monitor | None,
        *,
        gate: Gate | None = None,
        threads: int | None = None,
    ) -> None:
        self._ranker, self._monitor, self.gate = ranker, monitor, gate
        self.predictor = ranker if isinstance(ranker, Predictor) else None
        self._reads_slots, inline = isinstance(ranker, SlotRanker), type(ranker) is FrontierRanker
        self._mode = MONITORED * (monitor is not None) | FRONTIER * inline | OWN_GATE * (gate is not None)
        ports = [port for port in (None if inline else ranker, monitor) if port is not None]
        self._threads = (
            (threads or _cores())
            if not gate and all(getattr(port, "is_thread_safe", False) for port in ports)
            else 1
        )

    def warm_up(self) -> None:
        """Compile or load the planner's kernels, without a call to either port."""
        warm_up("fogplan_planner.step", "fogplan_planner.policy", "fogplan_core")

    def step(
        self,
        batch: Batch,
        inputs: bytes,
        images: bytes,
        changes: dict[int, tuple[str, Options]],
        deadline: Deadline = NO_DEADLINE,
        errors: dict[int, InvalidInput] | None = None,
    ) -> Decisions:
        """One step of each slot. A call that raises changes nothing.

        `changes` has the mission and options of each slot that begins, or for which either is new. A slot
        with bad input raises, unless there are `errors` to put that in; it is then of no more use.
        """
        before = batch.compiled_contexts
        step = Step(self, batch, inputs, images, deadline, errors)
        try:
            for index, (text, options) in changes.items():
                step.admit(index, text, options)
            if batch.size < 2 * _SLOTS_A_THREAD or self._threads == 1:
                self._drive(step, batch)
            else:
                self._drive_in_parts(step, batch)
        except BaseException:
            step.abandon()
            batch.undo_step(before)
            raise
        return step.decisions

    def _drive(self, step: Step, batch: Batch) -> None:
        w, deadline = WORKSPACES.take(), step.deadline
        inputs: bytes | memoryview = step.inputs
        results: bytearray | memoryview = step.decisions.results
        if batch.size < len(batch.slots):
            inputs, results = (
                memoryview(inputs)[batch.first * INPUT.size :],
                memoryview(results)[batch.first * RESULT_BYTES :],
            )
        while True:
            if deadline is not NO_DEADLINE:
                deadline.check()
            waiting = run(
                w, batch.addresses, batch.phases, inputs, step.images, results, step.stop, self._mode
            )
            if waiting == _DONE:
                break
            # The ports come last, so that each is called once for as many slots as can be.
            if waiting & SLOW_PATH:
                step.run_slow_path(batch, waiting)
            elif waiting & 1 << SCREEN and self._monitor:
                if verdicts := self._monitor.check(batch, deadline):
                    step.take(batch, verdicts)
            elif waiting & ~_DONE == 1 << RANK:
                self._rank(step, batch)
        WORKSPACES.give_back(w)

    def _drive_in_parts(self, step: Step, batch: Batch) -> None:
        count = min(self._threads, batch.size // _SLOTS_A_THREAD)
        first, *others = (
            batch.part(batch.size * part // count, batch.size * (part + 1) // count) for part in range(count)
        )
        # The futures come first, so that a Ctrl-C inside `submit` leaves no thread that `abandon` cannot see.
        step.running = [Future() for _ in others]
        for future, part in zip(step.running, others, strict=True):
            _threads(os.getpid()).submit(self._drive_for, future, step, part)
        self._drive(step, first)
        for future in step.running:
            future.result()

    def _drive_for(self, future: Future[None], step: Step, part: Batch) -> None:
        if future.set_running_or_notify_cancel():
            try:
                self._drive(step, part)
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)

    def _rank(self, step: Step, batch: Batch) -> None:
        ranker: Any = self._ranker
        try:
            step.decisions.ranker = (
                ranker.rank(batch, step.deadline) if self._reads_slots else _ask(ranker, batch, step.deadline)
            )
        except RankerUnavailable:
            step.deadline.check()
            version = _ask(FrontierRanker(), batch, NO_DEADLINE)
            for index in batch.waiting(RANK):
                extras = step.decisions.add(index)
                extras.ranker, extras.fell_back = version, True
        batch.pass_on(RANK, RESUME)

    def plan(
        self, requests: Sequence[Request], deadline: Deadline = NO_DEADLINE
    ) -> list[Response | InvalidInput]:
        """The same step, on beliefs as values. A bad request gets its error in its place and fails alone."""
        batch, errors, inputs, images = Batch(len(requests)), dict[int, InvalidInput](), [], bytearray()
        for index, request in enumerate(requests):
            try:
                if request.belief is not None:
                    batch.put(index, request.belief._replace(world=request.options.world), request.options)
                inputs.append(input_of(request, len(images)))
                images += request.observation.image.tobytes()
            except InvalidInput as error:
                errors[index] = error
                inputs.append(bytes(INPUT.size))
        changes = {index: (each.observation.mission, each.options) for index, each in enumerate(requests)}
        decisions = self.step(batch, b"".join(inputs), bytes(images), changes, deadline, errors)
        return [
            errors.get(index) or Response(decisions.one(index), batch.belief(index))
            for index in range(len(requests))
        ]


def _ask(ranker: Ranker, batch: Batch, deadline: Deadline) -> str:
    indices = list(batch.waiting(RANK))
    queries = [RankQuery(batch.belief(index), candidates_of(batch, index)) for index in indices]
    scores, version = ranker.score(queries, deadline)
    if [len(row) for row in scores] != [len(query.candidates) for query in queries]:
        raise RankerUnavailable("it did not give one score for each candidate")
    for index, row in zip(indices, scores, strict=True):
        scores_of(batch, index)[:] = row
    return version


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="fogplan")
