"""The ranker as a gRPC service."""

from collections.abc import Iterator, Sequence

import numpy as np

from fogplan_core.belief import Belief
from fogplan_core.deadline import Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import RANK
from fogplan_core.errors import InvalidInput
from fogplan_core.frontier import frontier_scores
from fogplan_core.goal import Clause, Goal, Verb
from fogplan_core.kernel import warm_up
from fogplan_core.ports import LOOK, Candidates, RankQuery, Scores
from fogplan_core.wire.loading import give_back, load_queries
from fogplan_core.wire.packed import LAYOUT, PackedSlot, read_slots
from fogplan_core.wire.ranking import candidates_on, decode_slot, encode_scores, write_prediction
from fogplan_core.wire.validation import under
from fogplan_proto.v1 import ranker_pb2 as pb
from fogplan_proto.v1.envelope_pb2 import Envelope
from fogplan_ranker.features.extraction import features_in
from fogplan_ranker.load import load_ranker
from fogplan_ranker.models.model import Model
from fogplan_ranker.service import metrics
from fogplan_ranker.service.batching import Batcher
from fogplan_ranker.service.settings import RankerSettings
from fogplan_serving.batches import admitted, decoded, size_of, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.scheduler import CAPACITY, BatchScheduler, release_time_slice

_WARM_UP = RankQuery(Belief(goal=Goal.of(Clause(Verb.FACE))), np.array([[0, 0, 1, LOOK, 1, 1]], np.int32))


def build(settings: RankerSettings) -> Service:
    """Load and warm up the model, and return the ranker's methods."""
    ranker = load_ranker(settings.model, settings.device)
    version = ranker.score([_WARM_UP]).version
    warm_up("fogplan_core.engine.storage", "fogplan_ranker.features")
    batcher = None
    if isinstance(ranker, Model):
        batcher = Batcher(ranker.score_batch, settings.max_batch, settings.batch_wait, settings.max_queue)
    scheduler = BatchScheduler(CAPACITY + settings.max_queue)
    metrics.MODEL.labels(version, ranker.device if isinstance(ranker, Model) else "cpu").set(1)

    def scores_of(batch: Batch, candidates: list[Candidates], deadline: Deadline) -> list[Scores]:
        if batcher is None or not isinstance(ranker, Model):
            metrics.QUEUE_WAIT.observe(0)
            with metrics.timed_pass(len(candidates)):
                return list(map(frontier_scores, candidates))
        features = []
        for index, rows in enumerate(candidates):
            deadline.check()
            features.append(features_in(ranker.atlas, batch, index, rows))
        release_time_slice(deadline)
        return batcher.score_batch(features)

    def score(data: bytes, deadline: Deadline) -> bytes:
        request, response = unpack("queries", data), pb.ScoreResponse(version=version)
        response.packed.layout = LAYOUT
        with admitted(scheduler, data, size_of(request), deadline) as scheduled:
            # A large call queues again for each pass, so that a single step waits for one pass at most.
            for first, queries in _passes(request, settings.max_batch, scheduled):
                slots, rows = zip(*queries, strict=True)
                batch = load_queries(slots, first, RANK, scheduled)
                response.scores.extend(
                    map(encode_scores, scores_of(batch, _checked(batch, rows, first), scheduled))
                )
                if not first and isinstance(ranker, Model) and _asks_for_prediction(request):
                    write_prediction(response.prediction, ranker.predict(batch, 0))
                give_back(batch)
        return response.SerializeToString()

    return Service({"Score": score}, {"ScoreStream": score})


def _passes(
    request: Envelope, size: int, deadline: Deadline
) -> Iterator[tuple[int, Sequence[tuple[tuple[bytes, bytes, bytes], bytes]]]]:
    """Yield the request's (slot, candidates) pairs, `size` at a time, with the index of the first."""
    if not request.HasField("packed"):
        yield from decoded(request.items, pb.RankQuery, _decode, size, deadline)
    elif request.packed.layout == LAYOUT:
        slots, candidates = read_slots(request.packed), request.packed.candidates
        if len(candidates) != len(slots):
            raise InvalidInput("packed.candidates", "each slot needs some")
        queries = list(zip(slots, candidates, strict=True))
        for first in range(0, len(queries), size):
            yield first, queries[first : first + size]


def _asks_for_prediction(request: Envelope) -> bool:
    return not request.HasField("packed") and pb.RankQuery.FromString(request.items[0]).predict


def _decode(message: pb.RankQuery) -> tuple[PackedSlot, bytes]:
    return decode_slot(message)[1], message.candidates


def _checked(batch: Batch, rows: Sequence[bytes], first: int) -> list[Candidates]:
    candidates: list[Candidates] = []
    try:
        for slot, data in zip(batch.slots, rows, strict=False):
            candidates.append(candidates_on(slot.now.state, data))
    except InvalidInput as error:
        raise under(f"queries[{first + len(candidates)}]", error) from None
    return candidates
