import copy
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product, repeat

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from fogplan import Agent
from fogplan_core.errors import InvalidInput
from fogplan_core.frontier import FrontierRanker
from fogplan_lab.bench import Settings
from fogplan_lab.bench.ranker import real_queries
from fogplan_lab.training.recipe import MULTI_ROOM
from fogplan_ranker.checkpoint import FORMAT, Checkpoint, load_checkpoint, save_checkpoint
from fogplan_ranker.features import FEATURE_COUNT, FEATURE_NAMES
from fogplan_ranker.features.extraction import features_of
from fogplan_ranker.load import SHIPPED, checkpoint_named, load_ranker, model_of
from fogplan_ranker.models.accelerated import TorchRanker, checkpoint_of, network_of, padded
from fogplan_ranker.models.cuda_graphs import GraphedNetwork
from fogplan_ranker.models.networks import NETWORKS
from playing import Episode, make

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_features_are_of_the_order_of_one_and_each_of_them_varies():
    envs = "BabyAI-SynthSeq-v0", "BabyAI-KeyInBox-v0", "MiniGrid-LockedRoom-v0", "MiniGrid-MemoryS7-v0"
    atlas = load_ranker("learned").atlas
    features = np.concatenate([features_of(atlas, query) for query in real_queries(Settings(envs, 20))])
    assert features.shape[1] == FEATURE_COUNT
    assert np.abs(features).max() <= 10
    assert not [name for name, spread in zip(FEATURE_NAMES, features.std(axis=0), strict=True) if not spread]


@pytest.mark.parametrize("size", NETWORKS)
def test_an_untrained_model_is_the_frontier_score(size, queries):
    fresh = model_of(checkpoint_of(size, NETWORKS[size]()), "cpu").score(queries[:8]).scores
    for ours, frontier in zip(fresh, FrontierRanker().score(queries[:8]).scores, strict=True):
        np.testing.assert_allclose(ours, frontier - frontier.max(), atol=1e-5)


def test_the_served_scores_are_those_of_the_torch_network(checkpoint, queries):
    served, network = model_of(checkpoint, "cpu"), TorchRanker(checkpoint, "cpu")
    for ours, theirs in zip(served.score(queries).scores, network.score(queries).scores, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_on_the_cpu_a_score_does_not_depend_on_its_batch(checkpoint, queries):
    model = model_of(checkpoint, "cpu")
    alone = [model.score([query]).scores[0].tobytes() for query in queries]
    assert {len(query.candidates) > 16 for query in queries} == {True, False}
    for size in (2, 7, len(queries)):
        parts = [model.score(queries[first : first + size]).scores for first in range(0, len(queries), size)]
        assert [scores.tobytes() for part in parts for scores in part] == alone


@needs_gpu
@pytest.mark.parametrize("batch", [1, 5, 300])
def test_the_gpu_agrees_with_the_cpu(checkpoint, queries, batch):
    on_gpu, on_cpu = model_of(checkpoint, "cuda"), model_of(checkpoint, "cpu")
    assert on_gpu.device == "cuda"
    # Twice, with other queries, since a CUDA graph reuses its buffers.
    for first in (0, 1):
        chosen = [queries[(first + index) % len(queries)] for index in range(batch)]
        for ours, theirs in zip(on_gpu.score(chosen).scores, on_cpu.score(chosen).scores, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


@needs_gpu
def test_gpu_replicas_agree_and_outlive_each_other(checkpoint, queries):
    kept, dropped = model_of(checkpoint, "cuda"), model_of(checkpoint, "cuda")
    first, other = (np.concatenate(model.score(queries).scores) for model in (kept, dropped))
    del dropped
    torch.cuda.empty_cache()
    assert first.tobytes() == other.tobytes() == np.concatenate(kept.score(queries).scores).tobytes()


def _perturbed(checkpoint, count):
    """Checkpoints of one size that give different scores."""
    weights = checkpoint.weights
    scaled = ({"direct.weight": weights["direct.weight"] * (1 + index)} for index in range(count))
    return [checkpoint._replace(weights=weights | each) for each in scaled]


@needs_gpu
def test_more_gpu_rankers_than_streams_score_from_several_threads(checkpoint, queries):
    def scores(each, device):
        return np.concatenate(model_of(each, device).score(queries[:9]).scores)

    checkpoints = _perturbed(checkpoint, 40)
    with ThreadPoolExecutor(8) as threads:
        on_gpu = list(threads.map(scores, checkpoints, repeat("cuda")))
    for each, ours in zip(checkpoints, on_gpu, strict=True):
        np.testing.assert_allclose(ours, scores(each, "cpu"), atol=1e-3, rtol=1e-4)


def test_rankers_share_graphs_but_not_weights_and_captures_never_overlap(checkpoint, queries):
    capturing, captured = threading.Lock(), []

    def capture(forward, features, mask):
        """Stands in for a CUDA graph, which keeps reading the memory that it was captured with."""
        assert capturing.acquire(blocking=False)
        time.sleep(0.01)
        captured.append(mask.shape)
        memory = forward.state_dict()
        capturing.release()
        return lambda *inputs: torch.func.functional_call(forward, memory, inputs)

    shared = [GraphedNetwork(checkpoint.size, "cpu", capture) for _ in range(2)]
    networks = [network_of(each).requires_grad_(False) for each in _perturbed(checkpoint, 3)]
    features = features_of(load_ranker("learned").atlas, queries[0])

    def check(graphed, network, rows):
        inputs = padded([features], rows, len(features))
        torch.testing.assert_close(graphed.run(network.state_dict(), *inputs), network(*inputs))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda job: check(*job), product(shared, networks, (1, 2))))
    assert sorted(shape[0] for shape in captured) == [1, 1, 2, 2]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_is_an_error(checkpoint):
    with pytest.raises(InvalidInput, match="sees no GPU"):
        model_of(checkpoint, "cuda")
    assert model_of(checkpoint, "auto").device == "cpu"


