"""`linear` and `tiny` on the CPU, as a kernel: torch is slow to import, and slower to call than to run."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from fogplan_core.deadline import Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import RANK
from fogplan_core.engine.slot import PortSlot, PortSlots
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import inside
from fogplan_core.limits import MAX_CANDIDATES
from fogplan_core.ports import Scores
from fogplan_core.record import Bytes, Floats, Pool, Record
from fogplan_ranker.atlas.matching import is_too_large
from fogplan_ranker.atlas.mixture import Mixture
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features.extraction import (
    SCRATCH,
    Scratch,
    best_frontier_score,
    describe,
    frontier_feature,
)
from fogplan_ranker.features.rows import FEATURE_COUNT, FIRST_SHARED, FRONTIER_SCORE, UNFAMILIAR, Features
from fogplan_ranker.models.model import Model
from fogplan_ranker.precision import single
from fogplan_ranker.shapes import TINY_WIDTH as WIDTH


class Network(Record):
    """A layer has a row for each input, and then its bias."""

    embed: Annotated[Floats, (FEATURE_COUNT + 1) * WIDTH]
    own: Annotated[Floats, (WIDTH + 1) * WIDTH]
    context: Annotated[Floats, (WIDTH + 1) * WIDTH]
    direct: Annotated[Floats, FEATURE_COUNT]
    head: Annotated[Floats, WIDTH + 1]
    is_linear: bool

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return _network_from, (bytes(self),)


def _network_from(data: bytes) -> Network:
    return Network.from_buffer(bytearray(data))


class Activations(Record):
    features: Annotated[Floats, MAX_CANDIDATES * FEATURE_COUNT]
    first: Annotated[Floats, MAX_CANDIDATES * WIDTH]
    most: Annotated[Floats, WIDTH]
    shared: Annotated[Floats, WIDTH]
    second: Annotated[Floats, WIDTH]


_ACTIVATIONS = Pool(Activations)
_NO_LOG = np.zeros(0, np.float32)


class CompiledRanker(Model):
    """Runs `linear` or `tiny`. Each query is scored alone, so its scores cannot depend on its batch."""

    device, is_thread_safe = "cpu", True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        weights = checkpoint.weights
        self._network = network = Network.many(1)[0]
        network.is_linear = checkpoint.size == "linear"
        np.frombuffer(network.direct, np.float32)[:] = weights["direct.weight"].ravel()  # type: ignore[call-overload]
        for name in () if network.is_linear else ("embed", "own", "context", "head"):
            layer = np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]]).ravel()
            np.frombuffer(getattr(network, name), np.float32)[: layer.size] = layer

    def rank(self, batch: Batch, deadline: Deadline, log: Features = _NO_LOG) -> str:
        """Score the batch's waiting slots in place. A `log` gets every candidate's features, in order."""
        scratch, activations = SCRATCH.take(), _ACTIVATIONS.take()
        _rank(self._network, self.atlas.mixture, scratch, activations, batch.addresses, batch.phases, log)
        SCRATCH.give_back(scratch)
        _ACTIVATIONS.give_back(activations)
        return self.version

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        activations, scores = _ACTIVATIONS.take(), [np.empty(len(features), np.float32) for features in batch]
        for features, row in zip(batch, scores, strict=True):
            if features.shape[1:] != (FEATURE_COUNT,) or len(features) > MAX_CANDIDATES:
                raise ValueError(f"features of shape {features.shape} are not those of one query")
            _score(self._network, activations, np.ascontiguousarray(features, np.float32), row)
        _ACTIVATIONS.give_back(activations)
        return scores


@entry
def _rank(
    network: Network,
    mixture: Mixture,
    scratch: Scratch,
    activations: Activations,
    slots: PortSlots,
    phases: Bytes,
    log: Floats,
) -> None:
    logged = 0
    for index in range(len(slots)):
        if phases[index] == RANK:
            slot, count = slots[index], slots[index].candidate_count
            fits_in_log = logged + count * FEATURE_COUNT <= len(log)
            if not fits_in_log and is_too_large(mixture, slot.now.grid):
                _score_as_unfamiliar(slot)
                continue
            features = inside(log, logged, log) if fits_in_log else activations.features
            describe(scratch, mixture, slot, slot.candidates, count, features)
            _forward(network, activations, features, count, slot.scores)
            logged += count * FEATURE_COUNT


@kernel
def _score_as_unfamiliar(slot: PortSlot) -> None:
    """Give the scores that the network gives where the atlas has no match, without the other features."""
    best = best_frontier_score(slot.candidates, slot.candidate_count)
    for index in range(slot.candidate_count):
        slot.scores[index] = 2 * frontier_feature(slot.candidates[index], best)


@entry
def _score(network: Network, activations: Activations, features: Floats, scores: Floats) -> None:
    _forward(network, activations, features, len(scores), scores)


@kernel
def _forward(
    network: Network, activations: Activations, features: Floats, count: int, scores: Floats
) -> None:
    unfamiliar = count > 0 and features[UNFAMILIAR] > 0
    for row in range(count):
        scores[row] = 2 * features[row * FEATURE_COUNT + FRONTIER_SCORE] if unfamiliar else 0
    if unfamiliar or not count:
        return
    for column in range(FEATURE_COUNT):
        for row in range(count):
            scores[row] += features[row * FEATURE_COUNT + column] * network.direct[column]
    if not network.is_linear:
        _embed(network, activations, features, count)
        _add_head(network, activations, count, scores)


@kernel
def _embed(network: Network, activations: Activations, features: Floats, count: int) -> None:
    most, shared, zero = activations.most, activations.shared, single(0)
    for column in range(WIDTH):
        most[column] = 0
    _dense(network.embed, features, FIRST_SHARED, FEATURE_COUNT, _bias(network.embed), shared)
    for row in range(count):
        first = inside(activations.first, row * WIDTH, most)
        _dense(network.embed, inside(features, row * FEATURE_COUNT, most), 0, FIRST_SHARED, shared, first)
        for column in range(WIDTH):
            first[column] = first[column] if first[column] > 0 else zero
            most[column] = first[column] if first[column] > most[column] else most[column]


@kernel
def _add_head(network: Network, activations: Activations, count: int, scores: Floats) -> None:
    most, second, zero = activations.most, activations.second, single(0)
    _dense(network.context, most, 0, WIDTH, _bias(network.context), activations.shared)
    for row in range(count):
        _dense(
            network.own, inside(activations.first, row * WIDTH, most), 0, WIDTH, _bias(network.own), second
        )
        for column in range(WIDTH):
            value = second[column] + activations.shared[column]
            second[column] = (value if value > 0 else zero) * network.head[column]
        total = network.head[WIDTH]
        for column in range(WIDTH):
            total += second[column]
        scores[row] += total


@kernel
def _bias(layer: Floats) -> Floats:
    bias: Floats = inside(layer, len(layer) - WIDTH, layer)
    return bias


@kernel
def _dense(layer: Floats, inputs: Floats, start: int, stop: int, bias: Floats, outputs: Floats) -> None:
    """A dense layer.

    Eight inputs a pass keep the sums in registers; their order is fixed, so all CPUs agree.
    """
    for column in range(WIDTH):
        outputs[column] = bias[column]
    for first in range(start, stop, 8):
        values = (
            inputs[first], inputs[first + 1], inputs[first + 2], inputs[first + 3],
            inputs[first + 4], inputs[first + 5], inputs[first + 6], inputs[first + 7],
        )  # fmt: skip
        for column in range(WIDTH):
            total = outputs[column]
            for index in range(8):
                total += values[index] * layer[(first + index) * WIDTH + column]
            outputs[column] = total
