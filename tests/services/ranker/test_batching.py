import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch
from prometheus_client.parser import text_string_to_metric_families

from fogplan_lab.servers import SERVE, Server
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_ranker.checkpoint import save_checkpoint
from fogplan_ranker.load import model_of
from fogplan_ranker.service.batching import Batcher
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls
from serving.support import rank_with


class PackedSlot:
    """A model whose first pass lasts until it is let go."""

    def __init__(self):
        self.passes, self.entered, self.release = [], threading.Event(), threading.Event()

    def __call__(self, batch):
        self.passes.append(list(batch))
        self.entered.set()
        self.release.wait(10)
        return [1 / number for number in batch]


def line_up(pool, batcher, model, calls):
    futures = [pool.submit(batcher.score_batch, [1])]
    model.entered.wait(10)
    for count, call in enumerate(calls, 1):
        futures.append(pool.submit(batcher.score_batch, call))
        while len(batcher._queue) < count:
            time.sleep(0.001)
    return futures


def test_waiting_calls_share_passes_in_order_and_the_excess_is_refused():
    model = PackedSlot()
    batcher = Batcher(model, max_batch=3, wait=0.001, max_queue=5)
    with ThreadPoolExecutor(8) as pool:
        futures = line_up(pool, batcher, model, [[2], [4, 5], [8], [10]])
        with pytest.raises(Overloaded):
            batcher.score_batch([20])
        model.release.set()
        assert [future.result() for future in futures] == [[1], [0.5], [0.25, 0.2], [0.125], [0.1]]
    assert model.passes == [[1], [2, 4, 5], [8, 10]]
    assert len(batcher.score_batch(range(1, 9))) == 8, "a call larger than the queue is served when alone"


def test_a_failed_pass_fails_its_calls_and_no_others():
    model = PackedSlot()
    batcher = Batcher(model, max_batch=2, wait=0, max_queue=9)
    with ThreadPoolExecutor(8) as pool:
        futures = line_up(pool, batcher, model, [[0], [2], [4]])
        model.release.set()
        assert [future.exception() is None for future in futures] == [True, False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("checkpoint", ["mini"], indirect=True)
def test_a_server_batches_concurrent_calls_and_changes_no_score(checkpoint, queries, tmp_path):
    save_checkpoint(checkpoint, tmp_path / "mini")
    command = [
        *SERVE,
        "ranker",
        "--listen",
        "0",
        "--metrics",
        "0",
        "--device",
        "cpu",
        "--model",
        tmp_path / "mini",
    ]
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with Server(command, threads) as server, closing(RemoteRanker(server.wait().address, Tls())) as remote:
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda query: rank_with(remote, [query]), queries))
        component = urllib.request.urlopen(f"http://{server.metrics}/metrics").read().decode()
    expected = model_of(checkpoint, "cpu").score(queries).scores
    assert [answer.scores[0].tobytes() for answer in answers] == [scores.tobytes() for scores in expected]

    samples = {
        each.name: each for family in text_string_to_metric_families(component) for each in family.samples
    }
    assert samples["fogplan_ranker_model"].labels == {"version": checkpoint.version, "device": "cpu"}
    assert samples["fogplan_ranker_queue_wait_seconds_count"].value == len(queries)
    assert samples["fogplan_ranker_batch_size_count"].value < samples["fogplan_ranker_batch_size_sum"].value