def test_a_checkpoint_comes_back_whole(checkpoint, tmp_path):
    save_checkpoint(checkpoint, tmp_path / "model")
    assert load_checkpoint(tmp_path / "model").digest == checkpoint.digest
    assert load_ranker(str(tmp_path / "model"), "cpu").version == checkpoint.version


def rewritten(**changes):
    def write(path):
        good = checkpoint_named("learned")
        metadata = {"format": FORMAT, "features": "2", "size": "tiny", "sha256": good.digest}
        save_file(good.arrays, path, metadata | changes)

    return write


def with_nan(path):
    weights = copy.deepcopy(checkpoint_named("learned").weights)
    weights["head.bias"][0] = np.nan
    save_checkpoint(Checkpoint("tiny", weights), path)


def with_atlas(**changes):
    def write(path):
        good = checkpoint_named("learned")
        parts = {name: change(getattr(good.atlas, name)) for name, change in changes.items()}
        save_checkpoint(good._replace(atlas=good.atlas._replace(**parts)), path)

    return write


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a safetensors file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:-4] + b"\1\2\3\4"), "checksum"),
        (lambda path: torch.save({}, path), "not a safetensors file"),
        (rewritten(format="pt"), "not a ranker checkpoint"),
        (rewritten(features="0"), "feature version 0"),
        (rewritten(size="mini"), "size 'mini'"),
        (with_nan, "not finite"),
        (with_atlas(costs=lambda costs: costs[1:]), "atlas"),
        (with_atlas(sheets=lambda sheets: -sheets), "atlas"),
        (with_atlas(facts=lambda facts: facts.astype(np.int32)), "atlas"),
        (with_atlas(codes=lambda codes: codes * np.inf), "not finite"),
    ],
)
def test_a_wrong_or_damaged_checkpoint_is_refused_by_name(write, cause, tmp_path):
    write(tmp_path / "bad")
    with pytest.raises(InvalidInput, match=cause) as refusal:
        Agent(str(tmp_path / "bad"))
    assert refusal.value.field == str(tmp_path / "bad")


@pytest.mark.slow
def test_the_shipped_model_is_small_and_shortens_episodes():
    assert SHIPPED.stat().st_size < 2_000_000
    envs = [make(env_id) for env_id in MULTI_ROOM]
    learned, frontier = (
        sum(len(Episode(env, Agent(ranker), seed).actions) for env in envs for seed in range(40))
        for ranker in ("learned", "frontier")
    )
    assert learned < 0.98 * frontier


def test_the_shipped_model_runs_without_torch():
    code = "import sys, fogplan; fogplan.Agent('learned'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
