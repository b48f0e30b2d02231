"""Any size of model through torch: a query at a time on the CPU, and a batch at a time on a GPU."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fogplan_core.errors import InvalidInput
from fogplan_core.ports import Scores
from fogplan_ranker.atlas.mixture import NO_ATLAS, Atlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features
from fogplan_ranker.models.cuda_graphs import graphed_network
from fogplan_ranker.models.model import Model
from fogplan_ranker.models.networks import NETWORKS, Linear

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
        self._network = network_of(checkpoint).eval().requires_grad_(False)
        self._weights = self._network.state_dict()
        self._graphed = graphed_network(checkpoint.size) if self.device == "cuda" else None

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        if self._graphed is None:
            return [self._alone(features) for features in batch]
        by_tokens = defaultdict(list)
        for index, features in enumerate(batch):
            by_tokens[max(_FEWEST_TOKENS, _power_of_two(len(features)))].append(index)
        scores: dict[int, Scores] = {}
        for tokens, indices in by_tokens.items():
            for first in range(0, len(indices), _LARGEST_PASS):
                chunk = indices[first : first + _LARGEST_PASS]
                inputs = padded([batch[index] for index in chunk], _power_of_two(len(chunk)), tokens)
                rows = self._graphed.run(self._weights, *inputs).numpy()
                scores |= {index: row[: len(batch[index])] for index, row in zip(chunk, rows, strict=False)}
        return [scores[index] for index in range(len(batch))]

    def _alone(self, features: Features) -> Scores:
        """Score one query by itself.

        Rounding depends on a matrix's shape, so a batch would change its scores.
        """
        scores: Scores = self._network(*padded([features], 1, len(features)))[0].numpy()
        return scores


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
