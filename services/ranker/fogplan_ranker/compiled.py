"""`linear` and `tiny` on the CPU, as a kernel: torch is slow to import, and slower to call than to run."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import RANK, Slots
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.kernel import entry, inside, kernel
from fogplan_core.limits import MAX_CANDIDATES
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_core.record import Bytes, Floats, Pool, Record
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, SCRATCH, Features, Scratch, describe, features_of
from fogplan_ranker.shapes import TINY_WIDTH as WIDTH

_Layer = Annotated[Floats, (WIDTH + 1) * WIDTH]  # a row for each input, then the bias


class Network(Record):
    embed: _Layer
    own: _Layer
    context: _Layer
    direct: Annotated[Floats, FEATURE_COUNT]
    head: Annotated[Floats, WIDTH + 1]
    is_linear: bool


class Activations(Record):
    features: Annotated[Floats, MAX_CANDIDATES * FEATURE_COUNT]
    first: Annotated[Floats, MAX_CANDIDATES * WIDTH]
    most: Annotated[Floats, WIDTH]
    shared: Annotated[Floats, WIDTH]
    second: Annotated[Floats, WIDTH]


_ACTIVATIONS = Pool(Activations)


class CompiledRanker:
    """Each query is scored alone, so its scores cannot depend on its batch."""

    device, is_thread_safe = "cpu", True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.version, weights = checkpoint.version, checkpoint.weights
        self._network = network = Network.many(1)[0]
        network.is_linear = checkpoint.size == "linear"
        np.frombuffer(network.direct, np.float32)[:] = weights["direct.weight"].ravel()  # type: ignore[call-overload]
        for name in () if network.is_linear else ("embed", "own", "context", "head"):
            layer = np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]]).ravel()
            np.frombuffer(getattr(network, name), np.float32)[: layer.size] = layer

    def rank(self, batch: Batch, deadline: Deadline) -> str:
        scratch, activations = SCRATCH.take(), _ACTIVATIONS.take()
        _rank(self._network, scratch, activations, batch.addresses, batch.phases)
        SCRATCH.give_back(scratch)
        _ACTIVATIONS.give_back(activations)
        return self.version

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking(self.score_batch([features_of(query) for query in queries]), self.version)

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        activations, scores = _ACTIVATIONS.take(), [np.empty(len(features), np.float32) for features in batch]
        for features, row in zip(batch, scores, strict=True):
            if features.shape[1:] != (FEATURE_COUNT,) or len(features) > MAX_CANDIDATES:
                raise ValueError(f"features of shape {features.shape} are not those of one query")
            _score(self._network, activations, np.ascontiguousarray(features, np.float32), row)  # type: ignore[arg-type]
        _ACTIVATIONS.give_back(activations)
        return scores


@entry
def _rank(network: Network, scratch: Scratch, activations: Activations, slots: Slots, phases: Bytes) -> None:
    for index in range(len(slots)):
        if phases[index] == RANK:
            slot, count = slots[index], slots[index].turn.candidate_count
            describe(scratch, slot, slot.candidates, count, activations.features)
            _forward(network, activations, activations.features, count, slot.scores)


@entry
def _score(network: Network, activations: Activations, features: Floats, scores: Floats) -> None:
    _forward(network, activations, features, len(scores), scores)


@kernel
def _forward(
    network: Network, activations: Activations, features: Floats, count: int, scores: Floats
) -> None:
    most, second, zero = activations.most, activations.second, np.float32(0)
    for row in range(count):
        total = zero
        for column in range(FEATURE_COUNT):
            total += features[row * FEATURE_COUNT + column] * network.direct[column]
        scores[row] = total
    if network.is_linear:
        return
    for column in range(WIDTH):
        most[column] = 0
    for row in range(count):
        first = inside(activations.first, row * WIDTH, most)
        _dense(network.embed, inside(features, row * FEATURE_COUNT, most), FEATURE_COUNT, first)
        for column in range(WIDTH):
            first[column] = first[column] if first[column] > 0 else zero
            most[column] = first[column] if first[column] > most[column] else most[column]
    _dense(network.context, most, WIDTH, activations.shared)
    for row in range(count):
        _dense(network.own, inside(activations.first, row * WIDTH, most), WIDTH, second)
        for column in range(WIDTH):
            value = second[column] + activations.shared[column]
            second[column] = (value if value > 0 else zero) * network.head[column]
        total = network.head[WIDTH]
        for column in range(WIDTH):
            total += second[column]
        scores[row] += total


@kernel
def _dense(layer: Floats, inputs: Floats, count: int, outputs: Floats) -> None:
    """Eight inputs a pass keep the sums in registers. They are added in order, so every CPU agrees."""
    for column in range(WIDTH):
        outputs[column] = layer[count * WIDTH + column]
    for first in range(0, count, 8):
        values = (
            inputs[first], inputs[first + 1], inputs[first + 2], inputs[first + 3],
            inputs[first + 4], inputs[first + 5], inputs[first + 6], inputs[first + 7],
        )  # fmt: skip
        for column in range(WIDTH):
            total = outputs[column]
            for index in range(8):
                total += values[index] * layer[(first + index) * WIDTH + column]
            outputs[column] = total
