"""A real ranker server on one thread and any GPU, with 64 callers that each send one query at a time."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

from fogplan_core.ports import RankQuery
from fogplan_core.wire.ranking import write_rank_query
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.ranker import checkpoints, real_queries
from fogplan_lab.servers import SERVE, Server
from fogplan_proto.v1.ranker_pb2 import ScoreRequest
from fogplan_ranker.checkpoint import save_checkpoint
from fogplan_serving.replicas import Replicas
from fogplan_serving.tls import Tls

_CALLERS = 64
_CALLS = {"tiny": 2048, "mini": 384}
_ROUNDS = 4


def measure(settings: Settings) -> list[Row]:
    requests = [_request(query) for query in real_queries(settings)]
    rows = []
    for checkpoint in checkpoints() if requests else ():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "ranker.safetensors")
            save_checkpoint(checkpoint, path)
            alone, batched = _rates(path, list(islice(cycle(requests), _CALLS[checkpoint.size])))
        rates = {"unbatched_per_second": alone, "batched_per_second": batched, "ratio": batched / alone}
        rows.append({"model": checkpoint.size, **rates})
    return rows


def _request(query: RankQuery) -> bytes:
    request = ScoreRequest()
    write_rank_query(request.queries.add(), query)
    return request.SerializeToString()


def _rates(model: Path, requests: list[bytes]) -> list[float]:
    """Calls a second of the server's CPU time, for a batch limit of 1 and of 64, in alternating rounds."""
    command = [*SERVE, "ranker", "--listen", "0", "--max-in-flight", "128", "--model", str(model)]
    with ExitStack() as running:
        callers = running.enter_context(ThreadPoolExecutor(_CALLERS))
        servers = [
            running.enter_context(Server([*command, "--max-batch", str(limit)], {"OMP_NUM_THREADS": "1"}))
            for limit in (1, _CALLERS)
        ]
        peers = [
            running.enter_context(closing(Replicas("ranker", each.wait().address, Tls()))) for each in servers
        ]

        def seconds(server: Server, peer: Replicas) -> float:
            before = time.clock_gettime(server.cpu_clock)
            list(callers.map(lambda request: peer.call("Score", request, 60), requests))
            return time.clock_gettime(server.cpu_clock) - before

        _, *rounds = [list(map(seconds, servers, peers)) for _ in range(_ROUNDS + 1)]
    return [_ROUNDS * len(requests) / sum(spent) for spent in zip(*rounds, strict=True)]
