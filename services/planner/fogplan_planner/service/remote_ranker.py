"""The ranker port, over gRPC, behind a breaker: while no replica answers, no step waits for one."""

import threading
from collections.abc import Sequence

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import DeadlineExceeded, FogplanError, RankerUnavailable, Unavailable
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_core.wire.checks import parse
from fogplan_core.wire.ranking import decode_scores, write_rank_query
from fogplan_planner.service.upstream import ask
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
    def __init__(self, addresses: str, tls: Tls) -> None:
        self._replicas = Replicas("ranker", addresses, tls)
        self._down = False
        self._probing, self._closed = threading.Lock(), threading.Event()

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        if self._down:
            raise RankerUnavailable("no ranker is answering")
        try:
            ranking = self._ask(queries, deadline)
        except Overloaded as error:
            raise RankerUnavailable(str(error)) from None
        except (Unavailable, DeadlineExceeded) as error:
            # A timeout may be the caller's own haste or a huge batch, so only the probe can confirm it.
            self._start_probe(queries[:1], None if isinstance(error, DeadlineExceeded) else error)
            deadline.check()
            raise RankerUnavailable(str(error)) from None
        except FogplanError as error:
            log.warning("no scores from the ranker", cause=str(error))
            raise RankerUnavailable(str(error)) from None
        deadline.check()
        return ranking

    def close(self) -> None:
        self._closed.set()
        with self._probing:
            self._replicas.close()

    def _ask(self, queries: Sequence[RankQuery], deadline: Deadline) -> Ranking:
        scores: list[Scores] = []
        version = ""
        for part, request in split(queries, pb.RankQuery, write_rank_query):
            answer = ask(self._replicas, "Score", request, deadline, _TIMEOUT)
            response = parse(pb.ScoreResponse, answer, "response")
            if len(response.scores) != len(part):
                raise FogplanError(f"{len(response.scores)} rows of scores for {len(part)} queries")
            scores += map(decode_scores, response.scores, [len(query.candidates) for query in part])
            version = response.version[:_LONGEST_VERSION]
        return Ranking(scores, version)

    def _start_probe(self, queries: Sequence[RankQuery], failure: FogplanError | None) -> None:
        if self._probing.acquire(blocking=False):
            if failure:
                self._trip(failure)
            threading.Thread(target=self._probe, args=(queries,), name="ranker probe", daemon=True).start()

    def _trip(self, failure: FogplanError) -> None:
        if not self._down:
            self._down = True
            log.warning("ranker down; using the frontier score", cause=str(failure))

    def _probe(self, queries: Sequence[RankQuery]) -> None:
        """Repeats a real query until a replica answers it, if only with an error."""
        try:
            while not self._closed.is_set():
                try:
                    self._ask(queries, NO_DEADLINE)
                except (Unavailable, DeadlineExceeded) as error:
                    self._trip(error)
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
