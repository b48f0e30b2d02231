"""The ranker's own metrics."""

from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import Gauge, Histogram

from fogplan_serving.metrics import BATCH_SIZES, SECONDS

_BATCH_SIZE = Histogram("fogplan_ranker_batch_size", "Queries scored together", buckets=BATCH_SIZES)
_INFERENCE = Histogram("fogplan_ranker_inference_seconds", "Time to score one batch", buckets=SECONDS)
QUEUE_WAIT = Histogram("fogplan_ranker_queue_wait_seconds", "A call's wait for its batch", buckets=SECONDS)
MODEL = Gauge(
    "fogplan_ranker_model", "Processes serving each model", ["version", "device"], multiprocess_mode="livesum"
)


def timed_pass(queries: int) -> AbstractContextManager[Any]:
    _BATCH_SIZE.observe(queries)
    return _INFERENCE.time()
