"""The scorers as torch modules: features [batch, candidates, features] and a mask, to scores.

Each adds what it learns to a linear path that starts out as the frontier score, and gives that score
alone in a world that its atlas does not know.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fogplan_ranker.features.rows import FEATURE_COUNT, FRONTIER_SCORE, UNFAMILIAR
from fogplan_ranker.shapes import MINI_FEED_FORWARD, MINI_HEADS, MINI_LAYERS, MINI_WIDTH, TINY_WIDTH


class Linear(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Linear(FEATURE_COUNT, 1, bias=False)
        with torch.no_grad():
            self.direct.weight.zero_()[0, FRONTIER_SCORE] = 2

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """`mask` is true for real candidates; the scores of the others mean nothing."""
        learned = _dot(features, self.direct) + self.correction(features, mask)
        return torch.where(features[..., UNFAMILIAR] > 0, 2 * features[..., FRONTIER_SCORE], learned)

    def correction(self, features: Tensor, mask: Tensor) -> Tensor | float:
        return 0.0


class Tiny(Linear):
    """Two layers. The second also sees the maximum of the first over all candidates."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURE_COUNT, TINY_WIDTH)
        self.own, self.context = nn.Linear(TINY_WIDTH, TINY_WIDTH), nn.Linear(TINY_WIDTH, TINY_WIDTH)
        self.head = _silent_head(TINY_WIDTH)

    def correction(self, features: Tensor, mask: Tensor) -> Tensor:
        first = self.embed(features).relu()
        context = (first * mask[..., None]).amax(dim=1, keepdim=True)
        second = (self.own(first) + self.context(context)).relu()
        return _dot(second, self.head)


class Mini(Linear):
    """A transformer of BERT-mini's shape. Candidates are its tokens, and have no order."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURE_COUNT, MINI_WIDTH)
        self.blocks = nn.ModuleList(_Block() for _ in range(MINI_LAYERS))
        self.head = _silent_head(MINI_WIDTH)

    def correction(self, features: Tensor, mask: Tensor) -> Tensor:
        tokens = self.embed(features)
        for block in self.blocks:
            tokens = block(tokens, mask)
        return _dot(_normalised(tokens), self.head)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend, self.mix = nn.Linear(MINI_WIDTH, 3 * MINI_WIDTH), nn.Linear(MINI_WIDTH, MINI_WIDTH)
        self.widen = nn.Linear(MINI_WIDTH, MINI_FEED_FORWARD)
        self.narrow = nn.Linear(MINI_FEED_FORWARD, MINI_WIDTH)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.attend(_normalised(tokens)).unflatten(-1, (3, MINI_HEADS, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None, :])
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        result: Tensor = tokens + self.narrow(functional.gelu(self.widen(_normalised(tokens))))
        return result


def _normalised(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:])


def _silent_head(width: int) -> nn.Linear:
    head = nn.Linear(width, 1)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


def _dot(values: Tensor, layer: nn.Linear) -> Tensor:
    """A layer with one output, summed row by row: a matrix product would round by the batch's size."""
    total = (values.float() * layer.weight[0]).sum(dim=-1)
    return total if layer.bias is None else total + layer.bias


NETWORKS: dict[str, type[Linear]] = {"linear": Linear, "tiny": Tiny, "mini": Mini}
