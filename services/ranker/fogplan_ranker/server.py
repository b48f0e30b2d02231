"""The ranker as a gRPC service."""

import time

import numpy as np
from prometheus_client import Gauge, Histogram

from fogplan_core.belief import NEVER, Belief, Chart, Plan, Pose
from fogplan_core.deadline import Deadline
from fogplan_core.goal import Clause, Goal, Verb
from fogplan_core.ledger import Ledger
from fogplan_core.ports import LOOK, RankQuery
from fogplan_core.rpc.batches import decode_all
from fogplan_core.rpc.dispatch import Service
from fogplan_core.rpc.metrics import BATCH_SIZES, SECONDS
from fogplan_core.rpc.settings import Settings
from fogplan_core.tiles import NOTHING
from fogplan_core.wire.ranking import decode_rank_query, encode_scores
from fogplan_proto.v1 import ranker_pb2
from fogplan_proto.v1.ranker_pb2 import ScoreResponse
from fogplan_ranker.load import load_ranker

_BATCH_SIZE = Histogram("fogplan_ranker_batch_size", "Queries scored together", buckets=BATCH_SIZES)
_INFERENCE = Histogram("fogplan_ranker_inference_seconds", "Time to score one batch", buckets=SECONDS)
_MODEL = Gauge(
    "fogplan_ranker_model", "Processes serving each model", ["version"], multiprocess_mode="livesum"
)


def build(settings: Settings) -> Service:
    ranker = load_ranker(settings.model)
    _MODEL.labels(ranker.score([_warm_up_query()]).version).set(1)

    def score(data: bytes, deadline: Deadline) -> bytes:
        queries = decode_all("queries", data, ranker_pb2.RankQuery, decode_rank_query)
        started = time.perf_counter()
        scores, version = ranker.score(queries, deadline)
        _INFERENCE.observe(time.perf_counter() - started)
        _BATCH_SIZE.observe(len(queries))
        return ScoreResponse(scores=map(encode_scores, scores), version=version).SerializeToString()

    return Service({"Score": score})


def _warm_up_query() -> RankQuery:
    tiles = np.pad(np.full((1, 1), NOTHING, np.uint8), 1)
    chart = Chart(tiles, np.full((3, 3), NEVER, np.int32), -1, -1)
    goal = Goal.of(Clause(Verb.FACE))
    belief = Belief(
        chart, Pose(0, 0, 0), NOTHING, (0, 0), 0, 0, 7, "", goal, 0, 0, 0, 0, 0, Plan(), Ledger(), None
    )
    return RankQuery(belief, np.array([[0, 0, 1, LOOK, 1, 1]], np.int32))
