"""Each port over gRPC, in both forms, against the implementation in process."""

import time
from contextlib import closing

import numpy as np
import pytest

from fogplan import Tls, Unavailable
from fogplan_core.belief import Pose
from fogplan_core.belief.packing import blind_run_of
from fogplan_core.deadline import Deadline
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.errors import DeadlineExceeded, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.limits import MAX_BATCH
from fogplan_core.ports import Verdict
from fogplan_core.wire.packed import LAYOUT, PackedSlot
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.planner import Planner
from fogplan_planner.service import remote_monitor, remote_ranker
from fogplan_planner.service.remote_monitor import RemoteMonitor
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_proto.v1 import monitor_pb2, ranker_pb2
from serving.support import check_with, impostor, own_traffic, rank_with, traffic


@pytest.fixture(params=["packed", "expanded"])
def form(request, monkeypatch):
    """With another layout, a port is told that its packed form is not taken."""
    if request.param == "expanded":
        for module in (remote_monitor, remote_ranker):
            monkeypatch.setattr(module, "LAYOUT", module.LAYOUT + 2)
    return request.param


@pytest.fixture
def monitor(form, services):
    with closing(RemoteMonitor(services.monitors[0].address, Tls())) as remote:
        check_with(remote, traffic().checks[:1])
        assert remote._takes_packed == (form == "packed")
        yield remote


def test_a_ranker_scores_each_candidate_whatever_shares_its_batch(form, services):
    queries = (traffic().ranks * 20)[: MAX_BATCH + 1]
    with closing(RemoteRanker(services.rankers[0].address, Tls())) as ranker:
        rank_with(ranker, queries[:1])
        assert ranker._takes_packed == (form == "packed")
        scores, version = rank_with(ranker, queries)
    assert version == "frontier"
    assert all(map(np.array_equal, scores, FrontierRanker().score(queries).scores))


def as_verdict(check, answer):
    """The expanded form has a verdict for an ordinary step too."""
    if isinstance(answer, Verdict):
        return answer
    move = MoveRecord.from_buffer_copy(answer)
    ledger = check.belief.ledger._replace(blind_run=blind_run_of(move.blind_run))
    return Verdict(Pose(move.x, move.y, move.heading), move.action, ledger)


def test_a_monitor_judges_each_step_whatever_shares_its_batch(form, monitor):
    checks = traffic().checks
    assert len(checks) > MAX_BATCH
    local = check_with(LocalMonitor(), checks)
    verdicts = list(map(as_verdict, checks, local))
    assert check_with(monitor, checks) == (local if form == "packed" else verdicts)
    assert any(v.pose is None for v in verdicts) and any(v.divergences for v in verdicts)


def test_a_batch_too_large_for_one_message_is_split(monitor):
    def enlarged(check):
        chart = check.belief.chart
        pad = [(0, 256 - side) for side in chart.tiles.shape]
        chart = chart._replace(
            tiles=np.pad(chart.tiles, pad), seen_at=np.pad(chart.seen_at, pad, constant_values=-1)
        )
        return check._replace(belief=check.belief._replace(chart=chart))

    checks = traffic().checks[:20]
    assert check_with(monitor, list(map(enlarged, checks))) == check_with(monitor, checks)


def test_a_planner_acts_the_same_through_either_form(form, services, monitor):
    with closing(RemoteRanker(services.rankers[0].address, Tls())) as ranker:
        for recorded in (traffic(), own_traffic()):
            answers = Planner(ranker, monitor).plan(
                [each._replace(options=each.options._replace(explain=False)) for each in recorded.requests]
            )
            for answer, (decision, belief) in zip(answers, recorded.responses, strict=True):
                assert answer.decision == decision._replace(ranked=None, prediction=None)
                assert PackedSlot.of(answer.belief, b"") == PackedSlot.of(belief, b"")


def packed_moves(**fields):
    return monitor_pb2.CheckResponse(packed={"layout": LAYOUT, "rows": bytes(MoveRecord(**fields))})


@pytest.mark.parametrize(
    "answer", [b"", b"\xff", ranker_pb2.ScoreResponse(scores=[b"odd"]).SerializeToString()]
)
def test_nonsense_from_a_ranker_counts_as_no_ranker(answer):
    with (
        impostor(lambda *_: answer) as address,
        closing(RemoteRanker(address, Tls())) as port,
        pytest.raises(RankerUnavailable),
    ):
        rank_with(port, traffic().ranks[:1])


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"\xff",
        monitor_pb2.CheckResponse(verdicts=[{"y": 9**9}]).SerializeToString(),
        *(
            packed_moves(**fields).SerializeToString()
            for fields in ({"y": 999}, {"heading": 4}, {"action": 7}, {"action": -1})
        ),
    ],
)
def test_nonsense_from_a_monitor_counts_as_no_monitor(answer):
    with (
        impostor(lambda *_: answer) as address,
        closing(RemoteMonitor(address, Tls())) as port,
        pytest.raises(Unavailable),
    ):
        port._takes_packed = True
        check_with(port, traffic().checks[:1])


@pytest.mark.parametrize(
    ("kind", "method", "queries"), [(RemoteRanker, rank_with, "ranks"), (RemoteMonitor, check_with, "checks")]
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
        method(port, batch, Deadline(0.5))
    assert 0 < given[0] < 0.6
