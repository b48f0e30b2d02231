"""Runs the networks as CUDA graphs, which all the rankers of a process share.

torch allows one capture at a time in a process, and hands out its 32 streams in turn, so no ranker can own
one. Destroying a graph frees the cuBLAS workspace of every graph that was captured on its stream. So one lock
guards all captures and replays, and a graph lasts as long as the process. A ranker brings only its weights.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import torch
from torch import Tensor

from fogplan_ranker.models.networks import NETWORKS

Forward: TypeAlias = Callable[[Tensor, Tensor], Tensor]
Weights: TypeAlias = dict[str, Tensor]

_LOCK = threading.Lock()


class GraphedNetwork:
    """One size of network, with a graph for each shape of batch that it has met."""

    def __init__(self, size: str, device: str, capture: Callable[[Forward, Tensor, Tensor], Forward]) -> None:
        self._device, self._capture = device, capture
        self._network = NETWORKS[size]().eval().requires_grad_(False)
        self._graphs: dict[torch.Size, Forward] = {}
        self._loaded: Weights | None = None

    def run(self, weights: Weights, features: Tensor, mask: Tensor) -> Tensor:
        """The scores under these weights. All the arguments and the result are on the CPU."""
        with _LOCK:
            if weights is not self._loaded:
                self._loaded = None
                # The weights are copied in place, so the graphs read the new ones.
                self._network.to(self._device).load_state_dict(weights)
                self._loaded = weights
            features, mask = features.to(self._device), mask.to(self._device)
            if mask.shape not in self._graphs:
                self._graphs[mask.shape] = self._capture(self._network, features, mask)
            return self._graphs[mask.shape](features, mask).cpu()


_NETWORKS: dict[str, GraphedNetwork] = {}


def graphed_network(size: str) -> GraphedNetwork:
    """This process's network of a size, on the GPU."""
    with _LOCK:
        if size not in _NETWORKS:
            _NETWORKS[size] = GraphedNetwork(size, "cuda", _as_graph)
        return _NETWORKS[size]


@cache
def _capture_stream() -> torch.cuda.Stream:
    """High-priority streams have a pool of their own, so the caller's streams are unlikely to be this one."""
    return torch.cuda.Stream(priority=-1)  # type: ignore[no-untyped-call]


def _as_graph(forward: Forward, own_features: Tensor, own_mask: Tensor) -> Forward:
    """Capture a pass as a CUDA graph, in full precision so that all replicas give the same scores."""
    # Capture needs the libraries warmed up on a side stream.
    side = _capture_stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        forward(own_features, own_mask)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # In the default mode, an allocation by any other thread of the caller's would fail during the capture.
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        scores = forward(own_features, own_mask)

    def replay(features: Tensor, mask: Tensor) -> Tensor:
        own_features.copy_(features)
        own_mask.copy_(mask)
        graph.replay()
        return scores

    return replay
