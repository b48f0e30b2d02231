"""The ranker as a gRPC service."""

from collections.abc import Sequence

import numpy as np

from fogplan_core.belief import NEVER, Belief, Chart, Plan, Pose
from fogplan_core.belief.ledger import Ledger
from fogplan_core.deadline import Deadline
from fogplan_core.goal import Clause, Goal, Verb
from fogplan_core.ports import LOOK, RankQuery, Scores
from fogplan_core.wire.ranking import decode_rank_query, encode_scores
from fogplan_core.world.tiles import NOTHING
from fogplan_proto.v1 import ranker_pb2
from fogplan_ranker.features import features_of
from fogplan_ranker.load import Model, load_ranker
from fogplan_ranker.service import metrics
from fogplan_ranker.service.batching import Batcher
from fogplan_ranker.service.settings import RankerSettings
from fogplan_serving.batches import admitted, decoded, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.turns import ROOM, Turns, step_aside


def build(settings: RankerSettings) -> Service:
    ranker = load_ranker(settings.model, settings.device)
    version = ranker.score([_warm_up_query()]).version
    batcher = None
    if isinstance(ranker, Model):
        batcher = Batcher(ranker.score_batch, settings.max_batch, settings.batch_wait, settings.max_queue)
    turns = Turns(ROOM + settings.max_queue)
    metrics.MODEL.labels(version, ranker.device if isinstance(ranker, Model) else "cpu").set(1)

    def scores_of(queries: Sequence[RankQuery], deadline: Deadline) -> list[Scores]:
        if batcher is None:
            metrics.QUEUE_WAIT.observe(0)
            with metrics.timed_pass(len(queries)):
                return ranker.score(queries).scores
        batch = []
        for query in queries:
            deadline.check()
            batch.append(features_of(query))
        step_aside(deadline)
        return batcher.score_batch(batch)

    def score(data: bytes, deadline: Deadline) -> bytes:
        items, response = unpack("queries", data), ranker_pb2.ScoreResponse(version=version)
        with admitted(turns, data, len(items), deadline) as turn:
            # A large call lines up once for each pass, so that a single step waits for one pass at most.
            for queries in decoded(items, ranker_pb2.RankQuery, decode_rank_query, settings.max_batch, turn):
                response.scores.extend(map(encode_scores, scores_of(queries, turn)))
        return response.SerializeToString()

    return Service({"Score": score}, {"ScoreStream": score})


def _warm_up_query() -> RankQuery:
    tiles = np.pad(np.full((1, 1), NOTHING, np.uint8), 1)
    chart = Chart(tiles, np.full((3, 3), NEVER, np.int32), -1, -1)
    goal = Goal.of(Clause(Verb.FACE))
    belief = Belief(
        chart, Pose(0, 0, 0), NOTHING, (0, 0), 0, 0, 7, "", goal, 0, 0, 0, 0, 0, Plan(), Ledger(), None
    )
    return RankQuery(belief, np.array([[0, 0, 1, LOOK, 1, 1]], np.int32))
