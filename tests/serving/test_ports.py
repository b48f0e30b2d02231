"""One contract for each port, held by the implementation in process and by the one over gRPC."""

import time
from contextlib import closing

import numpy as np
import pytest

from fogplan import Tls, Unavailable
from fogplan_core.deadline import Deadline
from fogplan_core.errors import DeadlineExceeded, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.limits import MAX_BATCH
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.service.remote_monitor import RemoteMonitor
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_proto.v1 import monitor_pb2, ranker_pb2
from serving.support import impostor, traffic


@pytest.fixture(params=["local", "grpc"])
def ranker(request, services):
    with closing(RemoteRanker(services.rankers[0].address, Tls())) as remote:
        yield remote if request.param == "grpc" else FrontierRanker()


@pytest.fixture(params=["local", "grpc"])
def monitor(request, services):
    with closing(RemoteMonitor(services.monitors[0].address, Tls())) as remote:
        yield remote if request.param == "grpc" else LocalMonitor()


def test_a_ranker_scores_each_candidate_whatever_shares_its_batch(ranker):
    queries = (traffic().ranks * 20)[: MAX_BATCH + 1]
    scores, version = ranker.score(queries)
    assert version == "frontier"
    for query, row in zip(queries, scores, strict=True):
        assert row.dtype == np.float32
        assert np.array_equal(row, FrontierRanker().score([query]).scores[0])
    assert ranker.score([]).scores == []


def test_a_monitor_judges_each_step_whatever_shares_its_batch(monitor):
    queries = traffic().checks
    assert len(queries) > MAX_BATCH
    verdicts = monitor.check(queries)
    assert verdicts == [LocalMonitor().check([query])[0] for query in queries]
    assert any(v.pose is None for v in verdicts) and any(v.divergences for v in verdicts)
    assert monitor.check([]) == []


def test_a_batch_too_large_for_one_message_is_split(monitor):
    query = traffic().checks[0]
    chart = query.belief.chart
    pad = [(0, 256 - side) for side in chart.tiles.shape]
    chart = chart._replace(
        tiles=np.pad(chart.tiles, pad), seen_at=np.pad(chart.seen_at, pad, constant_values=-1)
    )
    assert monitor.check([query._replace(belief=query.belief._replace(chart=chart))] * 20) == monitor.check(
        [query] * 20
    )


@pytest.mark.parametrize(
    "answer", [b"", b"\xff", ranker_pb2.ScoreResponse(scores=[b"odd"]).SerializeToString()]
)
def test_nonsense_from_a_ranker_counts_as_no_ranker(answer):
    with (
        impostor(lambda *_: answer) as address,
        closing(RemoteRanker(address, Tls())) as port,
        pytest.raises(RankerUnavailable),
    ):
        port.score(traffic().ranks[:1])


@pytest.mark.parametrize(
    "answer", [b"", b"\xff", monitor_pb2.CheckResponse(verdicts=[{"y": 9**9}]).SerializeToString()]
)
def test_nonsense_from_a_monitor_counts_as_no_monitor(answer):
    with (
        impostor(lambda *_: answer) as address,
        closing(RemoteMonitor(address, Tls())) as port,
        pytest.raises(Unavailable),
    ):
        port.check(traffic().checks[:1])


@pytest.mark.parametrize(
    ("kind", "method", "queries"), [(RemoteRanker, "score", "ranks"), (RemoteMonitor, "check", "checks")]
)
def test_the_callers_deadline_is_passed_on_and_is_never_a_fallback(kind, method, queries):
    given = []

    def stall(request, context):
        given.append(context.time_remaining())
        while len(given) == 1 and context.is_active():
            time.sleep(0.01)
        return b""

    batch = getattr(traffic(), queries)[:1]
    with impostor(stall) as address, closing(kind(address, Tls())) as port, pytest.raises(DeadlineExceeded):
        getattr(port, method)(batch, Deadline(0.5))
    assert 0 < given[0] < 0.6
