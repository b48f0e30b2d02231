"""Omega-bel distilled: networks that learn the oracle's labels from a belief."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from fogplan_core.observation import View
from fogplan_core.ports import RankQuery, X, Y
from fogplan_core.world.tiles import KIND_COUNT
from fogplan_lab.paper.parts.oracle import PROVED, REFUTED, UNDECIDED, Labels, Maps, widest_paths

_CLASSES, _WITNESSES = 3, 2
_BATCH = 32


class Logits(NamedTuple):
    step: Tensor  # [beliefs, _CLASSES]
    cells: Tensor  # [beliefs, width, height, _CLASSES + _WITNESSES]


class Relational(nn.Module):
    """Knows two relations, "next to" and "ahead of the agent", and nothing of what any kind of tile does.

    Each channel learns a width for each kind. Messages pass between neighbours until every cell has the
    width of the widest path to it, and a small network reads those.
    """

    learning_rate = 0.03

    def __init__(self, channels: int = 16) -> None:
        super().__init__()
        self.widths = nn.Parameter(torch.randn(KIND_COUNT, channels) / 4)
        self.step = nn.Embedding(KIND_COUNT, _CLASSES)
        nn.init.zeros_(self.step.weight)
        self.read = nn.Sequential(nn.Linear(channels, 16), nn.ReLU(), nn.Linear(16, _CLASSES + _WITNESSES))

    def forward(self, maps: Maps) -> Logits:
        # Only the order of the widths decides a path, so the messages are ranks and need no gradient.
        ordered, order = self.widths.sort(0)
        ranks = widest_paths(order.argsort(0).numpy().astype(np.uint8)[maps.kinds], maps.poses)
        widths = ordered.gather(0, _long(ranks).flatten(0, 2)).view(ranks.shape)
        return Logits(self.step(_long(maps.ahead)), self.read(widths))


class Flattened(nn.Module):
    """The same facts as one vector, with no relation between its places."""

    learning_rate = 0.003

    def __init__(self, width: int, height: int, hidden: int = 64) -> None:
        super().__init__()
        cells = width * height
        self.layers = nn.Sequential(
            nn.Linear(cells * (KIND_COUNT + 1) + 4, hidden),
            nn.ReLU(),
            nn.Linear(hidden, _CLASSES + cells * (_CLASSES + _WITNESSES)),
        )

    def forward(self, maps: Maps) -> Logits:
        (_, width, height), (i, j, heading) = maps.kinds.shape, _long(maps.poses).T
        facts = (
            one_hot(_long(maps.kinds), KIND_COUNT).flatten(1),
            one_hot(i * height + j, width * height),
            one_hot(heading, 4),
        )
        out = self.layers(torch.cat(facts, 1).float())
        return Logits(out[:, :_CLASSES], out[:, _CLASSES:].view(*maps.kinds.shape, -1))


def shuffled(maps: Maps, seed: int) -> Maps:
    """Each belief's cells in an order of their own, which keeps the counts and breaks every relation."""
    cells = np.random.default_rng(seed).permuted(maps.kinds.reshape(len(maps.kinds), -1), axis=1)
    return maps._replace(kinds=cells.reshape(maps.kinds.shape))


def distil(
    maps: Maps, labels: Labels, updates: int, seed: int, *, flat: bool = False, witnesses: bool = True
) -> nn.Module:
    torch.manual_seed(seed)
    model = Flattened(*maps.kinds.shape[1:]) if flat else Relational()
    optimiser = torch.optim.Adam(model.parameters(), model.learning_rate)
    for batch in np.random.default_rng(seed).integers(len(maps.kinds), size=(updates, _BATCH)):
        step, cells = model(maps.take(batch))
        asked = torch.from_numpy(maps.asked[batch])
        cells, reach = cells[asked], _long(labels.reach[batch])[asked]
        loss = cross_entropy(step, _long(labels.step[batch])) + cross_entropy(cells[:, :_CLASSES], reach)
        if witnesses:
            each = cross_entropy(cells[:, _CLASSES:], _long(labels.witness[batch])[asked], reduction="none")
            loss = loss + (each * (reach == UNDECIDED)).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return model


def predict(model: nn.Module, maps: Maps) -> Labels:
    with torch.no_grad():
        step, cells = model(maps)
    return Labels(*(part.argmax(-1).numpy() for part in (step, *cells.split(_CLASSES, -1))))


class DistilledPrior:
    """A relational model as a prior: it cuts the candidates that it takes to be out of reach for good."""

    def __init__(self, model: Relational) -> None:
        self._model = model
        self._passable = (model.step.weight.argmax(1) == PROVED).tolist()

    def cuts(self, query: RankQuery) -> NDArray[np.bool_]:
        (reach,), chart = predict(self._model, Maps.of([query.belief])).reach, query.belief.chart
        cut: NDArray[np.bool_] = (
            reach[query.candidates[:, X] - chart.left, query.candidates[:, Y] - chart.top] == REFUTED
        )
        return cut

    def can_step(self, view: View) -> bool:
        return bool(self._passable[view.tiles.item(view.column, view.row - 1) >> 3])


def _long(array: NDArray[Any]) -> Tensor:
    return torch.from_numpy(array).long()
