"""Any size of model through torch: a query at a time on the CPU, and a batch at a time on a GPU."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from fogplan_core.errors import InvalidInput
from fogplan_core.ports import Scores
from fogplan_ranker.atlas.mixture import NO_ATLAS, Atlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features
from fogplan_ranker.models.model import Model
from fogplan_ranker.models.networks import NETWORKS, Linear

Forward: TypeAlias = Callable[[Tensor, Tensor], Tensor]

_FEWEST_TOKENS = 16
_LARGEST_PASS = 1024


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


def padded(batch: Sequence[Features], rows: int, tokens: int) -> tuple[Tensor, Tensor]:
    """Features [rows, tokens, features] and their mask. A spare row has one candidate, as attention needs."""
    features, mask = np.zeros((rows, tokens, FEATURE_COUNT), np.float32), np.zeros((rows, tokens), np.bool_)
    mask[:, 0] = True
    for row, each in enumerate(batch):
        features[row, : len(each)], mask[row, : len(each)] = each, True
    return torch.from_numpy(features), torch.from_numpy(mask)


class TorchRanker(Model):
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        super().__init__(checkpoint)
        self.device = choose_device(device)
        self._network = network_of(checkpoint).to(self.device).eval().requires_grad_(False)
        # Destroying a graph frees the cuBLAS workspace of every graph that was captured on its stream.
        # So these have a stream to themselves, and none is dropped before the rest.
        self._graphs: dict[torch.Size, Forward] = {}
        self._stream = torch.cuda.Stream() if self.device == "cuda" else None  # type: ignore[no-untyped-call]
        # A CUDA graph replays into buffers of its own.
        self._lock = threading.Lock()

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        if self._stream is None:
            return [self._alone(features) for features in batch]
        by_tokens = defaultdict(list)
        for index, features in enumerate(batch):
            by_tokens[max(_FEWEST_TOKENS, _power_of_two(len(features)))].append(index)
        scores: dict[int, Scores] = {}
        for tokens, indices in by_tokens.items():
            for first in range(0, len(indices), _LARGEST_PASS):
                chunk = indices[first : first + _LARGEST_PASS]
                rows = self._pass([batch[index] for index in chunk], tokens, self._stream)
                scores |= {index: row[: len(batch[index])] for index, row in zip(chunk, rows, strict=False)}
        return [scores[index] for index in range(len(batch))]

    def _alone(self, features: Features) -> Scores:
        """Score one query by itself.

        Rounding depends on a matrix's shape, so a batch would change its scores.
        """
        scores: Scores = self._network(*padded([features], 1, len(features)))[0].numpy()
        return scores

    def _pass(self, batch: list[Features], tokens: int, stream: torch.cuda.Stream) -> Scores:
        with self._lock:
            features, mask = (each.cuda() for each in padded(batch, _power_of_two(len(batch)), tokens))
            if mask.shape not in self._graphs:
                self._graphs[mask.shape] = _as_graph(self._network, features, mask, stream)
            return self._graphs[mask.shape](features, mask).cpu().numpy()


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _as_graph(forward: Forward, own_features: Tensor, own_mask: Tensor, side: torch.cuda.Stream) -> Forward:
    """Capture a pass as a CUDA graph, in full precision so that all replicas give the same scores."""
    # Capture needs the libraries warmed up on a side stream.
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        forward(own_features, own_mask)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        scores = forward(own_features, own_mask)

    def replay(features: Tensor, mask: Tensor) -> Tensor:
        own_features.copy_(features)
        own_mask.copy_(mask)
        graph.replay()
        return scores

    return replay
