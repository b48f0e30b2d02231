"""The ranker port over gRPC, behind a circuit breaker: while no replica answers, no step waits for one."""

import threading
from collections.abc import Sequence
from functools import partial

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import RANK
from fogplan_core.errors import DeadlineExceeded, FogplanError, RankerUnavailable, Unavailable
from fogplan_core.ports import RankQuery, candidates_of, scores_of
from fogplan_core.prediction import Prediction
from fogplan_core.wire.loading import queries_in
from fogplan_core.wire.packed import LAYOUT, runs, write_slots
from fogplan_core.wire.ranking import decode_prediction, decode_scores, write_rank_query
from fogplan_core.wire.validation import parse
from fogplan_planner.service.upstream import call_upstream
from fogplan_proto.v1 import ranker_pb2 as pb
from fogplan_serving.batches import split
from fogplan_serving.logs import log
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls

# Long enough for a frozen replica to be dropped and the call to be retried on another.
_TIMEOUT = 3.0
_PROBE_EVERY = 0.1
_LONGEST_VERSION = 128


class RemoteRanker:
    """A ranker behind gRPC. It is sent the packed form only if its last answer named the same layout."""

    def __init__(self, addresses: str, tls: Tls) -> None:
        self._replicas = Replicas("ranker", addresses, tls)
        self._down = self._takes_packed = False
        self._probing, self._closed = threading.Lock(), threading.Event()

    def rank(self, batch: Batch, deadline: Deadline) -> str:
        if self._down:
            raise RankerUnavailable("no ranker is answering")
        indices = list(batch.waiting(RANK))
        try:
            version = self._rank_packed(batch, indices, deadline) if self._takes_packed else None
            if version is None:
                version = self._rank_expanded(batch, indices, deadline)
        except Overloaded as error:
            raise RankerUnavailable(str(error)) from None
        except (Unavailable, DeadlineExceeded) as error:
            # A timeout may be due to a short deadline or a huge batch, so it opens the breaker only if the
            # probe fails too.
            ((_, query),) = split(indices[:1], pb.RankQuery, partial(_write, batch))
            self._start_probe(query, None if isinstance(error, DeadlineExceeded) else error)
            deadline.check()
            raise RankerUnavailable(str(error)) from None
        except FogplanError as error:
            log.warning("no scores from the ranker", cause=str(error))
            raise RankerUnavailable(str(error)) from None
        deadline.check()
        return version

    def predict(self, batch: Batch, index: int, deadline: Deadline) -> Prediction | None:
        request = pb.ScoreRequest()
        _write(batch, request.queries.add(predict=True), index)
        try:
            return decode_prediction(self._call(request.SerializeToString(), deadline).prediction)
        except FogplanError:
            deadline.check()
            return None

    def close(self) -> None:
        self._closed.set()
        with self._probing:
            self._replicas.close()

    def _rank_packed(self, batch: Batch, indices: list[int], deadline: Deadline) -> str | None:
        """Score the slots' candidates. Returns the ranker's version, or None if it has another layout."""
        slots, candidates = queries_in(batch, indices), [candidates_of(batch, at).tobytes() for at in indices]
        for run in runs(slots, map(len, candidates)):
            request = pb.ScoreRequest()
            write_slots(request.packed, LAYOUT, slots[run])
            request.packed.candidates.extend(candidates[run])
            response = self._call(request.SerializeToString(), deadline)
            if response.packed.layout != LAYOUT:
                return None
            version = _apply_response(batch, indices[run], response)
        return version

    def _rank_expanded(self, batch: Batch, indices: list[int], deadline: Deadline) -> str:
        for part, request in split(indices, pb.RankQuery, partial(_write, batch)):
            version = _apply_response(batch, part, self._call(request, deadline))
        return version

    def _call(self, request: bytes, deadline: Deadline) -> pb.ScoreResponse:
        response = parse(
            pb.ScoreResponse, call_upstream(self._replicas, "Score", request, deadline, _TIMEOUT), "response"
        )
        self._takes_packed = response.packed.layout == LAYOUT
        return response

    def _start_probe(self, query: bytes, failure: FogplanError | None) -> None:
        if self._probing.acquire(blocking=False):
            if failure:
                self._open_breaker(failure)
            threading.Thread(target=self._probe, args=(query,), name="ranker probe", daemon=True).start()

    def _open_breaker(self, failure: FogplanError) -> None:
        if not self._down:
            self._down = True
            log.warning("ranker down; using the frontier score", cause=str(failure))

    def _probe(self, query: bytes) -> None:
        """Repeats a real query until a replica answers it, if only with an error."""
        try:
            while not self._closed.is_set():
                try:
                    self._call(query, NO_DEADLINE)
                except (Unavailable, DeadlineExceeded) as error:
                    self._open_breaker(error)
                    self._closed.wait(_PROBE_EVERY)
                    continue
                except FogplanError:
                    pass
                if self._down:
                    log.info("ranker back")
                break
        finally:
            self._down = False
            self._probing.release()


def _write(batch: Batch, out: pb.RankQuery, index: int) -> None:
    query = RankQuery(batch.belief(index), candidates_of(batch, index))
    write_rank_query(out, query, batch.compiled_contexts[index].options)


def _apply_response(batch: Batch, indices: Sequence[int], response: pb.ScoreResponse) -> str:
    if len(response.scores) != len(indices):
        raise FogplanError(f"{len(response.scores)} rows of scores for {len(indices)} queries")
    for index, data in zip(indices, response.scores, strict=True):
        scores = scores_of(batch, index)
        scores[:] = decode_scores(data, len(scores))
    return response.version[:_LONGEST_VERSION]
