"""Any size of model through torch, on the CPU or a GPU.

A matrix product rounds by its shape. So that a query's scores do not depend on its batch, it has a pass
to itself on the CPU, and on a GPU every pass has the same shape.
"""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CANDIDATES
from fogplan_core.ports import Scores
from fogplan_ranker.atlas.sheets import NO_ATLAS, Atlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features
from fogplan_ranker.models.model import Model
from fogplan_ranker.models.networks import NETWORKS, Linear

_GRAPH_ROWS = 32


def choose_device(name: str) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInput("device", f"cuda was asked for, but torch {torch.__version__} sees no GPU")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"


def network_of(checkpoint: Checkpoint) -> Linear:
    network = NETWORKS[checkpoint.size]()
    network.load_state_dict({name: torch.tensor(weight) for name, weight in checkpoint.weights.items()})
    return network


def checkpoint_of(size: str, network: Linear, atlas: Atlas = NO_ATLAS) -> Checkpoint:
    return Checkpoint(
        size, {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}, atlas
    )


class TorchRanker(Model):
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        super().__init__(checkpoint)
        self.device = choose_device(device)
        self._network = network_of(checkpoint).to(self.device).eval().requires_grad_(False)
        self._graph = _Graph(self._network) if self.device == "cuda" else None

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        if self._graph is None:
            return [self._alone(features) for features in batch]
        passes = (batch[first : first + _GRAPH_ROWS] for first in range(0, len(batch), _GRAPH_ROWS))
        return [scores for each in passes for scores in self._graph.score(each)]

    def _alone(self, features: Features) -> Scores:
        mask = torch.ones(1, len(features), dtype=torch.bool)
        scores: Scores = self._network(torch.tensor(features)[None], mask)[0].numpy()
        return scores


class _Graph:
    """A network's one CUDA graph, in full precision, so that replicas of one version give the same scores."""

    def __init__(self, network: Linear) -> None:
        self._lock = threading.Lock()  # a graph replays into buffers of its own
        self._features = torch.zeros(_GRAPH_ROWS, MAX_CANDIDATES, FEATURE_COUNT, device="cuda")
        self._mask = torch.ones(_GRAPH_ROWS, MAX_CANDIDATES, dtype=torch.bool, device="cuda")
        # Destroying a graph frees the cuBLAS workspace of all that were captured on its stream.
        self._stream = stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            network(self._features, self._mask)  # capture needs the libraries warmed up
        torch.cuda.current_stream().wait_stream(stream)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream):
            self._scores = network(self._features, self._mask)

    def score(self, batch: Sequence[Features]) -> list[Scores]:
        """The spare rows keep what an earlier pass left in them."""
        features = np.zeros((len(batch), MAX_CANDIDATES, FEATURE_COUNT), np.float32)
        mask = np.zeros(features.shape[:2], np.bool_)
        for row, each in enumerate(batch):
            features[row, : len(each)], mask[row, : len(each)] = each, True
        with self._lock:
            self._features[: len(batch)].copy_(torch.from_numpy(features))
            self._mask[: len(batch)].copy_(torch.from_numpy(mask))
            self._graph.replay()
            scores = self._scores.cpu().numpy()
        return [scores[row, : len(each)] for row, each in enumerate(batch)]
