"""`linear` and `tiny` on the CPU, as a kernel: torch is slow to import, and slower to call than to run."""

from collections.abc import Sequence

import numpy as np

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.kernel import kernel
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features, features_of


class CompiledRanker:
    """Each query is scored alone, so its scores cannot depend on its batch."""

    device = "cpu"

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.version, weights = checkpoint.version, checkpoint.weights

        def layer(name: str, inputs: int) -> Features:
            """A row for each input, then the bias. A linear model's layers have no outputs."""
            if checkpoint.size == "linear":
                return np.zeros((inputs + 1, 0), np.float32)
            return np.ascontiguousarray(np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]]))

        embed = layer("embed", FEATURE_COUNT)
        width = embed.shape[1]
        direct = np.append(weights["direct.weight"], np.float32(0))[:, None].copy()
        self._layers = direct, embed, layer("own", width), layer("context", width), layer("head", width)

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking(self.score_batch([features_of(query) for query in queries]), self.version)

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        return [_forward(features, *self._layers) for features in batch]


@kernel
def _apply(inputs: Features, layer: Features) -> Features:
    outputs = np.empty((len(inputs), layer.shape[1]), np.float32)
    for row in range(len(inputs)):
        for column in range(layer.shape[1]):
            outputs[row, column] = layer[-1, column]
        for index in range(inputs.shape[1]):
            value = inputs[row, index]
            if value != 0:
                for column in range(layer.shape[1]):
                    outputs[row, column] += value * layer[index, column]
    return outputs


@kernel
def _forward(
    features: Features, direct: Features, embed: Features, own: Features, context: Features, head: Features
) -> Scores:
    scores = _apply(features, direct).reshape(len(features))
    width = embed.shape[1]
    if not width:
        return scores
    first, most = _apply(features, embed), np.zeros((1, width), np.float32)
    for row in range(len(features)):
        for column in range(width):
            first[row, column] = max(first[row, column], 0)
            most[0, column] = max(most[0, column], first[row, column])
    second, shared = _apply(first, own), _apply(most, context)
    for row in range(len(features)):
        total = head[-1, 0]
        for column in range(width):
            total += max(second[row, column] + shared[0, column], np.float32(0)) * head[column, 0]
        scores[row] += total
    return scores
